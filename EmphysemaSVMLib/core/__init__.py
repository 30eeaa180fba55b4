"""What every step shares: grids, scans, tissue classes, errors and progress."""
