"""NumPy's own functions in pipelines on chunks."""

import pickle
from functools import partial

import dask
import dask.array as da
import numpy as np
import pytest

import pycompute as pc
from pycompute.dask import apply
from support.numpy_oracle import assert_same, random_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SHAPE = 12, 10, 3
CHUNKINGS = [-1, (5, -1, -1), ((1, 0, 11), (3, 6, 1), (2, 1)), (1, 4, -1)]
AXES = [(None, False), (0, True), (-1, False), (1, False), ((0, 2), True)]


def values(dtype, shape=SHAPE):
    return random_values(np.random.default_rng(0), shape, np.dtype(dtype))


def on_chunks(function, x, chunks, *others):
    lazy = apply(pc.pipeline(function), da.from_array(x, chunks), *others)
    result = np.asarray(lazy.compute(scheduler="sync"))
    assert (lazy.shape, lazy.dtype) == (result.shape, result.dtype)
    return result


def changed_on_the_way(x, row):
    y = x.astype("f4")
    y += row.astype("f8")
    y[y > 9] = 0
    z = y * 2
    np.add(x[:, :1], 1, out=z)
    return y - z


ELEMENTWISE = [
    lambda x, row: x * 2.5 - row / 3,
    lambda x, row: np.where(x > row, x // 7, -1).clip(0, 5),
    lambda x, row: x * np.float32(0.1) + np.int64(3) + True,
    lambda x, row: x[1:] - x[:-1] * row[::-1],
    lambda x, row: x[1::-1] + row,
    lambda x, row: (x**2 % 5).astype("u1") + 255,
    lambda x, row: ((-x).view("u2") >> 3) + np.broadcast_to(row.view("u2"), x.shape),
    changed_on_the_way,
]


@pytest.mark.parametrize("function", ELEMENTWISE)
def test_elementwise_steps_give_numpys_bytes(function):
    x, row = values("i2"), values("i2", SHAPE[1:])
    for chunks in CHUNKINGS:
        assert_same(on_chunks(function, x, chunks, row), function(x, row))


MOVES = [
    lambda x: x + np.roll(x, 1, 0) - np.roll(x * 2, (-3, 0, 7), (1, 0, 2)),
    lambda x: np.roll(x, 5),
    lambda x: np.roll(x[1:, ::-1], 5).reshape(6, 55),
    lambda x: np.stack([x[..., 0], x[..., 1] / 2, np.ones((12, 10))], -1).max(-1),
    lambda x: np.concatenate([x[:0], x[:, ::-1] + 1, x]).sum(0),
    lambda x: np.concatenate([x[:0], x[:0]], 1),
    lambda x: np.pad(x, [(2, 0), (1, 3), (0, 0)], constant_values=7),
    *[partial(np.pad, pad_width=2, mode=mode) for mode in ("edge", "wrap", "reflect", "symmetric")],
]


@pytest.mark.parametrize("function", MOVES)
def test_moves_cross_chunks(function):
    x = values("i2")
    for chunks in CHUNKINGS[:3]:
        assert_same(on_chunks(lambda x: function(x), x, chunks), function(x))


@pytest.mark.parametrize(
    "name", ["min", "max", "any", "all", "argmin", "argmax", "count_nonzero", "sum"]
)
def test_exact_reductions(name):
    dtypes = ["i8", "u1", "?", "i1"] if name == "sum" else ["f4", "?", "f2", "u8"]
    for axis, keepdims in AXES[:-1] if name.startswith("arg") else AXES:

        def function(x, axis=axis, keepdims=keepdims):
            return getattr(np, name)(x, axis, keepdims=keepdims)

        for k, chunks in enumerate(CHUNKINGS):
            for x in map(values, dtypes[k % 2 :: 2]):
                expected = np.asarray(function(x))
                assert_same(on_chunks(function, x, chunks), expected, zeros_have_signs=False)


def test_the_first_nan_or_tie_wins_whatever_chunk_it_is_in():
    x = np.zeros((4, 6))
    x[1, 0] = x[0, 5] = 1
    assert on_chunks(lambda x: x.argmax(), x, (2, 3)) == 5
    x[3, 0] = x[2, 4] = np.nan
    assert on_chunks(lambda x: x.argmax(), x, (2, 3)) == 16


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
def test_sums_of_floats(name):
    for (axis, keepdims), dtype in zip(AXES, ["f4", "f8", "u1", "f4", "f8"], strict=True):

        def function(x, axis=axis, keepdims=keepdims):
            return getattr(x + 100, name)(axis=axis, keepdims=keepdims)

        x = np.random.default_rng(1).uniform(1, 99, SHAPE).astype(dtype)
        for chunks in CHUNKINGS:
            ours = on_chunks(function, x, chunks)
            assert ours.dtype == function(x).dtype
            np.testing.assert_allclose(ours, function(x), 1e-6 if dtype == "f4" else 1e-13)


def test_options():
    x = np.random.default_rng(2).integers(0, 256, (600, 3), np.uint8)
    for function in (
        lambda x: x.sum(0, dtype=np.uint8),
        lambda x: x.sum(0, dtype=bool),
        lambda x: x.mean(0, dtype="f4"),
        lambda x: x.astype("f2").mean(),  # whose sum is too large for float16
        lambda x: np.var(x, axis=0, ddof=3),
    ):
        ours, expected = on_chunks(function, x, 2), function(x)
        assert ours.dtype == expected.dtype
        np.testing.assert_allclose(ours, expected, 1e-6)


def tasks_named(array, name):
    return sum(key[0].startswith(f"{name}-") for key in array.dask)


def standardise(x, axis):
    return (x - x.mean(axis, keepdims=True)) / (x.std(axis, keepdims=True) + 1e-6)


def test_a_chunk_has_one_task_unless_a_reduction_crosses_chunks():
    x = np.random.default_rng(3).random((40, 30))
    along_rows = apply(pc.pipeline(standardise), da.from_array(x, (10, -1)), 1)
    assert tasks_named(along_rows, "standardise") == 4
    assert tasks_named(along_rows, "mean") == 0
    across = apply(pc.pipeline(standardise), da.from_array(x, (10, 15)), 0)
    assert across.chunks == ((10,) * 4, (15,) * 2)
    assert tasks_named(across, "mean") == tasks_named(across, "std") == 8
    for axis, lazy in (1, along_rows), (0, across):
        copied = pickle.loads(pickle.dumps(lazy))
        np.testing.assert_allclose(copied.compute(), standardise(x, axis), atol=1e-13)


def test_results_that_differ_only_in_a_number_or_an_axis_are_told_apart():
    x = values("u1", (6, 6))
    functions = [lambda x, n=n: x * n for n in (1, 1.0, np.int16(1), np.float32(1), True)]
    functions += [lambda x: x.max(0), lambda x: x.max(1), lambda x: x.sum(0)]
    lazy = [apply(pc.pipeline(each), da.from_array(x, 3)) for each in functions]
    for function, ours in zip(functions, dask.compute(*lazy), strict=True):
        assert_same(ours, function(x))


def test_reductions_of_two_results_of_one_task():
    def function(x):
        return (x > 2).sum(-1, keepdims=True) * 10 + (x < 50).sum(-1, keepdims=True)

    x = values("u1")
    assert_same(on_chunks(function, x, (5, 4, 2)), function(x))


def test_arithmetic_and_reductions_around_a_stencil():
    def function(x):
        return (pc.gaussian_blur(x // 2) * np.int32(3)).sum(0)

    x = values("u1", (20, 30))
    for chunks in (7, 9), (-1, 9):
        assert_same(on_chunks(function, x, chunks), function(x))


def _write(x):
    x += 1
    return x


@pytest.mark.parametrize("function", [np.sort, np.argsort, _write])
def test_what_has_no_kernel_is_refused(function):
    with pytest.raises(TypeError):
        on_chunks(lambda x: function(x), values("f4"), 5)


def test_a_scan_gets_its_whole_axis():
    x = values("f4")
    for axis in 0, 1:
        assert_same(on_chunks(lambda x, axis=axis: x.cumsum(axis), x, 5), x.cumsum(axis))


def test_integers_as_indices():
    table, indices = values("f4", (7, 4)), np.random.default_rng(4).integers(-4, 4, SHAPE, "i2")
    for function in lambda i, t: t[i] * 2, lambda i, t: np.take(t, i, 1, mode="clip"):
        for chunks in CHUNKINGS[1:3]:
            for given in table, da.from_array(table, 3):
                assert_same(on_chunks(function, indices, chunks, given), function(indices, table))
    with pytest.raises(IndexError, match="size 7"):
        on_chunks(lambda i, t: t[i * 2], indices, 5, table)
