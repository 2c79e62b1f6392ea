"""NumPy's way of writing, inside a definition."""

from pycompute._symbols import arithmetic, einsum, moves, products, reductions  # noqa: F401
