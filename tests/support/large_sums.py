"""Sums and means that fit their type, though their partial sums do not."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def check_large_sums(reduce, dtype, length):
    limits = np.finfo(dtype)
    lines = np.array([limits.max, -limits.max, limits.max / 3, limits.tiny, 1, 1, 1], dtype)
    x = np.repeat(lines[:, None], length, axis=1)
    x[5, -1], x[6, -1], lines[5:] = np.inf, np.nan, (np.inf, np.nan)
    assert_allclose(reduce(x, "mean"), lines, 1e-5)
    assert_allclose(reduce(x.T.copy(), "mean", axis=0), lines, 1e-5)
    assert_allclose(reduce(x[0], "mean"), lines[0], 1e-5)
    large = dtype(2) ** (limits.maxexp - 1)
    signs = np.repeat(dtype([1, -1]), [length + 1, length])
    assert_array_equal(reduce(np.stack([signs, abs(signs)]) * large, "sum"), [large, np.inf])
