"""Regions of masks."""
