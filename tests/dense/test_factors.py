"""`det`, `inv`, `qr` and `lstsq`, in registers, across the batch and blocked."""

import numpy as np
import pytest
import scipy.linalg

import pycompute as pc
from support import factors
from support.arrays import assert_identical
from support.factors import normal

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])
SQUARES = [(19, 3), (19, 4), (9, 18), (2, 70)]
TALL = [(1, 7, 6), (19, 4, 4), (19, 32, 4), (9, 21, 11), (2, 300, 7), (2, 75, 70), (1, 2100, 18)]


@pytest.mark.parametrize("size", SQUARES, ids=str)
def test_determinants_and_inverses_of_hard_matrices(dtype, size):
    factors.check_det(pc.det, dtype, *size)
    factors.check_inv(pc.inv, dtype, *size)


@pytest.mark.parametrize("size", [*TALL, (9, 3, 7), (1, 20, 1100), (1, 6700, 10)], ids=str)
def test_qr_is_as_good_as_lapacks(dtype, size):
    factors.check_qr(pc.qr, dtype, *size)


@pytest.mark.parametrize("size", TALL, ids=str)
def test_lstsq_is_as_good_as_lapacks_and_reports_a_deficient_rank(dtype, size):
    factors.check_lstsq(pc.lstsq, dtype, *size)
    factors.check_rank(pc.lstsq, dtype, *size)


@pytest.mark.parametrize("size", SQUARES, ids=str)
def test_no_item_depends_on_its_neighbours(dtype, size):
    count, order = size
    for operation in (pc.det, pc.inv, pc.qr, lambda a: pc.lstsq(a, np.ones(order, dtype))):
        factors.check_neighbours(operation, dtype, count, order, order)


def test_a_large_matrix_has_the_same_bytes_on_any_threads(dtype):
    a, b = normal(401, 390).astype(dtype), normal(401, 70).astype(dtype)
    results, threads = [], pc.get_num_threads()
    for count in (1, 3, threads):
        pc.set_num_threads(count)
        results.append((*pc.qr(a), *pc.lstsq(a, b), *pc.inv(a[:390]), pc.det(a[:390] / 12)))
    assert_identical(results[1], results[0])
    q, r, x, *_ = results[0]
    assert abs(q @ r - a).max() < 100 * np.finfo(dtype).eps
    assert abs(r @ x - q.T @ b).max() < 1000 * np.finfo(dtype).eps


def test_a_very_tall_matrix_keeps_numpys_signs(dtype):
    a = normal(2, 17000, 3).astype(dtype)
    for ours, numpys in zip(pc.qr(a), np.linalg.qr(a), strict=True):
        assert abs(ours - numpys).max() < 1e-4 * abs(numpys).max()


def test_a_polynomial_fit_is_as_accurate_as_scipys(dtype):
    a = np.vander(np.linspace(0, 1, 2000), 12 if dtype == np.float64 else 5)
    wanted = normal(a.shape[1], 40)
    a, b = a.astype(dtype), (a @ wanted).astype(dtype)
    limit = abs(scipy.linalg.lstsq(a, b)[0] - wanted).mean()
    assert abs(pc.lstsq(a, b).x - wanted).mean() < 3 * limit
    assert abs(pc.lstsq(a, b.T[..., None]).x[..., 0].T - wanted).mean() < limit


def test_they_are_steps_of_a_pipeline(dtype):
    def steps(a):
        q, r = pc.qr(a)
        return pc.det(pc.inv(r).x), pc.lstsq(a, q).x

    a = normal(3000, 5, 3).astype(dtype)
    assert_identical(pc.pipeline(steps)(a), steps(a))


def test_empty_axes_and_wrong_shapes(dtype):
    factors.check_empty_axes(pc.det, pc.inv, pc.qr, pc.lstsq)
    a = np.ones((2, 3), dtype)
    for call, message in [
        (lambda: pc.det(a), r"\(\.\.\., n, n\)"),
        (lambda: pc.inv(a), r"\(\.\.\., n, n\)"),
        (lambda: pc.qr(a[0]), r"\(\.\.\., m, n\)"),
        (lambda: pc.lstsq(a, a), "at least as many rows"),
        (lambda: pc.lstsq(a.T, a), r"b must have shape \(\.\.\., 3, k\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
