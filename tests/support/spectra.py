"""Hard matrices for `eigh` and `svd`, and LAPACK's measures of a decomposition's error."""

import numpy as np
import scipy.linalg

from support.arrays import assert_identical


def turned(a):
    return a.swapaxes(-1, -2)


def hard_matrices(dtype, rows, columns, *, symmetric, count=3):
    """A batch of each kind, by name."""
    rng, order, limits = np.random.default_rng([rows, columns]), min(rows, columns), np.finfo(dtype)

    def noise():
        a = rng.uniform(-1, 1, (count, rows, columns))
        return (a + turned(a)) / 2 if symmetric else a

    def with_values(values):
        left = np.linalg.qr(rng.standard_normal((count, rows, order)))[0]
        right = left if symmetric else np.linalg.qr(rng.standard_normal((count, columns, order)))[0]
        return left * values @ turned(right)

    def banded(main, side):
        a = np.eye(rows, columns) * np.resize(main, columns) + side * np.eye(rows, columns, 1)
        return (a + turned(np.triu(a, 1)) if symmetric else a)[None]

    steps = np.arange(order)
    grades = np.outer(*(np.geomspace(1, limits.eps**2, length) for length in (rows, columns)))
    kinds = {
        "random": noise(),
        "sparse": noise() * (noise() > 0.5),
        "zero": np.zeros((1, rows, columns)),
        "ones": np.ones((1, rows, columns)),
        "identity": banded(1, 0),
        "shift": banded(0, 1),
        "zeros on the diagonal": banded([1, 0, 2], 1),
        "nearly the identity": banded(1, 2 * limits.eps),
        "Wilkinson's": banded(abs(steps - order // 2), 1),
        "equal values": with_values(1),
        "repeated values": with_values(steps % 3 - 1),
        "clustered values": with_values(1 + steps * limits.eps),
        "falling values": with_values(np.geomspace(1, limits.eps, order)),
        "rank one": with_values(steps == 0),
        "half the rank": with_values(steps % 2 * (steps + 1)),
        "graded down": noise() * grades,
        "graded up": noise() * grades[::-1, ::-1],
        "near overflow": noise() * (limits.max / 2 / max(rows, columns)),
        "near underflow": noise() * limits.tiny / limits.eps,
        "subnormal": noise() * limits.tiny / 64,
    }
    return {name: a.astype(dtype) for name, a in kinds.items()}


def _norms(a):
    return np.sqrt((a * a).sum(axis=(-2, -1)))


def errors(a, u, values, vh):
    """The worst residual and loss of orthogonality, in units of ε."""
    limits, order = np.finfo(a.dtype), values.shape[-1]
    largest = np.maximum(abs(a).max(axis=(-2, -1), keepdims=True), limits.tiny)
    a, values = (each.astype(np.float64) / largest for each in (a, values[..., None, :]))
    u, vh = u.astype(np.float64), vh.astype(np.float64)
    residual = _norms(u * values @ vh - a) / np.maximum(_norms(a), 1)
    skew = [_norms(each @ turned(each) - np.eye(order)) for each in (turned(u), vh)]
    return np.array([residual.max(), np.max(skew) / order**0.5]) / limits.eps


def _as_svd(values, vectors):
    return vectors, values, turned(vectors)


def both_errors(operation, dtype, rows, columns, *, symmetric, count=3):
    """For each kind: its name, our errors and LAPACK's. It also checks the status and the order."""
    kinds = hard_matrices(dtype, rows, columns, symmetric=symmetric, count=count)
    *results, status = operation(np.concatenate(list(kinds.values())))
    assert not status.any()
    ours = _as_svd(*results) if symmetric else results
    steps = np.diff(ours[1]) if symmetric else -np.diff(ours[1], append=0)
    assert (steps >= 0).all()
    start = 0
    for name, a in kinds.items():
        theirs = [
            _as_svd(*scipy.linalg.eigh(each, driver="evd" if rows > 1 else "ev"))
            if symmetric
            else scipy.linalg.svd(each, full_matrices=False)
            for each in a
        ]
        part = [each[start : start + len(a)] for each in ours]
        yield name, errors(a, *part), errors(a, *map(np.array, zip(*theirs, strict=True)))
        start += len(a)


def check_against_lapack(operation, dtype, rows, columns, *, symmetric):
    for name, ours, theirs in both_errors(operation, dtype, rows, columns, symmetric=symmetric):
        assert (ours <= 3 * theirs + 3).all(), (name, ours, theirs)


def check_neighbours(operation, dtype, rows, columns, *, symmetric):
    """Neither failures nor matrices that need more sweeps change a byte of the others."""
    kinds = hard_matrices(dtype, rows, columns, symmetric=symmetric, count=1)
    a = np.concatenate([*kinds.values(), -kinds["zero"], -kinds["identity"], -kinds["sparse"]])
    among_equals = [each[::8] for each in operation(a.repeat(8, axis=0))]
    mixed = a.repeat(2, axis=0)
    mixed[1::6, -1, 0], mixed[3::6, 0, 0] = np.nan, -np.inf
    mixed[5::6] = np.finfo(dtype).max  # whose largest value overflows
    *results, status = operation(mixed)
    assert (status[1::2] == 1).all()
    assert all(np.isnan(each[1::2]).all() for each in results)
    for found, expected in zip([*results, status], among_equals, strict=True):
        assert found[::2].tobytes() == expected.tobytes()


def check_empty(eigh, svd):
    for shape in [(0, 3, 3), (2, 0, 0)]:
        a = np.ones(shape, np.float32)
        expected = a[..., :1].reshape(shape[:2]), a, np.zeros(shape[0], np.int32)
        assert_identical(tuple(eigh(a)), expected)
    for shape in [(0, 4, 3), (2, 0, 0), (2, 3, 0), (2, 0, 3)]:
        (count, rows, columns), k = shape, min(shape[1:])
        *results, status = svd(np.ones(shape, np.float32))
        assert [each.shape for each in results] == [
            (count, rows, k),
            (count, k),
            (count, k, columns),
        ]
        assert status.tolist() == [0] * count
