"""Holding fused functions to what NumPy gives."""

import numpy as np

import pycompute as pc

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(f"f{size}") for size in (2, 4, 8)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS]
FUSED_SIZE = 1 << 14  # a call leaves smaller arrays to NumPy


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 1.5, 2.5, 3, 7, 1000.25]
        sizes = np.array([*sizes, info.max, np.inf], dtype)
        return np.concatenate([sizes, -sizes, [np.nan]], dtype=dtype)
    info = np.iinfo(dtype)
    near = [
        0,
        1,
        2,
        3,
        7,
        8,
        15,
        16,
        31,
        32,
        63,
        64,
        100,
        info.max // 2 + 1,
        info.max - 1,
        info.max,
    ]
    return np.array([*near, *[-each - 1 for each in near if info.min]], dtype)


def random_values(rng, shape, dtype):
    """Mostly ordinary ones."""
    if dtype.kind == "f":
        values = rng.normal(0, 5, shape).astype(dtype)
    else:
        values = rng.integers(-9 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 100, shape)
    edges = rng.choice(edge_values(dtype), shape)
    return np.where(rng.random(shape) < 0.02, edges, values.astype(dtype))


def assert_same(ours, theirs, *, zeros_have_signs=True, context=""):
    """The same bytes, but for the payload of a NaN."""
    assert type(ours) is type(theirs), context
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), context
    np.testing.assert_array_equal(ours, theirs, context)
    if ours.dtype.kind == "f" and zeros_have_signs:
        differs = (np.signbit(ours) != np.signbit(theirs)) & ~np.isnan(theirs)
        assert not differs.any(), context


def through_kernel(function, *arrays):
    """Unlike a call, a kernel can leave nothing to NumPy."""
    kernel = pc.pipeline(function).configure(*arrays)
    kernel.run()
    return kernel.out
