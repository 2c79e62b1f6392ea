"""Filters that read a rectangle around each pixel."""
