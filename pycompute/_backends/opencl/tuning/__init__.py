"""Searching for the fastest launches, and storing them."""
