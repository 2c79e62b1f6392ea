"""Gathers, scatters, scans, and choosing elements by their values."""

import numpy as np
import pytest

from support.numpy_oracle import assert_same
from support.one_operator import check, floats, integers, run, values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@pytest.mark.parametrize("stored", [(), (0,), (1,)])
def test_gathers(stored):
    x = floats(3, 4, 5)
    for axis, shape in enumerate([(7, 4, 5), (2, 9, 3), (3, 1, 2)]):
        indices = integers(-x.shape[axis], x.shape[axis], *shape)
        (got,) = run("GatherElements", x, indices, axis=axis - 3, stored=stored)
        grid = list(np.indices(shape))
        grid[axis] = indices
        assert_same(got, x[tuple(grid)])
    for batch, shape in (0, (6, 2, 2)), (1, (3, 6, 2)), (2, (3, 4, 1)), (0, (3,)):
        check("GatherND", x, integers(-3, 3, *shape), batch_dims=batch, stored=stored)


@pytest.mark.parametrize("stored", [(), (1,)])
@pytest.mark.parametrize("bad", [3, -4, 2**32, -(2**63)])
def test_an_index_is_checked_against_its_own_axis(bad, stored):
    x, pairs = floats(5, 3), np.array([[1, 0], [1, bad]])
    for operator, *others in ("GatherND",), ("ScatterND", floats(2)):
        with pytest.raises(IndexError, match="size 3"):
            run(operator, x, pairs, *others, stored=stored)
    for operator, *others in ("GatherElements",), ("ScatterElements", floats(2, 2)):
        with pytest.raises(IndexError, match="size 3"):
            run(operator, x, pairs, *others, axis=1, stored=stored)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u8", "i1", "u4", "?"])
def test_repeated_indices_are_taken_in_order(dtype):
    x, places, updates = values(dtype, 9, 19), integers(-9, 9, 40), values(dtype, 40, 19)
    for reduction, ufunc in UFUNCS.items():
        expected = x.copy()
        ufunc.at(expected, places, updates)
        (got,) = run("ScatterND", x, places[:, None], updates, reduction=reduction)
        assert_same(got, expected, zeros_have_signs=reduction in ("add", "mul"))
    expected = x.copy()
    for place, update in zip(places, updates, strict=True):
        expected[place] = update
    assert_same(*run("ScatterND", x, places[:, None], updates), expected)


def test_a_scatter_that_threads_share():
    x, places, updates = floats(700, 300), integers(0, 700, 900), floats(900, 300)
    expected = x.copy()
    np.add.at(expected, places, updates)
    assert_same(*run("ScatterND", x, places[:, None], updates, reduction="add"), expected)


@pytest.mark.parametrize("dtype", ["i8", "u8", "i1"])
def test_the_mean_of_integers_does_not_overflow(dtype):
    info = np.iinfo(dtype)
    x = np.array([info.max, info.min, 5], dtype)
    updates = np.array([info.max - 1, info.max, info.min + 1], dtype)
    (got,) = run("ScatterElements", x, [0, 0, 1], updates, reduction="mean", opset=29)
    assert got.tolist() == [info.max - 1, info.min, 5]


def test_empty_arrays():
    x, none = floats(4, 3), np.empty((0, 2), "i8")
    assert_same(*run("ScatterND", x, none, floats(0)), x)
    assert run("GatherND", x, none)[0].shape == (0,)
    assert run("GatherElements", x[:0], none, axis=1)[0].shape == (0, 2)
    assert run("CumSum", x[:0], 0)[0].shape == (0, 3)
    assert run("TopK", x, [0], outputs=2)[1].shape == (4, 0)
    assert run("NonZero", np.zeros((200, 100), "f4"))[0].shape == (2, 0)
    with pytest.raises(IndexError):
        run("ScatterND", x[:0], [[0]], x[:1])


def test_caches_and_sequences():
    cache, update = floats(2, 3, 6, 4), floats(2, 3, 2, 4)
    check("TensorScatter", cache, update, [4, 1], opset=24)
    check("TensorScatter", cache, update, [5, 19], mode="circular", opset=24)
    check("ReverseSequence", cache, [2, 0, 1])
    check("ReverseSequence", cache, [3, 2], batch_axis=0, time_axis=1)
    for bad in 5, -1, 2**63 - 1:
        with pytest.raises(IndexError):
            run("TensorScatter", cache, update, [0, bad], opset=24)
        with pytest.raises(IndexError):
            run("ReverseSequence", cache, [1, bad, 1])


@pytest.mark.parametrize(
    "call",
    [
        ("GatherElements", floats(2, 3), integers(0, 2, 2, 4)),
        ("GatherElements", floats(2, 3), [0]),
        ("GatherND", floats(2, 3), [[0, 0, 0]]),
        ("GatherND", floats(2, 3), floats(1, 1)),
        ("ScatterND", floats(2, 3), [[0]], floats(1, 2)),
        ("ScatterND", floats(2, 3), [[0]], integers(0, 2, 1, 3)),
        ("TopK", floats(2, 3), [4]),
        ("CumSum", floats(2, 3), 2),
        ("OneHot", [1], 2**40, [0, 1]),
    ],
)
def test_inputs_that_do_not_fit_are_refused(call):
    with pytest.raises((ValueError, IndexError), match=call[0]):
        run(*call)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
def test_scans_give_numpys_bytes(dtype):
    x = values(dtype, 5, 27, 3)
    for axis, exclusive, reverse in (0, 0, 0), (0, 1, 1), (1, 0, 1), (2, 1, 0):
        lines = x.swapaxes(0, axis)[:: 1 - 2 * reverse]
        for operator, ufunc in ("CumSum", np.add), ("CumProd", np.multiply):
            expected = ufunc.accumulate(lines, dtype=dtype)
            if exclusive:
                expected = np.insert(expected[:-1], 0, ufunc.identity, 0)
            (got,) = run(operator, x, axis, exclusive=exclusive, reverse=reverse, opset=26)
            assert_same(got, expected[:: 1 - 2 * reverse].swapaxes(0, axis))


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8", "i2"])
def test_top_k_is_a_stable_sort(dtype, largest):
    x = values(dtype, 3, 700)
    x[1] = np.sort(x[1])
    x[2] = np.arange(700) % 3
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, kind="stable")
    for count in 1, 7, 90, 700:
        best, indices = run("TopK", x.T, [count], axis=0, largest=largest, outputs=2)
        assert_same(indices.T, order[:, :count])
        assert_same(best.T, np.take_along_axis(x, order[:, :count], 1))


def test_choosing_from_large_arrays():
    x = np.maximum(floats(7, 900, 3), 0.0).round()
    check("NonZero", x)
    check("NonZero", x.ravel() > 1)
    check("Compress", x, floats(800) > 0, axis=1)
    check("Unique", x[:, :40], axis=1, sorted=0, outputs=4)
    check("OneHot", integers(-9, 9, 4, 5), 6, floats(2), axis=1)
