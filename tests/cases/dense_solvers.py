import numpy as np

import pycompute as pc
from cases import Call, case
from cases.dense_products import EPSILON, normal


def turned(a):
    return a.swapaxes(-1, -2)


def triangle(a, upper):
    return (np.triu if upper else np.tril)(a).astype(np.float64)


def lu(a):
    order = a.shape[-1]
    work = a.astype(np.float64).reshape(-1, order, order)
    pivots, each = np.empty(work.shape[:2], np.int32), np.arange(len(work))
    for k in range(order):
        pivots[:, k] = rows = k + abs(work[:, k:, k]).argmax(axis=1)
        work[each, k], work[each, rows] = work[each, rows], work[each, k]
        work[:, k + 1 :, k] /= work[:, k, k, None]
        work[:, k + 1 :, k + 1 :] -= work[:, k + 1 :, k, None] * work[:, None, k, k + 1 :]
    return work.reshape(a.shape), pivots.reshape(a.shape[:-1]), np.zeros(a.shape[:-2], np.int32)


def cholesky(a, *, upper=False):
    lower = triangle(turned(a) if upper else a, upper=False)
    factor = np.linalg.cholesky(lower + turned(np.tril(lower, -1)))
    return turned(factor) if upper else factor, np.zeros(a.shape[:-2], np.int32)


def solution(a, b):
    # NumPy 1 takes sides that have one axis fewer than `a` for vectors.
    sides = np.array(b if b.ndim > 1 else b[:, None], ndmin=a.ndim)
    x = np.linalg.solve(a.astype(np.float64), sides)
    return x if b.ndim > 1 else x[..., 0]


def solve(a, b):
    x = solution(a, b)
    return x, np.zeros(x.shape[: -min(b.ndim, 2)], np.int32)


def solve_lu(factors, b, pivots, *, transpose=False):
    order = factors.shape[-1]
    a = (np.tril(factors, -1) + np.eye(order)) @ triangle(factors, upper=True)
    flat, rows = a.reshape(-1, order, order), pivots.reshape(-1, order)
    each = np.arange(len(flat))
    for k in reversed(range(order)):
        flat[each, k], flat[each, rows[:, k]] = flat[each, rows[:, k]], flat[each, k]
    return solution(turned(a) if transpose else a, b)


def solve_cholesky(factor, b, *, upper=False):
    lower = triangle(turned(factor) if upper else factor, upper=False)
    return solution(lower @ turned(lower), b)


def solve_triangular(a, b, *, upper=False, transpose=False, unit=False, right=False, alpha=1):
    a = triangle(a, upper)
    if unit:
        a = np.where(np.eye(a.shape[-1], dtype=bool), 1, a)
    flip = turned if right and b.ndim > 1 else np.asarray
    return alpha * flip(solution(turned(a) if transpose != right else a, flip(b)))


def dominant(draw, dtype, batch, order):
    """Well conditioned, with pivots that no rounding can change."""
    noise = draw.rng.uniform(-1, 1, (*batch, order, order)) / order
    return np.array(noise + 3 * np.eye(order), dtype)


def shuffled(draw, a):
    rows = draw.rng.random(a.shape[:-1]).argsort()
    return np.take_along_axis(a, rows[..., None], axis=-2)


def one_triangle(a, upper, unit=False):
    """NaN in every entry that must not be read."""
    lower = np.tri(a.shape[-1], k=-unit, dtype=bool)
    return np.ascontiguousarray(np.where(lower.T if upper else lower, a, np.nan))


def flags(draw, *names):
    return {name: draw.choice([False, True]) for name in names}


def squares(draw):
    count = min(draw.height * draw.width, 600)
    for dtype in EPSILON:
        yield dominant(draw, dtype, (count,), draw.choice([2, 3, 4]))
        yield dominant(draw, dtype, (min(draw.height, 40), 3), draw.choice(range(1, 10)))
        yield dominant(draw, dtype, (min(draw.width, 37),), draw.choice(range(5, 20)))
        # Too large for so few to run across the batch.
        yield dominant(draw, dtype, draw.choice([(), (2,)]), min(draw.width, 50))


def systems(draw):
    """Matrices with right-hand sides, either of which may be shared."""
    for a in squares(draw):
        *batch, order, _ = a.shape
        sides = draw.choice([1, 1, 2, 5, 19])
        yield a, normal(draw, a.dtype, *batch, order, sides)
        if draw.choice([False, True]):
            yield a, normal(draw, a.dtype, order)
        elif batch:
            yield a[..., :1, :, :].copy(), normal(draw, a.dtype, *batch, order, sides)


def solver_call(a, *args, **options):
    error = 8 * (a.shape[-1] + 4) * EPSILON[a.dtype.name]
    return Call(a, *args, **options).within(error).in_any_order()


@case(pc.lu, lu)
def lu_calls(draw):
    for a in squares(draw):
        yield solver_call(shuffled(draw, a))


@case(pc.cholesky, cholesky)
def cholesky_calls(draw):
    for a in squares(draw):
        options = flags(draw, "upper")
        yield solver_call(one_triangle(a, **options), **options)


@case(pc.solve, solve)
def solve_calls(draw):
    for a, b in systems(draw):
        yield solver_call(shuffled(draw, a), b)


@case(pc.solve_lu, solve_lu)
def solve_lu_calls(draw):
    for a, b in systems(draw):
        pivots = draw.rng.integers(0, a.shape[-1], a.shape[:-1], draw.choice([np.int32, np.int64]))
        yield solver_call(a, b, pivots, **flags(draw, "transpose"))


@case(pc.solve_cholesky, solve_cholesky)
def solve_cholesky_calls(draw):
    for a, b in systems(draw):
        options = flags(draw, "upper")
        yield solver_call(one_triangle(a, **options), b, **options)


@case(pc.solve_triangular, solve_triangular)
def solve_triangular_calls(draw):
    for a, b in systems(draw):
        part, options = flags(draw, "upper", "unit"), flags(draw, "transpose", "right")
        sides = turned(b).copy() if options["right"] and b.ndim > 1 else b
        alpha = draw.choice([1, -0.5])
        yield solver_call(one_triangle(a, **part), sides, alpha=alpha, **part, **options)


@case(pc.det, lambda a: np.linalg.det(a.astype(np.float64)))
def det_calls(draw):
    for a in squares(draw):
        yield solver_call(shuffled(draw, a / 3))


@case(pc.inv, lambda a: solve(a, np.eye(a.shape[-1])))
def inv_calls(draw):
    for a in squares(draw):
        yield solver_call(shuffled(draw, a))


def lengthened(draw, a, rows):
    """With more rows, which leave it well conditioned."""
    more = normal(draw, a.dtype, *a.shape[:-2], rows, a.shape[-1]) / 8
    return np.concatenate([a, more], axis=-2)


@case(pc.qr, lambda a: tuple(np.linalg.qr(a.astype(np.float64))))
def qr_calls(draw):
    for a in squares(draw):
        tall = lengthened(draw, a, draw.choice([0, 1, 2, 19]))
        yield solver_call(draw.choice([tall, turned(tall).copy()]))


def lstsq(a, b):
    x = np.linalg.pinv(a.astype(np.float64)) @ b
    return x, np.zeros(x.shape[: -min(b.ndim, 2)], np.int32)


@case(pc.lstsq, lstsq)
def lstsq_calls(draw):
    for a, b in systems(draw):
        rows = draw.choice([0, 1, 19])
        sides = lengthened(draw, b, rows) if b.ndim > 1 else np.resize(b, len(b) + rows)
        yield solver_call(lengthened(draw, a, rows), sides)
