"""Sparse products and solves give the right numbers."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from scipy.sparse import linalg

import pycompute as pc
from support.arrays import assert_identical
from support.effort import EMULATED
from support.sparse import DTYPES, arrow, grid, irregular, numbers, tolerance

LOWER = pc.MatrixDescriptor("triangular")
COLLECTION = sorted((Path(__file__).parents[3] / "shared/data/matrices").glob("*.mtx"))


def dense_meaning(stored, descriptor):
    if descriptor.matrix_type == "general":
        return stored
    part = np.tril(stored, -1) if descriptor.fill_mode == "lower" else np.triu(stored, 1)
    diagonal = np.diag(np.ones(len(stored)) if descriptor.diag_type == "unit" else np.diag(stored))
    return {
        "symmetric": part + diagonal + part.T,
        "hermitian": part + diagonal.real + part.conj().T,
        "triangular": part + diagonal,
    }[descriptor.matrix_type]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", pc.MatrixType)
def test_every_descriptor_means_its_dense_matrix(kind, dtype):
    rng, order = np.random.default_rng(0), 19
    indptr = np.concatenate([[0], rng.integers(1, 12, order).cumsum()])
    indices, values = rng.integers(0, order, indptr[-1]), numbers(rng, dtype, indptr[-1]) / 4
    indices[indptr[1:] - 1] = range(order)
    values[indptr[1:] - 1] += 2
    stored = sparse.csr_array((values, indices, indptr), (order, order)).toarray()
    close = {"rtol": 0, "atol": tolerance(dtype)}
    choices = itertools.product(pc.FillMode, pc.DiagType, (0, 1), (np.int32, np.int64))
    for fill_mode, diag_type, base, width in choices:
        descriptor = pc.MatrixDescriptor(kind, fill_mode, diag_type, base)
        positions = ((each + base).astype(width) for each in (indices, indptr))
        a = pc.SparseMatrix(values, *positions, stored.shape, descriptor)
        m = dense_meaning(stored, descriptor)
        for view, dense in [(a, m), (a.T, m.T), (a.H, m.conj().T), (a.H.T, m.conj())]:
            assert_allclose(view.to_scipy().toarray(), dense, **close)
            for k in (0, 2, -3, order, -(2**40)) if width is np.int32 and base else ():
                expected = dense.diagonal(k) if abs(k) < order else np.empty(0)
                assert view.diagonal(k).dtype == view.trace(k).dtype == dtype
                assert_allclose(view.diagonal(k), expected, **close)
                assert_allclose(view.trace(k), expected.sum(), tolerance(dtype), tolerance(dtype))
            for x in (numbers(rng, dtype, order), numbers(rng, dtype, (order, 5))):
                assert_allclose(view @ x, dense @ x, **close)
                if kind == "triangular":
                    assert_allclose(dense @ pc.spsv(view, x), x, **close)


@pytest.mark.parametrize(("columns", "offset"), [(16, 2), (16, 1), (10, 0), (14, 2), (7, 0)])
def test_a_product_that_is_written_around_the_cache(isa, columns, offset):
    rng, rows = np.random.default_rng(0), 1001
    m = sparse.coo_array((np.ones(rows), (range(rows), range(rows))), (rows, 6_000_000 // columns))
    x = np.zeros((m.shape[1], columns))
    x[:rows] = rng.random((rows, columns))
    memory = np.full(rows * columns + 16, -1.0)
    out = memory[offset : offset + rows * columns].reshape(rows, columns)
    assert_array_equal(pc.spmv(pc.SparseMatrix.from_scipy(m), x, out=out), x[:rows])
    assert np.count_nonzero(memory == -1) == 16


@pytest.mark.parametrize("dtype", DTYPES[:3])
def test_products_of_every_width_on_grids(isa, dtype):
    rng = np.random.default_rng(0)
    for m in (grid(300, 3), grid(7, 4, 3), grid(3, 11)[:, :-2]):
        m = m.astype(dtype)
        m.data[:] = rng.integers(1, 9, m.nnz)
        a = pc.SparseMatrix(m)
        for columns in [*range(1, 18), 20, 27, 32, 33]:
            x = rng.integers(-9, 9, (m.shape[1], columns + 1)).astype(dtype)[::-1, 1:]
            y = rng.integers(-9, 9, (m.shape[0], columns)).astype(dtype)
            assert_identical(pc.spmm(a, x), m @ x)
            expected = 2 * (m @ x) - y
            assert_array_equal(pc.spmm(a, x, y, alpha=2, beta=-1, out=y), expected)


@pytest.mark.parametrize("m", [grid(5, 900), irregular(4500)], ids=["grid", "any"])
def test_products_with_an_x_that_is_fetched_ahead(isa, m):
    x = np.random.default_rng(0).integers(-9, 9, (4500, 4)).astype(float)
    assert_identical(pc.SparseMatrix(m) @ x, m @ x)


def test_untidy_columns_add_up():
    a = pc.SparseMatrix([1, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4], (2, 3))
    assert pc.spmv(a, [1, 10, 100]).tolist() == [402, 40]


def test_a_triangle_needs_no_unit_diagonal_and_ignores_the_other_side():
    unit = pc.MatrixDescriptor("triangular", diag_type="unit")
    a = pc.SparseMatrix([2, 2, 2], [0, 0, 1], [0, 0, 1, 3], (3, 3), unit)
    assert pc.spsv(a, np.ones(3)).tolist() == [1, -1, 1]
    a = pc.SparseMatrix([2, 9, 1, 2], [0, 1, 0, 1], [0, 2, 4], (2, 2), LOWER)
    assert pc.spsv(a, [2, 3]).tolist() == [1, 1]


@pytest.mark.parametrize("sides", [(), (3,)], ids=str)
def test_results_may_replace_y_and_b(isa, sides):
    m = sparse.tril(grid(9, 7))
    a, x = pc.SparseMatrix.from_scipy(m, LOWER), np.ones((63, *sides))
    y = np.full_like(x, np.nan)
    assert_array_equal(pc.spmv(a, x, y, beta=0, out=y), m @ x)
    assert_array_equal(pc.spmv(a, x, y, alpha=3, beta=-1, out=y), 2 * m @ x)
    assert_allclose(pc.spsv(a, y, alpha=0.5, out=y), x)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)], ids=str)
@pytest.mark.parametrize("sides", [(), (0,), (2,)], ids=str)
def test_a_matrix_without_entries_leaves_beta_times_y(shape, sides):
    a = pc.SparseMatrix([], [], [0] * (shape[0] + 1), shape)
    for view in (a, a.T):
        y, x = (np.ones((length, *sides)) for length in view.shape)
        assert_identical(pc.spmv(view, x, y, beta=2), 2 * y)
        assert view.to_scipy().shape == view.shape
    if shape[0] == shape[1]:
        unit = pc.MatrixDescriptor("triangular", diag_type="unit")
        assert_identical(pc.spsv(pc.SparseMatrix.from_scipy(a.to_scipy(), unit), x), x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_infinities_and_nan_reach_only_the_rows_that_use_them(isa, dtype):
    for m in (grid(37, 11), grid(9, 6, 5), irregular(300)):
        a, order = pc.SparseMatrix.from_scipy(m.astype(dtype)), m.shape[0]
        for place, spoiler in zip(range(0, order, 9), itertools.cycle([np.inf, np.nan])):
            x = np.ones((order, 3), dtype)
            x[place] = spoiler
            spared = m @ (np.arange(order) == place) == 0
            assert_array_equal(np.isfinite(a @ x[:, 0]), spared)
            assert_array_equal(np.isfinite(a @ x).all(axis=1), spared)


@pytest.mark.parametrize("dtype", DTYPES)
def test_nan_reaches_only_the_unknowns_that_depend_on_it(isa, dtype):
    a = pc.SparseMatrix.from_scipy(grid(37, 21).astype(dtype), LOWER)
    b, spoilt = np.ones((21, 37), dtype), np.zeros((21, 37), bool)
    b[8, 30], spoilt[8:, 30:] = np.nan, True
    assert_array_equal(np.isnan(pc.spsv(a, b.ravel())), spoilt.ravel())


LARGE = {
    "grid": lambda: grid(41, 37, 33),
    "irregular": lambda: irregular(60_000),
    "arrow down": lambda: arrow(90_000, 89_999),
    "arrow up": lambda: arrow(90_000, 0),
}


@pytest.mark.parametrize("structure", ["grid"] if EMULATED else LARGE)
def test_the_thread_count_changes_no_byte(structure):
    m = LARGE[structure]()
    half, rng = sparse.tril(m, format="csr"), np.random.default_rng(0)
    symmetric = pc.SparseMatrix.from_scipy(half, pc.MatrixDescriptor("symmetric"))
    lower = pc.SparseMatrix.from_scipy(half, LOWER)
    for x in (numbers(rng, float, m.shape[0]), numbers(rng, float, (m.shape[0], 3))):
        for operation, a, reference in [
            (pc.spmv, symmetric, m),
            (pc.spmv, lower.T, half.T),
            (pc.spsv, lower, half),
            (pc.spsv, lower.T, half.T),
        ]:
            pc.set_num_threads(1)
            expected = operation(a, x)
            factor, product = (x, expected) if operation is pc.spmv else (expected, x)
            assert np.allclose(reference @ factor, product, 1e-9, 1e-9)
            for threads in (2, 3, 4):
                pc.set_num_threads(threads)
                assert_identical(operation(a, x, out=np.full_like(x, np.nan)), expected, threads)


@pytest.mark.parametrize("path", COLLECTION, ids=lambda path: path.stem)
def test_matrices_from_applications(path):
    m, rng = sparse.csr_array(io.mmread(path)), np.random.default_rng(0)
    a = pc.SparseMatrix.from_scipy(m)
    for view, reference in [(a, m), (a.H, m.conj().T)]:
        for sides in [(), (5,)]:
            x = numbers(rng, a.dtype, (view.shape[1], *sides))
            assert (abs(view @ x - reference @ x) <= 1e-13 * (abs(reference) @ abs(x))).all()
    square = m[: min(m.shape), : min(m.shape)]
    square = square + sparse.diags_array(1.0 + 2 * abs(square).sum(axis=1))
    t, half = pc.SparseMatrix.from_scipy(square, LOWER), sparse.tril(square)
    for view, reference in [(t, half), (t.H, half.conj().T)]:
        b = numbers(rng, t.dtype, t.shape[0])
        x = pc.spsv(view, b)
        assert (abs(reference @ x - b) <= 1e-13 * (abs(reference) @ abs(x))).all()


@pytest.mark.parametrize(
    "name",
    [
        "bicg",
        "bicgstab",
        "cg",
        "cgs",
        "gcrotmk",
        "gmres",
        "lgmres",
        "lsmr",
        "lsqr",
        "minres",
        "qmr",
        "tfqmr",
    ],
)
def test_scipy_solves_with_our_matrix(name):
    m = grid(6, 5) + sparse.eye_array(30)
    for each in [m] if name == "minres" else [m, m + 0.1j * (sparse.triu(m) - sparse.tril(m))]:
        x = numbers(np.random.default_rng(0), each.dtype, 30)
        found, *_ = getattr(linalg, name)(pc.SparseMatrix.from_scipy(each), each @ x)
        assert_allclose(found, x, atol=2e-3)


def test_scipy_finds_eigenvalues_and_singular_values():
    m = grid(6, 5)
    a, start = pc.SparseMatrix.from_scipy(m), np.random.default_rng(0).random(30)
    largest = np.linalg.eigvalsh(m.toarray())[-1]
    assert_allclose(linalg.eigsh(a, 1, v0=start)[0], largest)
    assert_allclose(linalg.eigs(a, 1, v0=start)[0], largest)
    assert_allclose(linalg.svds(a, 1, v0=start)[1], largest)
    assert_allclose(
        linalg.lobpcg(linalg.aslinearoperator(a), start[:, None], maxiter=99)[0], largest
    )
