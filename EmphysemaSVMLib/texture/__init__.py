"""Tiles, grey levels and the feature sets computed on them."""
