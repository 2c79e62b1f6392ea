"""Rules that change a graph into one that does the same sooner, for every back end."""

from pycompute._rewrites import expressions, gradients, layers, operations  # noqa: F401
