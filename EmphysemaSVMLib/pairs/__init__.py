"""Two scans of one patient: registration, air trapping and change."""
