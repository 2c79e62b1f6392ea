"""Moves, products and masked reductions, on values that are still to be computed."""

import numpy as np
import pytest

import pycompute as pc
from support.numpy_oracle import assert_same, through_kernel

# Small whole numbers, so that every order of summation is exact.
X = np.random.default_rng(0).integers(-4, 5, (130, 140)).astype(np.float32)
TABLE = np.random.default_rng(1).random((256, 3))
WIDTHS = ((2, 0), (1, 3))

FUNCTIONS = [
    lambda x: np.concatenate([x, x[:2].astype("i4")]),
    lambda x: np.concatenate((x, x[:, ::2]), axis=-1),
    lambda x: np.stack([x, -x], axis=1),
    lambda x: np.roll(x, 3),
    lambda x: np.roll(x, -141, axis=1),
    lambda x: np.roll(x, 0, axis=0),
    lambda x: np.roll(x, (1, 2), (0, 1)),
    lambda x: np.pad(x, 2, constant_values=7),
    lambda x: np.pad(x, WIDTHS, "edge"),
    lambda x: np.pad(x, WIDTHS, "wrap"),
    lambda x: np.pad(x, WIDTHS, "reflect"),
    lambda x: np.pad(x, (1, 2), mode="symmetric"),
    lambda x: np.ones_like(x, dtype="u2"),
    lambda x: np.full_like(x, 2.5) + np.zeros_like(x, bool),
    lambda x: x[:, :130] @ x,
    lambda x: x @ x[0],
    lambda x: x @ np.ones(x.shape[1]),
    lambda x: np.matmul(x[:, 0], x.astype("f8")),
    lambda x: x.reshape(2, 65, 140).dot(x[0]),
    lambda x: np.outer(x[0], x[:, 1]),
    lambda x: x.sum(1, where=x > 0),
    lambda x: np.mean(x, axis=0, where=x != 1, keepdims=True),
    lambda x: x.all(axis=1, where=x[0] > 3),
    lambda x: x.min(1, initial=3, where=x > 2),
    lambda x: np.max(x.astype("i1"), 0, None, True, 2.5),
    lambda x: x.astype("u1").sum(0, "i2", None, True, 7, x > 0),
    lambda x: np.mean(x.astype("i2"), 1, where=x > 0),
    lambda x: x.astype("f2").mean(0, None, where=x > 0),
    lambda x: np.add.reduce(x, keepdims=True),
    lambda x: np.minimum.reduce(x, axis=1) + np.maximum.reduce(x, 1, initial=9),
    lambda x: np.logical_and.reduce(x) | np.logical_or.reduce(x > 3),
    lambda x: np.linalg.norm(x, axis=1),
    lambda x: np.linalg.norm(x.astype("i1"), "fro", keepdims=True),
    lambda x: np.linalg.norm(x, 1, 0) + np.linalg.norm(x, np.inf, 0),
    lambda x: x.astype("i8").astype("u8") * 0x9E3779B97F4A7C15 ^ (2**64 - 1),
    lambda x: np.where(x > 0, x.astype("i8") + (2**62 + 1), -(2**63)),
    lambda x: x * (2**70 + 1),
    lambda x: np.concatenate([x, x.T[:2].T], axis=None, dtype="f2"),
    lambda x: np.hstack([x, x[:, :2]]) + np.hstack([x[0], x[1, :2]]),
    lambda x: np.vstack([x, x[0]]),
    lambda x: np.column_stack([x[:, 0], x]),
    lambda x: np.dstack([x, x[..., None]]) + np.dstack([x[0], x[1]]),
    lambda x: np.flipud(x) - np.fliplr(x),
    lambda x: x[:, 1:].flatten(),
    lambda x: np.diff(x, 2, 0) * np.diff(x > 0, axis=0)[1:],
    lambda x: np.outer(x[:2], x[0]),
    lambda x: np.round(x / 7, 3) + (x * 77).round(-1),
    lambda x: np.clip(x, a_min=-1, a_max=None).astype("f8", "C", "safe").copy("C"),
    lambda x: (x.astype("i1") < 300) & (x.astype("i1").astype("u1") != -1),
    lambda x: np.round(x / 3).clip(max=1),
    lambda x: (x / 7).cumsum(0) + np.cumsum(x / 3, axis=-1),
    lambda x: np.cumsum(x > 0) + x.astype("i1").cumsum(None, "i4"),
    lambda x: (x / 99 + 1).cumprod(1, "f8"),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_it_has_a_kernel(function):
    def pending(x):
        return function(x + 0)

    assert_same(through_kernel(pending, X), pending(X), zeros_have_signs=False)
    assert_same(pc.pipeline(pending)(X), pending(X), zeros_have_signs=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.pad(x[:2], 200, "reflect"),
        lambda x: np.pad(x, 1, "mean"),
        lambda x: np.linalg.norm(x, 1),
        lambda x: np.multiply.reduce(x[:, :9] > -4),
        lambda x: np.take(TABLE[:9, 0], (x + 4).astype("u1")),
        lambda x: x.astype(int)[:, :130] @ x.astype(int),
        lambda x: x[0] @ x[1],
        lambda x: np.zeros_like(x, shape=3),
        lambda x: np.dot(x, 2),
        lambda x: x.astype("f2").cumsum(0),
    ],
)
def test_numpy_takes_the_other_forms(function):
    assert_same(pc.pipeline(lambda x: function(x + 0))(X), function(X))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.concatenate([x, x[:, 1:]]),
        lambda x: np.stack([x, x], axis=3),
        lambda x: np.roll(x, 1, 2),
        lambda x: x.cumsum(2),
        lambda x: np.pad(x, -1),
        lambda x: x @ x,
        lambda x: x.astype(int, casting="safe"),
        lambda x: np.concatenate([x, x], dtype=int),
        lambda x: x.sum(where=x),
        lambda x: x.max(where=x > 0),
        lambda x: x.sum(0, None, dtype=float),
        lambda x: x.mean(initial=1),
        lambda x: np.linalg.norm(x[None], 2),
        lambda x: np.take(TABLE[:3, 0], (x + 4).astype("u1")),
    ],
)
def test_mistakes_raise_what_numpy_does(function):
    with pytest.raises((ValueError, TypeError, IndexError)) as theirs:
        function(X)
    with pytest.raises(theirs.type):
        pc.pipeline(lambda x: function(x + 0))(X)


def test_a_table_with_an_entry_for_each_index():
    def coloured(x, table):
        indices = (x + 4).astype("u1")
        return table[indices] + np.take(table[:, 0], indices)[..., None]

    assert_same(through_kernel(coloured, X, TABLE), coloured(X, TABLE))
    assert_same(pc.pipeline(coloured)(X, TABLE), coloured(X, TABLE))


def test_float64_is_rounded_to_float16_once():
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype("f8")
    halves[-1] = 2**16
    ties = (halves[1:] + halves[:-1]) / 2
    sizes = [halves, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [1e300, np.inf, np.nan]]
    x = np.concatenate(sizes) * [[1], [-1]]
    with np.errstate(over="ignore"):
        assert_same(through_kernel(lambda x: x.astype("f2"), x), x.astype("f2"))


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_borders_of_any_width(mode):
    options = {"constant_values": ((1, 2), (3, 4), (5.5, 6))} if mode == "constant" else {}
    x = np.arange(15, dtype=np.int16).reshape(3, 1, 5)
    for widths in 0, 1, (0, 3), ((7, 2), (2, 1), (4, 13)), ((6, 6), (0, 0), (10, 5)):

        def function(x, widths=widths):
            return np.pad(x, widths, mode, **options)

        assert_same(through_kernel(function, x), function(x))
    assert_same(pc.pipeline(lambda x: np.pad(x, 140, mode))(X), np.pad(X, 140, mode))
