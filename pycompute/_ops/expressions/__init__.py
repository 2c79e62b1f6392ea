"""NumPy's own functions on traced arrays. Where one has no kernel, it raises NotImplementedError."""
