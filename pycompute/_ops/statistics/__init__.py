"""Sums and extremes of images."""
