"""Resizing, warping and padding."""
