"""The model, and the map that it makes of a scan."""
