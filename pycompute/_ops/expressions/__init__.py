"""NumPy's own functions on traced arrays. One that has no kernel raises NotImplementedError."""
