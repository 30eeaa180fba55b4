"""Labelled regions + a recipe → a model and its report."""
