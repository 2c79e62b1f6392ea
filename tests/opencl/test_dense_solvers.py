"""The solvers in each of a device's regimes: registers, teams and blocks."""

import itertools

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import pycompute as pc
from cases import dense_solvers as reference
from cases.dense_solvers import turned
from pycompute._backends.opencl.families.dense import solvers_blocked
from pycompute._backends.opencl.runtime.device import device_of
from support.arrays import assert_identical, map_arrays, padded, scribbled, upside_down
from support.device import THOROUGH, on_device, queue, sample, to_device, to_host
from support.singular import check_statuses

lu, cholesky, solve = map(on_device, (pc.lu, pc.cholesky, pc.solve))
solve_lu, solve_cholesky = on_device(pc.solve_lu), on_device(pc.solve_cholesky)
solve_triangular = on_device(pc.solve_triangular)

REGIMES = [(np.float32, 3), (np.float64, 21), (np.float64, 70)]
EDGES = [1, 2, 4, 5, 7, 8, 9, 12, 13, 16, 32, 33, 49, 64, 65, 96, 129, 257, 530]
EVERY_EDGE = list(itertools.product([np.float32, np.float64], EDGES))
each_regime = pytest.mark.parametrize(("dtype", "order"), REGIMES)
each_edge = pytest.mark.parametrize(
    ("dtype", "order"), sample(dict.fromkeys(REGIMES + EVERY_EDGE), quick=REGIMES, paths=[])
)


def normal(dtype, *shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def definite(dtype, *shape):
    a = normal(dtype, *shape, shape[-1])
    return a @ turned(a) / shape[-1] + np.eye(shape[-1], dtype=dtype)


def backward_error(a, x, b):
    """The worst of the batch, in units of the type's epsilon."""
    epsilon = np.finfo(x.dtype).eps
    a, x, b = (each.astype(np.float64) for each in (a, x, b))
    residual, left, right = (np.linalg.norm(each, axis=(-2, -1)) for each in (a @ x - b, a, x))
    return (residual / (left * right)).max() / epsilon


def every_solver(a, b):
    """The results of all six operations for positive definite matrices."""
    factors, root = lu(a), cholesky(a)
    solved = solve_lu(factors[0], b, factors[1]), solve_cholesky(root[0], b), solve_triangular(a, b)
    return *factors, *root, *solve(a, b), *solved


@each_edge
@pytest.mark.parametrize("sides", [1, 3, 70])
def test_solutions_have_a_small_backward_error(dtype, order, sides):
    count, limit = 131 if order < 20 else 3, 2 + order**0.5 / 2
    a, b = normal(dtype, count, order, order), normal(dtype, count, order, sides)
    a[0] *= np.where(np.eye(order, dtype=bool), 1e-10, 1)
    factors, pivots, status = lu(a)
    assert not status.any()
    assert abs(np.tril(factors, -1)).max() <= 1
    assert backward_error(a, solve(a, b)[0], b) < limit
    assert backward_error(a, solve_lu(factors, b, pivots), b) < limit
    assert backward_error(turned(a), solve_lu(factors, b, pivots, transpose=True), b) < limit
    a = definite(dtype, count, order)
    for upper in (False, True):
        factor, _ = cholesky(reference.one_triangle(a, upper), upper=upper)
        assert_identical(factor, (np.triu if upper else np.tril)(factor))
        x = solve_cholesky(reference.one_triangle(factor, upper), b, upper=upper)
        assert backward_error(a, x, b) < limit


LARGE = [(np.float64, 133), (np.float32, 101), (np.float32, 290), (np.float64, 192)]


@pytest.mark.parametrize(("dtype", "order"), sample(LARGE, paths=LARGE[:1]))
def test_the_kernels_for_a_gpus_large_matrices(dtype, order, monkeypatch):
    monkeypatch.setattr(solvers_blocked, "_is_large", lambda job, order: True)
    monkeypatch.setattr(solvers_blocked, "MOST_STEPPED_COLUMNS", 96)
    monkeypatch.setattr(solvers_blocked, "HOLDING_ITEMS", 64)
    monkeypatch.setattr(device_of(queue().context, queue()), "units", 64)
    test_solutions_have_a_small_backward_error(dtype, order, 37)
    test_a_negative_pivot_fails_cholesky(dtype, order)
    if THOROUGH:
        test_a_failed_matrix_gets_nan_and_spares_its_neighbours(dtype, order, 0)
        test_every_kind_of_triangular_solve(dtype, order)
        test_results_may_overwrite_their_inputs_in_any_layout_and_window(dtype, order)
        check_statuses(lu, cholesky, solve, dtype, 1, order)


@pytest.mark.parametrize("dtype", sample([np.float32, np.float64], quick=[], paths=[]))
def test_an_order_at_which_a_gpus_panels_change_their_width(dtype):
    a, b = normal(dtype, 1, 2101, 2101), normal(dtype, 1, 2101, 1)
    factors, pivots, status = lu(a)
    assert not status.any()
    assert abs(np.tril(factors, -1)).max() <= 1
    assert backward_error(a, solve_lu(factors, b, pivots), b) < 25


@pytest.mark.parametrize("order", sample([4, 16, 128, 512], quick=[4, 16, 128], paths=[]))
def test_ties_go_to_the_first_row_as_in_lapack(order):
    """The elimination of these is exact, and all its candidates are equally large."""
    a = scipy.linalg.hadamard(order, np.float64)[::-1] * np.sign(normal(np.float64, order, 1))
    assert_identical(tuple(lu(a))[:2], scipy.linalg.lu_factor(a))


@each_edge
@pytest.mark.parametrize("bad", [0, np.nan])
def test_a_failed_matrix_gets_nan_and_spares_its_neighbours(dtype, order, bad):
    a, b = definite(dtype, 3, order), normal(dtype, 3, order, 2)
    healthy = every_solver(a, b)
    for k in {0, order // 2, order - 1}:
        a[1] = np.eye(order)
        a[1, k, k] = a[1, -1, -1] = bad
        for got, wanted in zip(every_solver(a, b), healthy, strict=True):
            expected = wanted.copy()
            expected[1] = {1: k + 1, 2: np.arange(order), 3: np.nan}[got.ndim]
            np.testing.assert_array_equal(got, expected)


@each_regime
def test_a_negative_pivot_fails_cholesky(dtype, order):
    a = np.eye(order, dtype=dtype)
    a[-2, -2] = -1
    assert cholesky(a)[1] == order - 1


@each_regime
def test_pivots_out_of_range_give_nan(dtype, order):
    factors, pivots, _ = pc.lu(normal(dtype, 3, order, order))
    b = normal(dtype, 3, order, 1)
    wilds = [*np.int32([-1, order, 2**31 - 1]), *np.int64([2**32, -(2**63)])]
    for wild, transpose in itertools.product(wilds, [False, True]):
        expected, given = (
            solve_lu(factors, b, pivots, transpose=transpose),
            pivots.astype(wild.dtype),
        )
        given[1, -1], expected[1] = wild, np.nan
        np.testing.assert_array_equal(solve_lu(factors, b, given, transpose=transpose), expected)


@each_regime
def test_results_may_overwrite_their_inputs_in_any_layout_and_window(dtype, order):
    a, b = definite(dtype, 5, order), normal(dtype, 5, order, 37)
    mixed = a[:, ::-1].copy()
    for (operation, args, place), layout in itertools.product(
        [
            (pc.lu, [mixed], 0),
            (pc.cholesky, [a], 0),
            (pc.solve, [mixed, b], 1),
            (pc.solve_lu, [a, b, pc.lu(mixed).pivots], 1),
            (pc.solve_cholesky, [a, b], 1),
            (pc.solve_triangular, [a, b], 1),
        ],
        [padded, upside_down],
    ):
        expected, given = on_device(operation)(*args), [to_device(layout(each)) for each in args]
        out = given[place]
        if isinstance(expected, tuple):
            out = (out, *map_arrays(lambda each: to_device(scribbled(each)), tuple(expected)[1:]))
        kernel = operation.configure(*given, out=out)
        for window in kernel.window().split(2):
            kernel.run(window)
        assert_identical(to_host(out), expected, operation)


@each_regime
def test_shared_matrices_give_what_their_copies_give(dtype, order):
    a, b = normal(dtype, 3, 1, order, order), normal(dtype, 3, 4, order, 1)
    a[1, :, :, -1] = 0
    assert_identical(solve(a, b), solve(np.repeat(a, 4, axis=1), b))
    assert_identical(solve(a, b)[1], pc.solve(a, b).status)


@each_regime
def test_every_kind_of_triangular_solve(dtype, order):
    for flags in itertools.product([False, True], repeat=4):
        options = dict(zip(["upper", "unit", "transpose", "right"], flags, strict=True), alpha=2)
        a = reference.one_triangle(definite(dtype, 2, order) / 2, *flags[:2])
        for shape in [(order,), (2, 5, order) if options["right"] else (2, order, 5)]:
            b = normal(dtype, *shape)
            expected = reference.solve_triangular(a, b, **options)
            error = 1000 * np.finfo(dtype).eps
            assert_allclose(solve_triangular(a, b, **options), expected, atol=error)


@pytest.mark.parametrize("shape", sample([(5, 3, 0), (0, 3, 1), (5, 0, 2), (5, 21, 0), (2, 70, 0)]))
def test_empty_systems_still_get_a_status(shape):
    count, order, _ = shape
    a, b = np.zeros((count, order, order), np.float32), np.zeros(shape, np.float32)
    assert [each.shape for each in every_solver(a, b)[-3:]] == [shape] * 3
    for operation, args in [(pc.lu, [a]), (pc.cholesky, [a]), (pc.solve, [a, b])]:
        out = tuple(map(scribbled, operation(*args)))
        assert list(on_device(operation)(*args, out=out)[-1]) == [min(order, 1)] * count


@each_regime
def test_only_matrices_that_are_singular_to_working_precision_get_a_status(dtype, order):
    check_statuses(lu, cholesky, solve, dtype, 2, order)
    shared = np.arange(order**2, dtype=dtype).reshape(order, order) / 7
    assert solve(shared, normal(dtype, 3, order, 1))[1].all()
