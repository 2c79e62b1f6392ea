"""`eigh` and `svd`, by each method, on the matrices that are hard for them."""

import numpy as np
import pytest

import pycompute as pc
from support.arrays import assert_identical
from support.spectra import check_against_lapack, check_empty, check_neighbours, errors, turned

each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
ORDERS = [1, 2, 3, 4, 5, 8, 16, 17, 33]


@each_dtype
@pytest.mark.parametrize("order", [*ORDERS, 64])
def test_eigh_is_as_accurate_as_lapack(dtype, order):
    check_against_lapack(pc.eigh, dtype, order, order, symmetric=True)


@each_dtype
@pytest.mark.parametrize(
    "shape",
    [*((n, n) for n in ORDERS), (5, 1), (1, 4), (9, 3), (3, 4), (150, 14), (1100, 2), (64, 67)],
    ids=str,
)
def test_svd_is_as_accurate_as_lapack(dtype, shape):
    check_against_lapack(pc.svd, dtype, *shape, symmetric=False)


@each_dtype
@pytest.mark.parametrize("order", [2, 3, 6, 17])
def test_no_matrix_depends_on_its_neighbours(dtype, order):
    check_neighbours(pc.eigh, dtype, order, order, symmetric=True)
    for shape in [(order, order), (order + 3, order), (order, order + 1)]:
        check_neighbours(pc.svd, dtype, *shape, symmetric=False)


@each_dtype
@pytest.mark.parametrize("order", [3, 4, 5, 8, 17])
def test_patterns_of_zeros_and_ties_converge(dtype, order):
    rng, count = np.random.default_rng(order), 20_000 // order**2
    a = rng.integers(-1, 2, (count, order, order)) * (rng.random((count, order, order)) < 2 / order)
    a = (a + np.finfo(dtype).eps * rng.integers(0, 4, (count, 1, 1)) * turned(a)).astype(dtype)
    assert errors(a, *pc.svd(a)[:3]).max() < 15
    values, vectors, _ = pc.eigh(a + turned(a))
    assert errors(a + turned(a), vectors, values, turned(vectors)).max() < 15


@pytest.mark.parametrize("operation", [pc.eigh, pc.svd])
@pytest.mark.parametrize("order", [3, 8, 20])
def test_a_square_has_the_same_bytes_alone(operation, order):
    a = np.random.default_rng(0).standard_normal((21, order, order), np.float32)
    assert_identical(tuple(operation(a[9:10])), tuple(each[9:10] for each in operation(a)))


def test_a_large_value_below_a_tiny_one_converges():
    a = np.zeros((5, 5))
    a[[0, 1, 1, 2, 2, 3, 4, 4], [0, 0, 4, 1, 3, 2, 0, 2]] = 1, -1, -1, 1, -1, -1, 1, -1
    a[0, 4] = -1
    assert errors(a, *pc.svd(a)[:3]).max() < 15


def test_empty_arrays():
    check_empty(pc.eigh, pc.svd)


def test_sizes_past_the_limit_are_refused():
    with pytest.raises(ValueError, match="at most 64 rows and columns"):
        pc.eigh(np.eye(65))
    with pytest.raises(ValueError, match="shorter side of a may be at most 64"):
        pc.svd(np.ones((65, 70)))
    with pytest.raises(ValueError, match=r"must have shape \(\.\.\., n, n\)"):
        pc.eigh(np.ones((3, 4)))


def test_a_pipeline_gives_the_bytes_of_its_steps():
    def nearest_rotation_and_axes(a, b):
        u, _, vh, _ = pc.svd(pc.gemm(a, b))
        return pc.gemm(u, vh), pc.eigh(pc.gemm(a, b)).vectors, pc.svd(a).vh, pc.svd(b).u

    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal((3000, *shape), np.float32) for shape in [(3, 5), (5, 3)])
    assert_identical(pc.pipeline(nearest_rotation_and_axes)(a, b), nearest_rotation_and_axes(a, b))
