"""Arrays as indices."""
