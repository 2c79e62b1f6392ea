"""Colour conversions and channels."""
