"""Devices, their memory, and the order of their commands."""
