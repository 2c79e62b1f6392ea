"""The kernels that only models reach, on every instruction set and beside guard pages.

They are no operations, so they have no contract case. These tests do without the `onnx` package.
"""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pycompute._graph.operation import Operation
from pycompute._ops.expressions.indexing import compress, locate_true, mask_starts, take
from pycompute._ops.indexing.combining import Combination, scan, scatter_entries
from pycompute._ops.indexing.ranking import top_k
from pycompute._ops.nn.detection import pool_regions, suppress_boxes
from pycompute._ops.nn.functions import activation_attributes
from pycompute._ops.nn.panels import in_panels, shared_layer
from pycompute._ops.nn.recurrent import CellFunction, recurrent
from support.arrays import assert_identical, beside_guard_page, map_arrays, scribbled
from support.boxes import greedy
from support.numpy_oracle import random_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
LENGTHS = 1, 7, 16, 37, 131
UFUNCS = [np.add, np.multiply, np.maximum, np.minimum]  # in the order of `Combination`


def values(dtype, *shape):
    return random_values(np.random.default_rng(shape), shape, np.dtype(dtype))


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def integers(high, *shape):
    return np.random.default_rng(shape).integers(0, high, shape)


def guarded(definition, *arrays):
    """Its result, which must be the same with each array against a guard page at either end."""
    operation = Operation(lambda *tensors, out=None: definition(*tensors))
    result = operation(*arrays)
    for at_end in False, True:
        placed = partial(beside_guard_page, at_end=at_end)
        out = map_arrays(placed, map_arrays(scribbled, result))
        assert_identical(operation(*map(placed, arrays), out=out), result)
    return result


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
def test_scans(isa, dtype):
    for length in LENGTHS:
        x, function = values(dtype, 5, length), Combination(length % 2)
        for axis in 0, 1:
            expected = UFUNCS[function].accumulate(x, axis, dtype)
            assert_identical(guarded(partial(scan, axis=axis, function=function), x), expected)
            backwards = partial(scan, axis=axis, function=function, reverse=True)
            assert_identical(guarded(backwards, np.flip(x, axis)), np.flip(expected, axis))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
def test_scatters(isa, dtype):
    places = np.array([4, 0, 2, 4, 0])
    for length in LENGTHS:
        table, updates = values(dtype, 5, length), values(dtype, 6, length)[1:]
        for function in Combination:
            expected = table.copy()
            for place, update in zip(places, updates, strict=True):
                replaces = function == Combination.REPLACE
                expected[place] = update if replaces else UFUNCS[function](expected[place], update)
            scatter = partial(scatter_entries, function=function)
            assert_identical(guarded(scatter, table, places, updates), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8"])
def test_top_k(isa, dtype):
    for length, count in (1, 1), (7, 3), (37, 37), (131, 1), (700, 9):
        x = values(dtype, 2, length)
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
        for largest in False, True:
            order = np.argsort(-ranks if largest else ranks, kind="stable")[:, :count]
            got = guarded(partial(top_k, count=count, largest=largest), x)
            assert_identical(got, (np.take_along_axis(x, order, 1), order))


@pytest.mark.parametrize("dtype", ["u1", "f4", "i8"])
def test_gathers_and_masks(isa, dtype):
    for length in *LENGTHS, 700:
        x, places, mask = values(dtype, length), integers(length, 37), floats(length) < 0.5
        mask[-1] = True
        count, starts = int(mask.sum()), guarded(mask_starts, mask)
        assert_identical(guarded(partial(take, axis=0, mode="checked"), x, places), x[places])
        assert_identical(guarded(partial(compress, count=count), x, mask, starts), x[mask])
        found = guarded(partial(locate_true, count=count), mask, starts)
        assert_identical(found, np.stack(mask.nonzero()))


def test_suppression(isa):
    for count in LENGTHS:
        boxes, scores = floats(1, count, 4), floats(1, 1, count).round(1)
        options = {"most_overlap": 0.25, "least_score": -1.0, "centred": False}
        kept = guarded(partial(suppress_boxes, most=count, **options), boxes, scores)
        expected = greedy(boxes[0], scores[0, 0], count, 0.25, -1)
        assert kept.ravel().tolist() == expected + [-1] * (count - len(expected))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_regions(isa, dtype):
    """The boxes reach the first pixel and the last. Aligned samples fall on pixels' centres."""
    owners = np.array([0, 1])
    for channels in LENGTHS[:4]:
        images = floats(2, 4, 6, channels).astype(dtype)
        bins = images.reshape(2, 2, 2, 3, 2, channels)
        boxes = np.array([[0, 0, 5, 3]] * 2, dtype)
        pooled = partial(pool_regions, bins=(2, 3), scale=1.0)
        got = guarded(partial(pooled, aligns=False), images, boxes, owners)
        assert_identical(got, bins.max((2, 4)))
        boxes[:, 2:] += 1
        for takes_maximum, fold in (False, np.mean), (True, np.max):
            options = {"shift": 0.5, "samples": 2, "takes_maximum": takes_maximum}
            got = guarded(partial(pooled, aligns=True, **options), images + 9, boxes, owners)
            assert_allclose(got, fold(bins + 9, (2, 4)), rtol=1e-6)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def plain_step(sums, weights, hidden):
    return [np.tanh(sums[0] + hidden @ weights[0].T)]


def gru_step(sums, weights, hidden):
    update, reset = (sigmoid(sums[at] + hidden @ weights[at].T) for at in (0, 1))
    return [update * hidden + (1 - update) * np.tanh(sums[2] + (reset * hidden) @ weights[2].T)]


def lstm_step(sums, weights, hidden, memory):
    taken, shown, kept, new = (s + hidden @ w.T for s, w in zip(sums, weights, strict=True))
    memory = sigmoid(kept) * memory + sigmoid(taken) * np.tanh(new)
    return [sigmoid(shown) * np.tanh(memory), memory]


@pytest.mark.parametrize(
    ("step", "gates", "names"),
    [(plain_step, 1, "tanh"), (gru_step, 3, "sigmoid tanh"), (lstm_step, 4, "sigmoid tanh tanh")],
)
def test_recurrent_cells(isa, step, gates, names):
    chosen = [activation_attributes("activation", name) for name in names.split()]
    functions = [CellFunction(each["activation"], *each["activation_ab"]) for each in chosen]

    def cell(*inputs):
        return recurrent(inputs, [functions], reverse=False, clip=np.inf)

    for sequences, width in (1, 1), (1, 37), (3, 16), (13, 21):
        sums = floats(3, sequences, 1, gates * width)
        weights = floats(1, gates * width, width) / width**0.5
        first = floats(1, sequences, 1 + (gates == 4), width)
        outputs, last = guarded(cell, sums, weights, first, np.full(sequences, 3))
        states = first[0].swapaxes(0, 1).astype(float)
        for own, output in zip(sums[:, :, 0], outputs[:, :, 0], strict=True):
            states = step(np.split(own, gates, 1), np.split(weights[0], gates), *states)
            assert_allclose(output, states[0], atol=1e-5)
        assert_allclose(last[0], np.stack(states, 1), atol=1e-5)


def test_products_in_panels(isa):
    def layer(x, panels, bias, residual):
        plain = activation_attributes("activation", None)
        return shared_layer(x, panels, len(bias), bias, residual, alpha=1, **plain)

    for rows, terms, outputs in (1, 1, 1), (1, 37, 131), (7, 5, 21), (15, 19, 48):
        x, weights = floats(rows, terms), floats(outputs, terms)
        bias, residual = floats(outputs), floats(rows, outputs)
        got = guarded(layer, x, in_panels(weights).values, bias, residual)
        assert_allclose(got, x.astype(float) @ weights.T + bias + residual, atol=1e-5)
