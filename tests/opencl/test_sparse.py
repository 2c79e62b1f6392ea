"""Sparse matrices on a device: uneven rows, deep and wide levels, and changing values."""

import numpy as np
import pytest
from scipy import sparse

import pycompute as pc
import pycompute.cl
from support import sparse as samples
from support.arrays import assert_identical
from support.calls import uneven_tiling
from support.device import queue, sample, to_device, to_host
from support.sparse import check_freed_at_once, check_general_triangles

DTYPES = ["f8", "c8", "f4", "c16"]
LOWER = pc.MatrixDescriptor(matrix_type="triangular", fill_mode="lower")
each_dtype = pytest.mark.parametrize("dtype", sample(DTYPES, quick=DTYPES[:2]))


def numbers(dtype, *shape):
    return samples.numbers(np.random.default_rng(shape), dtype, shape)


def with_lengths(lengths, limits, dtype):
    """Columns lie below each row's limit, unsorted and repeated. No row's sum exceeds 1 by much."""
    pointers = np.append(0, np.cumsum(lengths))
    indices = np.random.default_rng(0).integers(np.repeat(limits, lengths))
    values = (numbers(dtype, len(indices)) / np.repeat(lengths, lengths)).astype(dtype)
    return sparse.csr_array((values, indices, pointers), (len(lengths),) * 2)


def uneven(dtype):
    lengths = [*[0] * 1100, 70_000, *range(131), 4096, 4097, *[7] * 300, 0]
    return with_lengths(lengths, [len(lengths)] * len(lengths), dtype)


def triangle(dtype, longest):
    """Two wide levels, a run of narrow ones, and another wide one."""
    mixed = np.minimum(np.resize([1, 3, 32, 33, 5, 100, 2, 0], 900), longest)
    mixed[[5, 6, 500]] = longest
    lengths = [*[0] * 700, *mixed, *mixed[:60], *mixed]
    limits = [*[700] * 1600, *range(1600, 1660), *[1660] * 900]
    rest = with_lengths(lengths, limits, dtype)
    chain = sparse.diags_array(np.isin(np.arange(2559), range(1599, 1659)) / 2, offsets=-1)
    return rest, (chain + 3 * sparse.eye_array(2560)).astype(dtype)


def moved(matrix, descriptor=None):
    return pc.SparseMatrix.from_scipy(matrix, descriptor).to_device(queue())


def assert_close(result, expected):
    result = to_host(result)
    assert result.dtype == expected.dtype
    np.testing.assert_allclose(result, expected, rtol=0, atol=100 * np.finfo(result.dtype).eps)


def check_product(dtype, columns, target=None):
    matrix = uneven(dtype)
    x = numbers(dtype, matrix.shape[0], *columns)
    y, alpha = x[::-1].copy(), 2 - 1j if x.dtype.kind == "c" else 2
    a, out = moved(matrix).H.T, to_device(y)
    kernel = pc.spmm.configure(a, to_device(x), out, alpha=alpha, beta=-0.5, out=out)
    if target:
        kernel.set_target(target)
    kernel.run()
    assert_close(out, alpha * (matrix.conj() @ x) - 0.5 * y)
    whole = to_host(out)
    out.set(y)
    for window in uneven_tiling(kernel.window(), np.random.default_rng(0)):
        kernel.run(window)
    assert_identical(to_host(out), whole)
    return whole


@each_dtype
def test_vector_products_have_the_same_bytes_for_any_window_and_target(dtype):
    targets = pycompute.cl.GPUTarget.CPU, pycompute.cl.GPUTarget.NVIDIA
    assert_identical(*(check_product(dtype, (), target) for target in targets))


@each_dtype
@pytest.mark.parametrize("columns", [3, 37])
def test_products_with_several_columns(dtype, columns):
    check_product(dtype, (columns,))


@pytest.mark.parametrize("shape", [(5, 4), (5, 0), (0, 4)])
def test_a_matrix_without_entries_gives_zeros_and_ignores_y_when_beta_is_zero(shape):
    x, y = to_device(np.ones(shape[1])), to_device(np.full(shape[0], np.nan))
    assert_close(pc.spmv(moved(sparse.csr_array(shape)), x, y, beta=0), np.zeros(shape[0]))


@each_dtype
@pytest.mark.parametrize("longest", [32, 5000])
def test_solves_in_place_with_wide_and_narrow_levels(dtype, longest):
    parts = triangle(dtype, longest)
    both = sparse.hstack(parts, "csr")  # unlike a sum, it keeps the repeats
    a = pc.SparseMatrix(both.data, both.indices % 2560, both.indptr, parts[0].shape, LOWER)
    a, matrix = a.to_device(queue()), sum(parts)
    for ours, theirs, columns in (a, matrix, ()), (a.H, matrix.conj().T, (3,)):
        x = numbers(dtype, 2560, *columns)
        b = to_device(theirs @ x)
        pc.spsv(ours, b, alpha=2, out=b)
        assert_close(b, 2 * x)


def test_a_bidiagonal_matrix_takes_one_launch():
    matrix = sparse.diags_array([1.0, -1.0], offsets=[0, -1], shape=(3000, 3000))
    kernel = pc.spsv.configure(moved(matrix, LOWER), to_device(np.ones(3000)))
    kernel.run()
    assert_close(kernel.out, np.arange(1.0, 3001))
    assert len(kernel._on_device.recipe().launches) == 1


def test_matmul_promotes_either_side():
    for own, other in ("f4", "f8"), ("f8", "f4"), ("f8", "i4"), ("f4", "c8"):
        matrix, x = sparse.csr_array(numbers(own, 5, 4)), np.arange(4).astype(other)
        assert_close(moved(matrix) @ to_device(x), matrix @ x)


@pytest.mark.parametrize("hold", [lambda x: x, pc.constant], ids=["plain", "constant"])
def test_matmul_promotes_a_vector_with_gaps(hold):
    matrix, x = sparse.csr_array(numbers("f8", 5, 4)), numbers("f4", 8)[1::2]
    assert_close(moved(matrix) @ hold(to_device(x)), matrix @ x)


@pytest.mark.parametrize(("own", "other"), [("f8", "i4"), ("c8", "f4"), ("f8", "c8")])
def test_spsv_promotes_either_side(own, other):
    matrix = sparse.csr_array(np.tril(numbers(own, 4, 4)) + 3 * np.eye(4, dtype=own))
    b = (3 * numbers("c8" if other == "c8" else "f4", 4, 3)).astype(other)
    assert_close(pc.spsv(moved(matrix, LOWER), to_device(b)), pc.spsv(pc.SparseMatrix(matrix), b))


def test_a_diagonal_stays_on_the_device():
    matrix, x = sparse.csr_array(numbers("f8", 5, 4)), numbers("f8", 5, 3)
    a = moved(matrix).T
    assert (a.nnz, a.trace(1)) == (20, matrix.trace(-1))
    for k in (0, 2, 9):
        assert_identical(a.diagonal(k).get(), matrix.diagonal(-k))
    assert_close(a.matmat(to_device(x)), matrix.T @ x)


def test_incomplete_factors_stay_on_the_device():
    host, b = pc.SparseMatrix.from_scipy(samples.grid(5, 4)), numbers("f8", 20)
    device = host.to_device(queue())
    factors = [(pc.ic0(a), *pc.ilu0(a)) for a in (device, host)]
    for ours, theirs in zip(*factors, strict=True):
        assert_close(pc.spsv(ours, to_device(b)), pc.spsv(theirs, b))


def test_kernels_see_new_values_and_a_singular_matrix_writes_nothing():
    a, b = moved(sparse.csr_array([[1.0, 0], [1, 1]]), LOWER), to_device(np.array([2.0, 6]))
    product, solve = pc.spmv.configure(a, b), pc.spsv.configure(a, b)
    for values, multiplied, solved in (
        ([1.0, 1, 1], [2.0, 8], [2.0, 4]),
        ([2.0, 2, 4], [4.0, 28], [1.0, 1]),
    ):
        a.update_values(to_device(np.array(values)))
        product.run()
        solve.run()
        assert_close(product.out, np.array(multiplied))
        assert_close(solve.out, np.array(solved))
    a.update_values([1.0, 1, 0])
    with pytest.raises(np.linalg.LinAlgError, match="row 1"):
        solve.run()
    assert_close(solve.out, np.ones(2))


@pytest.mark.parametrize("operation", [pc.spmv, pc.spmm, pc.spsv])
def test_host_and_device_do_not_mix(operation):
    a, x = pc.SparseMatrix.from_scipy(sparse.eye_array(3), LOWER), np.ones(3)
    for args in (a, to_device(x)), (a.to_device(queue()), x):
        with pytest.raises(TypeError, match="device"):
            operation(*args)


def to_the_device(a):
    return a.to_device(to_device(np.ones(1)).queue)


def test_spsv_takes_a_triangle_of_a_general_matrix():
    check_general_triangles(to_the_device, lambda a, b: pc.spsv(a, to_device(b)).get())


def test_a_dropped_matrix_is_freed_at_once():
    check_freed_at_once(to_the_device, to_device)
