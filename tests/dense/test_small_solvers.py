"""The solvers whose lanes run across the batch, against LAPACK and on awkward inputs."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import pycompute as pc
from cases import dense_solvers as reference
from cases.dense_solvers import turned
from support.arrays import assert_identical, beside_guard_page, scribbled
from support.calls import uneven_tiling
from support.effort import EMULATED

COUNT = 19  # whole groups of lanes and a partial one, on every instruction set
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def normal(dtype, *shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def definite(dtype, *shape):
    a = normal(dtype, *shape, shape[-1])
    return a @ turned(a) + np.eye(shape[-1], dtype=dtype)


def graded(dtype, order, digits):
    """Positive definite, with a condition number of 10**digits."""
    basis = np.linalg.qr(normal(np.float64, COUNT, order, order)).Q
    return (basis * np.logspace(0, -digits, order) @ turned(basis)).astype(dtype)


def hard(dtype, order):
    """Ill-conditioned matrices, ones with a tiny diagonal, and ones with rows of all scales."""
    plain, precision = normal(dtype, COUNT, order, order), np.finfo(dtype).precision
    hollow = np.where(np.eye(order, dtype=bool), plain * 1e-20, plain)
    scales = np.logspace(-6, 6, order, dtype=dtype)[:, None]
    return np.concatenate([graded(dtype, order, precision - 1)[:, ::-1], hollow, plain * scales])


def backward_error(a, x, b):
    """The worst of the batch, in units of the type's epsilon."""
    epsilon = np.finfo(x.dtype).eps
    a, x, b = (each.astype(np.float64) for each in (a, x, b))
    residual, left, right = (np.linalg.norm(each, axis=(-2, -1)) for each in (a @ x - b, a, x))
    return (residual / (left * right)).max() / epsilon


def assert_as_stable(a, b, ours, lapack):
    assert backward_error(a, ours, b) <= 2 * backward_error(a, np.array(lapack), b) + 1


@each_dtype
@pytest.mark.parametrize("order", range(1, 34))
def test_lu_is_as_stable_as_lapack(isa, dtype, order):
    a = hard(dtype, order)
    b = normal(dtype, len(a), order, 2)
    theirs = [scipy.linalg.lu_factor(each) for each in a]
    factors, pivots, status = pc.lu(a)
    assert not status.any()
    assert abs(np.tril(factors, -1)).max() <= 1
    for transpose in (False, True):
        lapack = [scipy.linalg.lu_solve(*each, transpose) for each in zip(theirs, b, strict=True)]
        ours = [pc.solve_lu(factors, b, pivots, transpose=transpose)]
        for x in ours + [pc.solve(a, b).x] * (not transpose):
            assert_as_stable(turned(a) if transpose else a, b, x, lapack)


@each_dtype
@pytest.mark.parametrize("order", range(1, 34))
def test_cholesky_is_as_stable_as_lapack(isa, dtype, order):
    a, b = graded(dtype, order, np.finfo(dtype).precision - 1), normal(dtype, COUNT, order, 2)
    upper = bool(order % 2)
    factor, status = pc.cholesky(a, upper=upper)
    assert not status.any()
    lapack = [
        scipy.linalg.cho_solve(scipy.linalg.cho_factor(each, lower=not upper), sides)
        for each, sides in zip(a, b, strict=True)
    ]
    assert_as_stable(a, b, pc.solve_cholesky(factor, b, upper=upper), lapack)


@each_dtype
@pytest.mark.parametrize("order", [2, 4, 8, 16])
def test_ties_go_to_the_first_row_as_in_lapack(isa, dtype, order):
    """The elimination of these is exact, and all its candidates are equally large."""
    a = scipy.linalg.hadamard(order, dtype) * np.sign(normal(dtype, COUNT, order, 1))
    a[::2] = a[::2, ::-1]
    factors, pivots, _ = pc.lu(a)
    for index, each in enumerate(a):
        assert_identical((factors[index], pivots[index]), scipy.linalg.lu_factor(each))


def every_solver(a, b):
    """The results of all six operations for positive definite matrices."""
    lu, cholesky = pc.lu(a), pc.cholesky(a)
    return (
        *lu,
        *cholesky,
        *pc.solve(a, b),
        pc.solve_lu(lu.factors, b, lu.pivots),
        pc.solve_cholesky(cholesky.factor, b),
        pc.solve_triangular(a, b),
    )


def every_variant(a, b, pivots, flipped):
    rows = turned(b).copy()
    return (
        *every_solver(a, b),
        pc.solve_lu(a, b, pivots, transpose=flipped),
        pc.solve_cholesky(a, b, upper=flipped),
        pc.solve_triangular(a, b, upper=flipped, unit=True, alpha=3),
        pc.solve_triangular(a, rows, transpose=flipped, right=True),
    )


@each_dtype
@pytest.mark.parametrize("order", [1, 3, 4, 7, 12])
@pytest.mark.parametrize("bad", [0, np.nan])
def test_a_failed_matrix_gets_nan_and_spares_its_neighbours(isa, dtype, order, bad):
    a, b = definite(dtype, COUNT, order), normal(dtype, COUNT, order, 2)
    healthy = every_solver(a, b)
    for k in range(order):
        place, spoilt = (5 * k + 1) % COUNT, a.copy()
        spoilt[place] = np.eye(order)
        spoilt[place, k, k] = spoilt[place, -1, -1] = bad
        for got, wanted in zip(every_solver(spoilt, b), healthy, strict=True):
            expected = wanted.copy()
            expected[place] = {1: k + 1, 2: np.arange(order), 3: np.nan}[got.ndim]
            assert_identical(got, expected, k)


@each_dtype
def test_equal_rows_are_singular_and_negative_pivots_are_not_definite(isa, dtype):
    a = normal(dtype, COUNT, 5, 5)
    a[:, 3] = a[:, 1]
    assert (pc.lu(a).status == 5).all()
    assert pc.cholesky(np.diag(np.array([1, 1, -1, 1], dtype))).status == 3


@pytest.mark.parametrize("order", [1, 4, 11])
@pytest.mark.parametrize(
    "wild", [np.int32(-1), np.int32(11), np.int32(2**31 - 1), np.int64(2**32), np.int64(-(2**63))]
)
def test_pivots_out_of_range_give_nan(isa, order, wild):
    factors, pivots, _ = pc.lu(normal(np.float32, COUNT, order, order))
    b, pivots = normal(np.float32, COUNT, order, 1), pivots.astype(wild.dtype)
    expected = pc.solve_lu(factors, b, pivots)
    pivots[9, -1], expected[9] = wild, np.nan
    assert_identical(pc.solve_lu(factors, b, pivots), expected)


@each_dtype
@pytest.mark.parametrize("order", [2, 6, 13])
def test_extreme_scales_do_not_overflow(isa, dtype, order):
    a = definite(dtype, COUNT, order) + 8 * order * np.eye(order, dtype=dtype)
    a /= abs(a).max()
    limits = np.finfo(dtype)
    for scale in (limits.max / 4, limits.tiny / 16):
        scaled = a * scale
        b = scaled[..., :1].copy()
        for x in (pc.solve(scaled, b).x, pc.solve_cholesky(pc.cholesky(scaled).factor, b)):
            assert abs(x - np.eye(order, 1)).max() < 1000 * limits.eps


@each_dtype
@pytest.mark.parametrize("order", [3, 4, 10])
def test_a_result_depends_on_neither_its_lane_nor_the_layout(isa, dtype, order):
    a, b = definite(dtype, 300, order), normal(dtype, 300, order, 5)
    expected = every_solver(a, b)
    block = np.full((300, order + 3, order + 2), np.nan, dtype)[:, 2:-1, 1:-1]
    block[...] = a
    assert_identical(every_solver(block, turned(turned(b).copy())), expected)
    assert_identical(every_solver(turned(turned(a).copy()), b), expected)
    assert_identical(every_solver(a[:0:-1], b[:0:-1]), [each[:0:-1] for each in expected])


@each_dtype
@pytest.mark.parametrize("order", range(2, 9))
def test_matrices_without_gaps_give_the_bytes_of_those_with_gaps(isa, dtype, order):
    """Only the former take the short cut through registers, and return to it after a failure."""
    count = 64 if EMULATED else 300
    spaced = normal(dtype, count, 2, order, order)[:, 0]
    spaced[count // 2 :] += 4 * order * np.eye(order, dtype=dtype)  # so that Cholesky succeeds
    spaced[5] = 0
    a = beside_guard_page(spaced.copy(), at_end=True)
    pivots = np.random.default_rng(0).integers(0, order, (count, order), np.int32)
    for sides in [(count, order, 1), (count, order, 3), (order, order)]:
        b = normal(dtype, *sides)
        for flipped in (False, True):
            assert_identical(
                every_variant(a, b, pivots, flipped), every_variant(spaced, b, pivots, flipped)
            )


@pytest.mark.parametrize("order", [3, 9])
def test_shared_operands_give_what_their_copies_give(isa, order):
    a, b = definite(np.float32, 3, 1, order), normal(np.float32, 3, 300, order, 1)
    a[1] = 0
    copies = np.repeat(a, 300, axis=1)
    assert_identical(pc.solve(a, b), pc.solve(copies, b))
    pivots = np.random.default_rng(0).integers(0, order + 1, (3, 300, order))
    assert_identical(pc.solve_lu(a, b, pivots), pc.solve_lu(copies, b, pivots))


@each_dtype
@pytest.mark.parametrize("order", [3, 4, 9])
def test_results_may_overwrite_their_inputs(isa, dtype, order):
    a, b = definite(dtype, COUNT, order), normal(dtype, COUNT, order, 37)
    for operation, args, place in [
        (pc.lu, [a], 0),
        (pc.cholesky, [a], 0),
        (pc.solve, [a, b], 1),
        (pc.solve_lu, [a, b, pc.lu(a).pivots], 1),
        (pc.solve_cholesky, [a, b], 1),
        (pc.solve_triangular, [a, b], 1),
    ]:
        expected = operation(*args)
        out = args[place] = args[place].copy()
        if isinstance(expected, tuple):
            out = (out, *map(scribbled, expected[1:]))
        operation.configure(*args, out=out).run()
        assert_identical(out, expected, operation)


@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=4)), ids=str)
def test_every_kind_of_triangular_solve(isa, flags):
    options = dict(zip(["upper", "unit", "transpose", "right"], flags, strict=True), alpha=2)
    a = reference.one_triangle(definite(np.float64, COUNT, 6) / 6, *flags[:2])
    for shape in [(6,), (COUNT, 21, 6) if options["right"] else (COUNT, 6, 21)]:
        b = normal(np.float64, *shape)
        expected = reference.solve_triangular(a, b, **options)
        np.testing.assert_allclose(pc.solve_triangular(a, b, **options), expected, atol=1e-11)


def test_one_singular_matrix_among_identities(isa):
    a = np.array([np.eye(3), np.diag([1, 1, 0]), np.eye(3)])
    x, status = pc.solve(a, [1, 2, 3])
    assert status.tolist() == [0, 3, 0]
    np.testing.assert_array_equal(x, [[1, 2, 3], [np.nan] * 3, [1, 2, 3]])


def test_triangles_by_hand():
    assert list(pc.solve_triangular(np.tri(3, k=-1) * 2, np.ones(3), unit=True)) == [1, -1, 1]
    assert list(pc.solve_triangular([[2, 9], [1, 2]], [2, 3])) == [1, 1]


@pytest.mark.parametrize(("count", "order", "sides"), [(0, 3, 1), (5, 0, 2), (5, 3, 0)])
def test_empty_systems_still_get_a_status(count, order, sides):
    a, b = np.zeros((count, order, order)), np.zeros((count, order, sides))
    assert [each.shape for each in every_solver(a, b)[-3:]] == [b.shape] * 3
    for operation, args in [(pc.lu, [a]), (pc.cholesky, [a]), (pc.solve, [a, b])]:
        out = tuple(map(scribbled, operation(*args)))
        assert list(operation(*args, out=out).status) == [min(order, 1)] * count
        kernel = operation.configure(*args, out=tuple(map(scribbled, out)))
        for window in uneven_tiling(kernel.window(), np.random.default_rng(0)):
            kernel.run(window)
        assert list(kernel.out.status) == [min(order, 1)] * count


@pytest.mark.parametrize(
    ("operation", "shapes", "message"),
    [
        (pc.lu, [(3, 4)], r"a must have shape \(..., n, n\)"),
        (pc.cholesky, [(3,)], r"a must have shape \(..., n, n\)"),
        (pc.solve, [(5, 3, 3), (5, 3)], r"b must have shape \(..., 3, k\)"),
        (pc.solve_cholesky, [(5, 3, 3), (4, 3, 1)], "do not broadcast"),
        (pc.solve_triangular, [(3, 3), ()], "b must have shape"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(operation, shapes, message):
    with pytest.raises(ValueError, match=message):
        operation(*map(np.ones, shapes))


def test_wrong_dtypes_and_pivots_are_refused():
    a, b = np.eye(3), np.ones(3)
    with pytest.raises(TypeError, match="same dtype"):
        pc.solve(a, b.astype(np.float32))
    with pytest.raises(TypeError, match="pivots"):
        pc.solve_lu(a, b, b)
    with pytest.raises(ValueError, match="pivots must have shape"):
        pc.solve_lu(a, b, [0, 1])
