"""Sparse matrices of several structures, and numbers to multiply them by."""

import numpy as np
from scipy import sparse

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def numbers(rng, dtype, shape):
    real, imaginary = rng.uniform(-1, 1, (2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def tolerance(dtype):
    return 200 * float(np.finfo(dtype).eps)


def grid(*lengths):
    """The Laplacian, which is positive definite."""
    total = sparse.csr_array((1, 1))
    for length in lengths:
        line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(length, length))
        total = sparse.kronsum(total, line, format="csr")
    total.eliminate_zeros()
    return sparse.csr_array(total)


def _definite(order, rows, columns):
    half = sparse.csr_array((np.full(len(rows), -1.0), (rows, columns)), (order, order))
    links = half + half.T
    return sparse.csr_array(links + sparse.diags_array(1 - links.sum(axis=1)))


def irregular(order):
    """Positive definite, with scattered columns and a few long rows."""
    rng = np.random.default_rng(order)
    rows = (rng.random(3 * order) ** 3 * order).astype(int)
    return _definite(order, rng.permutation(order)[rows], rng.integers(0, order, 3 * order))


def arrow(order, hub):
    """Positive definite, with one dense row and column."""
    return _definite(order, np.full(order, hub), np.arange(order))
