"""Edges, corners, descriptors and optical flow."""
