"""Element-wise arithmetic and logic."""
