"""NumPy's way of writing, inside a definition."""

from pycompute._symbols import arithmetic, moves, reductions  # noqa: F401
