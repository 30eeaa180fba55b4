"""The Qt panel. No numerics."""
