"""Dask arrays in awkward chunks.

tests/dask has no __init__.py, since it would hide Dask itself.
"""

import dask
import dask.array as da
import numpy as np

from pycompute.dask import apply
from support.arrays import assert_identical, map_arrays


def unevenly(array, rng):
    """Up to four chunks along each of the first two axes, and two along others. Some are empty."""
    chunks = []
    for axis, length in enumerate(array.shape):
        edges = rng.integers(0, length + 1, rng.integers(1, 4) if axis < 2 else rng.integers(2))
        chunks.append(tuple(np.diff([0, *sorted(edges), length]).tolist()))
    return da.from_array(array, tuple(chunks))


def computed(lazy, scheduler="sync"):
    """The same nesting, with NumPy arrays that have the shapes and dtypes that were promised."""
    arrays = []
    map_arrays(arrays.append, lazy, da.Array)
    values = iter(dask.compute(*arrays, scheduler=scheduler))

    def value_of(array):
        value = np.asarray(next(values))
        assert (value.shape, value.dtype) == (array.shape, array.dtype)
        return value

    return map_arrays(value_of, lazy, da.Array)


def check(op, *args, **options):
    """Assert that `apply` gives the bytes of a call, and return the lazy result."""
    lazy = apply(op, *args, **options)
    args, options = computed((args, options))
    expected = op(*args, **options)
    assert isinstance(lazy, type(expected) if isinstance(expected, tuple) else da.Array)
    assert_identical(computed(lazy), expected)
    return lazy


def noise(shape, dtype="uint8", seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)
