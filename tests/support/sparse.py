"""Sparse matrices of several structures, and numbers to multiply them by."""

import gc
import weakref

import numpy as np
from scipy import sparse

import pycompute as pc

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


def check_general_triangles(move, spsv):
    """L and U in one matrix, as cuSPARSE's factorisations leave them."""
    dense = np.array([[2.0, 1, 3], [4, 4, 5], [6, 7, 8]])
    x = np.array([1.0, -2, 3])
    for side, diagonal, triangle in [
        ("lower", "non_unit", np.tril(dense)),
        ("lower", "unit", np.tril(dense, -1) + np.eye(3)),
        ("upper", "non_unit", np.triu(dense)),
    ]:
        descriptor = pc.MatrixDescriptor(fill_mode=side, diag_type=diagonal)
        a = move(pc.SparseMatrix.from_scipy(sparse.csr_array(-dense), descriptor))
        spsv(a, x)
        a.update_values(dense.ravel())
        np.testing.assert_array_equal(spsv(a, triangle @ x), x)
        np.testing.assert_array_equal(spsv(a.T, triangle.T @ x), x)
        np.testing.assert_array_equal(a.to_scipy().toarray(), dense)


def check_freed_at_once(move, move_array):
    x = move_array(np.ones(30, np.float32))
    gc.disable()
    try:
        a = move(pc.SparseMatrix.from_scipy(grid(30).astype(np.float32), pc.MatrixDescriptor()))
        a @ x, a.T @ x, pc.spsv(a, x), a @ move_array(np.ones((30, 2)))
        pc.spmv.validate(a, x)
        pc.spsv.configure(a, x).run()
        pc.pipeline(lambda a, x: pc.spsv(a, a @ x))(a, x)
        a.update_values(np.ones(88))
        storages = [a._storage, *a._storage._promoted.values()]
        held = [layout.values for each in storages for layout in each._layouts.values()]
        watched = [weakref.ref(each) for each in (a, a._storage.csr.values, *storages, *held)]
        del a, storages, held
        assert [each() for each in watched if each() is not None] == []
    finally:
        gc.enable()
