"""LAPACK-style checks of `det`, `inv`, `qr` and `lstsq`, for any back end.

Each takes the operation as a function of host arrays, a dtype, a count and a size.
"""

import numpy as np
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

from support import singular
from support.arrays import arrays_in


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def turned(a):
    return a.swapaxes(-1, -2)


def _hard(dtype, count, rows, columns):
    """Plain, with graded singular values, with graded columns, and near either end of the range."""
    plain, info = normal(count, rows, columns), np.finfo(dtype)
    u, _, vh = np.linalg.svd(plain, full_matrices=False)
    yield plain
    yield u * np.geomspace(1, info.eps**0.5, u.shape[-1]) @ vh
    yield plain * np.geomspace(info.max**0.4, info.max**-0.4, columns)
    yield plain * (float(info.max) / 16 / max(rows, columns))
    yield plain * (float(info.tiny) / info.eps)


def _graded_rows(dtype, count, rows, columns):
    top = float(np.finfo(dtype).max) ** 0.45
    return normal(count, rows, columns) * np.geomspace(top, 1 / top, rows)[:, None]


def _exponents(a):
    return np.frexp(abs(a).max(axis=-2, keepdims=True))[1]


def _levelled(a, *others):
    """In float64, with the scale that takes each column of `a` to about 1."""
    return [np.ldexp(each.astype(np.float64), -_exponents(a)) for each in (a, *others)]


def _assert_as_good(ours, lapacks, dtype):
    assert np.max(ours) <= 3 * np.max(lapacks) + 3 * np.finfo(dtype).eps


def _qr_errors(a, q, r):
    (a, r), q = _levelled(a, r), q.astype(np.float64)
    residual = np.linalg.norm(q @ r - a, axis=-2) / np.maximum(np.linalg.norm(a, axis=-2), 0.5)
    return residual, np.linalg.norm(turned(q) @ q - np.eye(q.shape[-1]), axis=-2)


def check_qr(qr, dtype, count, rows, columns):
    shape = count, rows, columns
    low_rank = normal(count, rows, 2) @ normal(count, 2, columns)
    others = [low_rank, np.zeros(shape), _graded_rows(dtype, *shape)]
    for kind in [*_hard(dtype, *shape), *others, np.triu(normal(*shape))]:
        a = kind.astype(dtype)
        q, r = qr(a)
        assert_array_equal(r, np.triu(r))
        theirs = map(np.array, zip(*(scipy.linalg.qr(m, mode="economic") for m in a), strict=True))
        for ours, lapacks in zip(_qr_errors(a, q, r), _qr_errors(a, *theirs), strict=True):
            _assert_as_good(ours, lapacks, dtype)
    # Equal terms round alike, so here LAPACK's errors too reach a good part of a side's length.
    ones = np.ones(shape, dtype)
    limit = (8 + min(rows, 256) / 2) * np.finfo(dtype).eps
    assert max(each.max() for each in _qr_errors(ones, *qr(ones))) < limit
    subnormal = (normal(*shape) * np.finfo(dtype).tiny / 64).astype(dtype)
    q = qr(subnormal)[0]
    assert abs(turned(q) @ q - np.eye(q.shape[-1])).max() < 20 * np.finfo(dtype).eps


def _fit_error(a, x, b):
    """How far the residual is from being orthogonal to the columns."""
    x = np.ldexp(x.astype(np.float64), turned(_exponents(a)) - _exponents(b))
    (a,), (b,) = _levelled(a), _levelled(b)
    norms = [np.linalg.norm(each, axis=(-2, -1)) for each in (turned(a) @ (a @ x - b), a, x, b)]
    return norms[0] / (norms[1] * (norms[1] * norms[2] + norms[3]))


def check_lstsq(lstsq, dtype, count, rows, columns):
    gels = scipy.linalg.get_lapack_funcs("gels", dtype=dtype)
    for number, kind in enumerate(_hard(dtype, count, rows, columns)):
        sides = normal(count, rows, [1, 3, 70, 5, 1][number])
        a, b = kind.astype(dtype), (sides * np.median(abs(kind))).astype(dtype)
        x, status = lstsq(a, b)
        assert not status.any()
        lapacks = np.array([gels(*each)[1][:columns] for each in zip(a, b, strict=True)])
        _assert_as_good(_fit_error(a, x, b), _fit_error(a, lapacks, b), dtype)
    # The norms of these columns overflow, and those of the next are subnormal.
    a, b = normal(count, rows, columns).round(), normal(count, rows, 2).round()
    a[:, :columns] += 9 * np.eye(columns) * np.sign(a[:, :columns] + 0.5)
    for scale in (2.0 ** (np.finfo(dtype).maxexp - 4), np.finfo(dtype).tiny / 64):
        scaled = lstsq((a * scale).astype(dtype), (b * scale).astype(dtype))
        assert_array_equal(scaled[0], lstsq(a.astype(dtype), b.astype(dtype))[0])


def check_rank(lstsq, dtype, count, rows, columns):
    plain, last = normal(count, rows, columns), columns - 1
    kinds = [plain.copy() for _ in range(6)]
    kinds[0][..., 1] = 0
    kinds[1][..., last] = plain[..., 0] / 3
    kinds[2][..., 0], kinds[2][..., last] = 0.1, 0.7
    # A difference of two columns that are nearly equal.
    kinds[3][..., 1] = plain[..., 0] + plain[..., 1] / 300
    kinds[3][..., last] = kinds[3][..., 1] - plain[..., 0]
    # A constant, and an indicator of each of two classes.
    kinds[4][..., 0], kinds[4][..., 1] = 1, np.arange(rows) % 3 == 0
    kinds[4][..., last] = 1 - kinds[4][..., 1]
    kinds[5] = plain[..., :last] @ normal(count, last, columns)
    x, status = lstsq(np.concatenate(kinds).astype(dtype), np.ones(rows, dtype))
    assert_array_equal(status[: 5 * count], np.repeat([2] + [columns] * 4, count))
    assert status.all()
    assert np.isnan(x).all()


def check_inv(inv, dtype, count, order):
    def error(a, x):
        a, x = a.astype(np.float64), x.astype(np.float64)
        return abs(a @ x - np.eye(order)).max(axis=(1, 2)) / (abs(a) @ abs(x)).max(axis=(1, 2))

    gesv = scipy.linalg.get_lapack_funcs("gesv", dtype=dtype)
    for kind in _hard(dtype, count, order, order):
        a = kind.astype(dtype)
        x, status = inv(a)
        assert not status.any()
        lapacks = np.array([gesv(each, np.eye(order, dtype=dtype))[2] for each in a])
        _assert_as_good(error(a, x), error(a, lapacks), dtype)
    x, status = inv(singular.singular(dtype, count, order))
    assert status.all()
    assert np.isnan(x).all()


def check_det(det, dtype, count, order):
    info, tolerance = np.finfo(dtype), 4 * order * np.finfo(dtype).eps
    rotations = np.linalg.qr(normal(count, order, order))[0] * np.sign(normal(count, 1, order))
    signs = np.sign(np.linalg.det(rotations))
    # The scales of the columns cancel, but only once the first half have overflowed or underflowed.
    halves = np.sign(np.arange(order) - (order - 1) / 2)
    for exponent in (0, 3 * info.maxexp // 4, -3 * info.maxexp // 4):
        a = (rotations * 2.0 ** (exponent * halves)).astype(dtype)
        assert_allclose(det(a), signs, tolerance)
    assert_array_equal(det((rotations * 2.0 ** (info.maxexp - 9)).astype(dtype)), signs * np.inf)
    assert not det((rotations * info.tiny**0.75).astype(dtype)).any()
    assert not det(singular.singular(dtype, count, order)).any()
    assert not det(np.arange(order**2, dtype=dtype).reshape(order, order))
    broken = np.zeros((count, order, order), dtype)
    broken[:, -1, -1] = np.nan
    assert np.isnan(det(broken)).all()


def check_neighbours(operation, dtype, count, rows, columns):
    """Whatever one item holds, the others keep their bytes. One that is not finite gets NaN."""
    a = normal(count, rows, columns).astype(dtype)
    healthy = [np.delete(each, 1, 0) for each in arrays_in(operation(a))]
    for scale, entry in [(0, 0), (1e-36, 0), (1e36, 0), (1, np.nan)]:
        changed = a.copy()
        changed[1] *= scale
        changed[1, rows // 2, 0] = entry
        results = list(arrays_in(operation(changed)))
        for got, wanted in zip(results, healthy, strict=True):
            assert np.delete(got, 1, 0).tobytes() == wanted.tobytes()
    assert np.isnan(results[0][1]).any()
    assert results[-1].dtype.kind == "f" or results[-1][1]


def check_empty_axes(det, inv, qr, lstsq):
    for count, rows, columns in [(0, 3, 3), (9, 0, 0), (9, 3, 0), (1, 300, 0), (9, 0, 3)]:
        a = np.ones((count, rows, columns), np.float32)
        assert [each.shape for each in qr(a)] == [each.shape for each in np.linalg.qr(a)]
        if rows >= columns:
            x, status = lstsq(a, np.ones(rows, np.float32))
            assert (x.shape, status.tolist()) == ((count, columns), [0] * count)
        if rows == columns:
            assert (det(a).tolist(), inv(a)[1].tolist()) == ([1] * count, [0] * count)
    for rows in (3, 300):
        x, status = lstsq(np.ones((9, rows, 2), np.float32), np.ones((rows, 0), np.float32))
        assert (x.shape, status.tolist()) == ((9, 2, 0), [2] * 9)
