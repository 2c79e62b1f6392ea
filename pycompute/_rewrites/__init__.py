"""Rules that change a graph into one that does the same sooner, for every back end."""

from pycompute._rewrites import (  # noqa: F401
    expressions,
    gradients,
    layers,
    operations,
    weighted_sums,
)
