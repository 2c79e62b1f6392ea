"""Levels and contrast that follow from an image's histogram."""
