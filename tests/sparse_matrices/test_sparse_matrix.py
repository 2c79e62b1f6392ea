"""A SparseMatrix as an object: its views, its values, its kernels and its lifetime."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pycompute as pc
from support.arrays import assert_identical
from support.sparse import DTYPES, grid, numbers

LOWER = pc.MatrixDescriptor("triangular")


def triangle(dtype=np.float64):
    return sparse.tril(grid(9, 5), format="csr").astype(dtype)


def test_a_matrix_keeps_its_own_descriptor():
    descriptor = LOWER.copy()
    a = pc.SparseMatrix.from_scipy(triangle(), descriptor)
    descriptor.fill_mode = a.descriptor.fill_mode = "upper"
    assert (a.descriptor, a.T.descriptor) == (LOWER, descriptor)


@pytest.mark.parametrize("form", ["coo", "csc", "bsr", "dia", "dok", "lil"])
def test_any_scipy_format_comes_in_whatever_the_base(form):
    m, from_one = triangle().asformat(form), pc.MatrixDescriptor(index_base=1)
    old_style = sparse.csr_matrix(m).asformat(form)
    for a in (
        pc.SparseMatrix(m),
        pc.SparseMatrix(old_style, from_one),
        pc.SparseMatrix(m, descriptor=from_one),
    ):
        assert_array_equal(a.to_scipy().toarray(), triangle().toarray())


def test_scipys_attributes_of_a_rectangle():
    m = grid(4, 3)[:7] * (1 + 2j)
    m.data[3] = 0
    for a, theirs in [(pc.SparseMatrix(m), m), (pc.SparseMatrix(m).H, m.conj().T)]:
        assert a.nnz == theirs.nnz
        for k in range(-13, 14):
            assert_identical(a.diagonal(k), theirs.diagonal(k))
            assert a.trace(k) == theirs.trace(k)
        x = np.arange(2.0 * a.shape[1]).reshape(-1, 2)
        assert_identical((a.matmat(x), a.H.rmatmat(x)), (theirs @ x, theirs @ x))


@pytest.mark.parametrize("kind", pc.MatrixType)
@pytest.mark.parametrize("diagonal", pc.DiagType)
def test_nnz_counts_the_described_matrix(kind, diagonal):
    m = sparse.csr_array([[1.0, 2, 0], [3, 0, 0], [4, 5, 6]])
    for side in pc.FillMode:
        a = pc.SparseMatrix(m, pc.MatrixDescriptor(kind, side, diagonal))
        assert a.nnz == a.T.nnz == a.to_scipy().nnz


@pytest.mark.parametrize("dtype", DTYPES)
def test_spsv_promotes_as_a_product_does(dtype):
    a, rng = pc.SparseMatrix(triangle(dtype), LOWER).H, np.random.default_rng(0)
    for other in (bool, np.int8, np.int64, np.float16, ">f4", ">c8", *DTYPES):
        for sides in [(), (3,)]:
            b = 5 * numbers(rng, other if np.dtype(other).kind == "c" else float, (90, *sides))
            b = b.astype(other)[::2]
            wider = np.result_type(dtype, other)
            expected = pc.spsv(pc.SparseMatrix(triangle(wider), LOWER).H, b.astype(wider))
            assert_identical(pc.spsv(a, b), expected)
    doubled, b = pc.pipeline(lambda a, b: pc.spsv(a, b + b)), np.arange(45, dtype=np.float32)
    assert_identical(doubled(a, b), pc.spsv(a, 2 * b))
    assert pc.spsv(a, [1] * 45).dtype == dtype
    assert pc.spsv(a, [1j] * 45).dtype.kind == "c"


@pytest.mark.parametrize("dtype", DTYPES)
def test_products_promote_as_numpy_does(dtype):
    a, dense = pc.SparseMatrix.from_scipy(triangle(dtype)), triangle(dtype).toarray()
    for other in (bool, np.int8, np.int64, np.float16, *DTYPES):
        for sides in [(), (1,), (2,)]:
            x = np.ones((45, *sides), other)
            assert_identical((a.matvec(x), a.rmatvec(x)), (dense @ x, dense.T @ x))
            assert_identical(x.T @ a, x.T @ dense)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_new_values_reach_views_promoted_products_and_kernels(dtype):
    m, rng = triangle(dtype), np.random.default_rng(0)
    a, x = pc.SparseMatrix.from_scipy(m, LOWER), numbers(rng, dtype, 45)
    wide = x.astype(np.complex128)

    def uses(a):
        views = [a, a.T, a.H]
        calls = [(pc.spmv, x), (pc.spmm, np.outer(x, x)), (pc.spsv, x)]
        return views, [op.configure(view, dense) for view in views for op, dense in calls]

    def results(views, kernels):
        for kernel in kernels:
            kernel.run()
        return [view @ wide for view in views] + [kernel.out.copy() for kernel in kernels]

    old = uses(a)
    results(*old)
    precise = m.data + numbers(rng, np.result_type(dtype, float), m.nnz) / 2
    a.update_values(precise)
    m.data[:] = precise
    assert_identical(results(*old), results(*uses(pc.SparseMatrix.from_scipy(m, LOWER))))


def test_an_update_that_runs_out_of_memory_changes_nothing(monkeypatch):
    def exhausted(*args, **options):
        raise MemoryError

    a = pc.SparseMatrix([1, 2], [0, 1], [0, 1, 2], (2, 2))
    assert (a.T @ np.ones(2)).tolist() == [1, 2]
    with monkeypatch.context() as patch:
        patch.setattr("pycompute._ops.sparse.csr._analysis", exhausted)
        with pytest.raises(MemoryError):
            a.update_values([3, 4])
    assert (a @ np.ones(2)).tolist() == (a.T @ np.ones(2)).tolist() == [1, 2]


def test_a_diagonal_that_becomes_zero_stops_a_kernel_until_it_is_mended():
    a = pc.SparseMatrix([2, 1, 2], [0, 0, 1], [0, 1, 3], (2, 2), LOWER)
    b, out = np.array([2.0, 3]), np.zeros(2)
    kernel = pc.spsv.configure(a, b, out=out)
    fused = pc.pipeline(lambda b: pc.spsv(a.T, pc.spmv(a, b)))
    attempts = [kernel.run, lambda: pc.spsv(a, b, out=out), lambda: fused(b, out=out)]
    for attempt in attempts:
        a.update_values([2, 1, 2])
        for _ in range(3):  # a repeated call takes a short cut
            attempt()
        a.update_values([2, 1, 0])
        out[:] = 7
        with pytest.raises(np.linalg.LinAlgError, match="row 1"):
            attempt()
        assert out.tolist() == [7, 7]
    a.update_values([1, 1, 1])
    kernel.run()
    assert out.tolist() == [2, 1]


def test_bind_takes_another_matrix():
    m, x = triangle(), np.arange(45.0)
    a, other = pc.SparseMatrix.from_scipy(m), pc.SparseMatrix.from_scipy(2 * m.T)
    kernel = pc.spmv.configure(a, np.zeros(45))
    for matrix, reference in [(other, 2 * m.T), (a, m)]:
        kernel.bind(matrix, x)
        kernel.run()
        assert_array_equal(kernel.out, reference @ x)


def test_a_pipeline_takes_a_matrix_as_an_argument():
    @pc.pipeline
    def smooth(a, x, b):
        return pc.add(x, pc.spsv(a.T, pc.subtract(b, a @ x)))

    rng = np.random.default_rng(0)
    for scale, sides in [(1, ()), (2, ()), (3, ()), (3, (4,))]:
        m = scale * triangle(np.float32)
        x, b = numbers(rng, np.float32, (2, 45, *sides))
        expected = x + np.linalg.solve(m.toarray().T, b - m @ x)
        assert_allclose(smooth(pc.SparseMatrix.from_scipy(m, LOWER), x, b), expected, atol=1e-5)


def through_lent_buffers(a):
    buffers = []
    data = pickle.dumps(a, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(each) for each in buffers])


@pytest.mark.parametrize(
    "clone", [lambda a: pickle.loads(pickle.dumps(a)), copy.deepcopy, through_lent_buffers]
)
def test_a_clone_is_equal_and_independent(clone):
    m, x = triangle() * (1 + 2j), np.arange(45.0)
    a = pc.SparseMatrix.from_scipy(m, pc.MatrixDescriptor("triangular", index_base=1)).H
    expected, twin = a @ x, clone(a)
    assert twin.descriptor == a.descriptor
    assert_identical(twin @ x, expected)
    twin.update_values(2 * m.data)
    assert_identical((a @ x, twin @ x), (expected, 2 * expected))


def test_a_dropped_matrix_is_freed_but_its_kernel_still_runs():
    m, x = triangle(), np.ones(45)
    a = pc.SparseMatrix.from_scipy(m, LOWER)
    for _ in range(3):
        pc.spsv(a.T, pc.spmv(a, x))
    kernel = pc.spmv.configure(a, x)
    arrays = [weakref.ref(each.values) for each in (a._storage.csr, *a._storage._layouts.values())]
    del a
    gc.collect()
    kernel.run()
    assert_array_equal(kernel.out, m @ x)
    del kernel
    gc.collect()
    assert [each() is None for each in arrays] == [True] * 3
