"""The factorisations and solvers that take one matrix at a time, against LAPACK."""

import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_limits

import pycompute as pc
from pycompute._backends.cpu import dense
from pycompute._graph.operation import Operation
from pycompute._ops.dense import solvers
from support.arrays import (
    assert_identical,
    beside_guard_page,
    map_arrays,
    margins_intact,
    padded,
    scribbled,
)
from support.effort import EMULATED

NAMES = ["lu", "cholesky", "solve", "solve_lu", "solve_cholesky", "solve_triangular"]
# Around the vectors, the leaves of the recursions, and the panels.
ORDERS = [1, 2, 7, 33, 70] if EMULATED else [1, 2, 3, 5, 8, 9, 31, 33, 64, 65, 97, 128, 129, 203]
SEVERAL_PANELS = 131 if EMULATED else 203

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64"])


@pytest.fixture(autouse=True, scope="module")
def _serial_lapack():
    """Its idle threads would spin for longer than these small matrices take."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture
def blocked(monkeypatch, isa):
    """The operations, on the blocked kernels whatever the size."""
    monkeypatch.setattr(dense, "works_across_the_batch", lambda *_: False)
    return SimpleNamespace(**{name: Operation(getattr(solvers, name)._function) for name in NAMES})


def normal(dtype, *shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def ill_conditioned(dtype, n, *, symmetric=False):
    left, right = np.linalg.qr(normal("float64", 2, n, n)).Q
    values = np.geomspace(1, 200 * np.finfo(dtype).eps, n)
    return (left * values @ (left if symmetric else right).T).astype(dtype)


def pivot_hungry(dtype, n):
    """Every pivot is in the last row, and any other choice is ruinous."""
    return np.roll(np.eye(n, dtype=dtype), -1, axis=0) + normal(dtype, n, n) * 1e-9


def definite(dtype, *shape):
    a = normal(dtype, *shape, shape[-1])
    return a + a.swapaxes(-1, -2) + 4 * shape[-1] * np.eye(shape[-1], dtype=dtype)


def one_triangle(a, *, upper, unit=False, rest=np.nan):
    kept = np.tri(a.shape[-1], k=-unit, dtype=bool)
    return np.where(kept.T if upper else kept, a, rest)


def by_columns(a):
    return a.swapaxes(-1, -2).copy().swapaxes(-1, -2) if a.ndim > 1 else a.copy()


def backward_error(a, x, b):
    """Of a@x = b, in units of the dtype's epsilon."""
    eps = np.finfo(x.dtype).eps
    a, x = a.astype("float64"), x.astype("float64")
    return abs(a @ x - b).max() / (abs(a) @ abs(x)).max() / eps


def assert_solves(a, x, b, lapack):
    assert x.shape == b.shape
    assert backward_error(a, x, b) <= 3 * backward_error(a, lapack, b) + 3


def lu_error(a, factors, pivots):
    rows = np.arange(len(a))
    for i, pivot in enumerate(pivots):
        rows[[i, pivot]] = rows[[pivot, i]]
    return backward_error(np.tril(factors, -1) + np.eye(len(a)), np.triu(factors), a[rows])


def check_lu(blocked, a):
    factors, pivots, status = blocked.lu(a)
    assert status == 0
    assert abs(np.tril(factors, -1)).max() <= 1
    assert lu_error(a, factors, pivots) <= 3 * lu_error(a, *scipy.linalg.lu_factor(a)) + 3
    return factors, pivots


def check_cholesky(blocked, a, upper):
    factor, status = blocked.cholesky(one_triangle(a, upper=upper), upper=upper)
    lower, lapack = factor.T if upper else factor, scipy.linalg.cholesky(a, lower=True)
    assert status == 0
    assert not np.triu(lower, 1).any()
    assert backward_error(lower, lower.T, a) <= 3 * backward_error(lapack, lapack.T, a) + 3
    return factor


def every_call(blocked, dtype, batch, n, k):
    """Each operation, with its inputs and which of them the result may overwrite."""
    a, b, positive = (
        normal(dtype, *batch, n, n),
        normal(dtype, *batch, n, k),
        definite(dtype, *batch, n),
    )
    factors, pivots, _ = blocked.lu(a)
    yield blocked.lu, (a,), {}, 0
    yield blocked.solve, (a, b), {}, 1
    for flag in (False, True):
        half = one_triangle(positive, upper=flag)
        yield blocked.cholesky, (half,), {"upper": flag}, 0
        yield blocked.solve_lu, (factors, b, pivots), {"transpose": flag}, 1
        yield blocked.solve_cholesky, (half, b), {"upper": flag}, 1
        sides = b.swapaxes(-1, -2).copy() if flag else b
        yield blocked.solve_triangular, (half, sides), {"upper": flag, "right": flag, "alpha": 3}, 1


def first(result):
    return result[0] if isinstance(result, tuple) else result


@pytest.mark.parametrize(
    "make", [lambda dtype, n: normal(dtype, n, n), ill_conditioned, pivot_hungry]
)
def test_lu_and_its_solvers_are_as_stable_as_lapack(blocked, dtype, make):
    for n, k in zip(ORDERS, itertools.cycle([19, 1, 4, 3, 70])):
        a, b = make(dtype, n), normal(dtype, n, k)
        factors, pivots = check_lu(blocked, a)
        lapack = partial(scipy.linalg.lu_solve, scipy.linalg.lu_factor(a), b)
        assert_solves(a, blocked.solve(a, b).x, b, lapack())
        assert_solves(a, blocked.solve_lu(factors, b, pivots), b, lapack())
        x = blocked.solve_lu(factors, b, pivots.astype("int64"), transpose=True)
        assert_solves(a.T, x, b, lapack(trans=1))


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_and_its_solver_are_as_stable_as_lapack(blocked, dtype, upper):
    for n, k in zip(ORDERS, itertools.cycle([1, 33, 2, 5])):
        for a in (definite(dtype, n), ill_conditioned(dtype, n, symmetric=True)):
            b = normal(dtype, n, k)
            factor = one_triangle(check_cholesky(blocked, a, upper), upper=upper)
            lapack = scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), b)
            assert_solves(a, blocked.solve_cholesky(factor, b, upper=upper), b, lapack)


def test_the_widest_panels(dtype):
    """On the best instruction set only, since the panels are the same on all."""
    n = 290 if EMULATED else 545
    check_lu(solvers, normal(dtype, n, n))
    check_cholesky(solvers, definite(dtype, n), upper=False)


def test_the_pivot_is_the_first_of_the_largest(blocked, dtype):
    # Each elimination in these is exact, and leaves many ties.
    for order in (8, 64, 128):
        a = np.random.default_rng(order).permutation(
            np.kron(scipy.linalg.hadamard(4), np.eye(order // 4))
        )
        assert_identical(
            blocked.lu(a.astype(dtype)).pivots, scipy.linalg.lu_factor(a)[1].astype("int32")
        )


@pytest.mark.parametrize("sides", [(), (2,), (21,)], ids=str)
def test_every_kind_of_triangular_solve(blocked, dtype, sides):
    n = 75
    a = normal(dtype, n, n) / 4 + 2 * np.eye(n, dtype=dtype)
    b = normal(dtype, n, *sides)
    for upper, transpose, unit, right in itertools.product([False, True], repeat=4):
        flags = {"upper": upper, "transpose": transpose, "unit": unit, "right": right}
        given = one_triangle(a, upper=upper, unit=unit)
        x = blocked.solve_triangular(given, b.T.copy() if right else b, alpha=-2, **flags)
        meant = one_triangle(a, upper=upper, unit=unit, rest=np.eye(n, dtype=dtype))
        turned = transpose != right
        lapack = scipy.linalg.solve_triangular(meant, -2 * b, trans=int(turned), lower=not upper)
        assert_solves(meant.T if turned else meant, x.T if right else x, -2 * b, lapack)


def test_tiny_pivots_do_not_overflow(blocked, dtype):
    a = np.eye(40, dtype=dtype) * np.finfo(dtype).smallest_normal / 16
    for b in (a, a[:, 0]):
        assert_identical(blocked.solve(a, b).x, b / a[0, 0])


@pytest.mark.parametrize("position", [0, 30, 70, SEVERAL_PANELS - 1])
@pytest.mark.parametrize("bad", [0, np.nan])
def test_a_failed_matrix_spares_its_neighbours(blocked, dtype, position, bad):
    n = SEVERAL_PANELS
    good, b = definite(dtype, n), normal(dtype, n, 5)
    a = np.stack([good] * 3)
    a[1, position] = a[1, :, position] = 0
    a[1, position, position] = bad
    for call in (blocked.lu, blocked.cholesky, partial(blocked.solve, b=b)):
        result, *others, status = call(a)
        assert status.tolist() == [0, position + 1, 0]
        assert np.isnan(result[1]).all()
        assert_identical([result[0], result[2]], [call(good)[0]] * 2)
        assert all((pivots[1] == np.arange(n)).all() for pivots in others)


def test_a_negative_pivot_fails_cholesky(blocked, dtype):
    a = definite(dtype, 70)
    a[66, 66] = 1e-3
    assert blocked.cholesky(a).status == 67


def test_a_zero_on_the_diagonal_or_a_wild_pivot_gives_nan(blocked, dtype):
    a, b = definite(dtype, 3, 40), normal(dtype, 40, 6)
    pivots = np.tile(np.arange(40), (3, 1))
    results = []
    for wild in (-1, 40, 2**32):
        given = pivots.copy()
        given[1, 39] = wild
        results.append(blocked.solve_lu(a, b, given))
    a[1, 17, 17] = 0
    results += [blocked.solve_cholesky(a, b), blocked.solve_triangular(a, b)]
    results += [blocked.solve_lu(a, b, pivots, transpose=flag) for flag in (False, True)]
    for x in results:
        assert np.isnan(x[1]).all()
        assert np.isfinite(x[::2]).all()


@pytest.mark.parametrize(("batch", "n", "k"), [((2,), 0, 3), ((0,), 5, 3), ((2,), 5, 0)])
def test_empty_operands(blocked, dtype, batch, n, k):
    for operation, inputs, options, like in every_call(blocked, dtype, batch, n, k):
        out = map_arrays(scribbled, operation(*inputs, **options))
        operation(*inputs, **options, out=out)
        assert first(out).shape == inputs[like].shape
        assert not isinstance(out, tuple) or not out.status.any()


def reversed_rows(a):
    return np.flip(np.flip(a, -2).copy(), -2) if a.ndim > 1 else a.copy()


def reversed_columns(a):
    return reversed_rows(a.swapaxes(-1, -2)).swapaxes(-1, -2) if a.ndim > 1 else a.copy()


@pytest.mark.parametrize(("n", "k"), [(3, 5), (37, 1), (45, 3), (131, 21)])
def test_layouts_guard_pages_and_results_in_place(blocked, dtype, n, k):
    guarded = [partial(beside_guard_page, at_end=flag) for flag in (False, True)]
    for operation, inputs, options, like in every_call(blocked, dtype, (), n, k):
        expected = operation(*inputs, **options)
        for layout in (padded, reversed_rows, *guarded):
            out = map_arrays(layout, map_arrays(scribbled, expected))
            operation.configure(*map(layout, inputs), **options, out=out).run()
            assert_identical(out, expected, (operation, options))
            assert layout is not padded or margins_intact(first(out))
        for layout in (np.copy, by_columns, reversed_columns):
            given = [layout(each) for each in inputs]
            apart = operation(*given, **options)
            error = abs(first(apart) - first(expected)).max() / abs(first(expected)).max()
            assert error < 1e4 * np.finfo(dtype).eps
            out = (
                (given[like], *map(scribbled, apart[1:]))
                if isinstance(apart, tuple)
                else given[like]
            )
            operation.configure(*given, **options, out=out).run()
            assert_identical(out, apart, (operation, options))


@pytest.mark.parametrize(
    ("batch", "n", "k"), [((), SEVERAL_PANELS, 50), ((3,), 131, 2), ((2, 5), 35, 17), ((), 9, 1100)]
)
def test_threads_and_windows_do_not_change_a_byte(blocked, dtype, batch, n, k):
    for operation, inputs, options, _ in every_call(blocked, dtype, batch, n, k):
        pc.set_num_threads(1)
        expected = operation(*inputs, **options)
        for threads in (3,) if EMULATED else (2, 3, 4):
            pc.set_num_threads(threads)
            kernel = operation.configure(*inputs, **options, out=map_arrays(scribbled, expected))
            for window in kernel.window().split(threads - 1):
                kernel.run(window)
            assert_identical(kernel.out, expected, (operation, options))


@pytest.mark.parametrize(
    ("left", "right"), [((), (5,)), ((5,), ()), ((3,), (4, 1)), ((2, 1, 2), (3, 1))]
)
def test_broadcasting(blocked, dtype, left, right):
    n, batch = 35, np.broadcast_shapes(left, right)
    a, b = normal(dtype, *left, n, n), normal(dtype, *right, n, 6)
    pivots = by_columns(np.random.default_rng(0).integers(n, size=(*right, n), dtype="int32"))
    whole = [np.broadcast_to(each, batch + each.shape[-2:]).copy() for each in (a, b)]
    pc.set_num_threads(2)
    assert_identical(blocked.solve(a, b), blocked.solve(*whole))
    assert_identical(blocked.solve_lu(a, b, pivots), blocked.solve_lu(*whole, pivots.copy()))
