"""Scans, scatters and ranking, for other definitions. None of them is public."""
