"""Findings as tables, pictures, pages and exported files."""
