"""From a scan, its anatomy and labels to figures. No model is in sight."""
