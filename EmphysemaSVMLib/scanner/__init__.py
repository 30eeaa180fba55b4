"""What the scanner did to an image, and undoing it."""
