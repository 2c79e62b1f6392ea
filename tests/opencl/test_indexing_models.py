"""Operators that index, pool regions and recur give on a device what they do on the CPU."""

import numpy as np
import pytest

pytest.importorskip("onnx")

from pycompute.onnx import load
from support.device import on_device, sample
from support.one_operator import cell_inputs, floats, integers, one_node, regions, values


def cell(operator, count=None, **options):
    inputs = cell_inputs(operator, steps=6, sequences=4, directions=2)[:count]
    return one_node(operator, *inputs, outputs=2, direction="bidirectional", **options)


def scatter(dtype, reduction):
    places = integers(-9, 9, 150, 1)
    return one_node(
        "ScatterND", values(dtype, 9, 5), places, values(dtype, 150, 5), reduction=reduction
    )


def best(dtype, count, largest):
    return one_node("TopK", values(dtype, 3, 300), [count], largest=largest, outputs=2, stored=(1,))


IMAGES, BOXES, OWNERS = regions(9)
EXACT = [
    best("f4", 70, 1),
    one_node("CumSum", values("f4", 3, 21, 5), 1, stored=(1,)),
    scatter("f4", "add"),
    best("i8", 3, 0),
    best("f4", 300, 0),
    one_node("CumProd", values("i8", 3, 21), 1, exclusive=1, reverse=1, stored=(1,), opset=26),
    scatter("u1", "none"),
    scatter("i4", "min"),
    one_node("GatherND", floats(3, 4, 5), integers(-4, 4, 3, 6, 2), batch_dims=1),
    one_node("MaxRoiPool", IMAGES, np.insert(BOXES, 0, OWNERS, 1), pooled_shape=(2, 4)),
]
CLOSE = [
    cell("LSTM", clip=0.9),
    one_node("RoiAlign", IMAGES, BOXES, OWNERS, output_height=2, output_width=3),
    one_node("RoiAlign", IMAGES, BOXES, OWNERS, mode="max", sampling_ratio=2),
    cell("LSTM", 3, input_forget=1),
    cell("GRU"),
    cell("GRU", linear_before_reset=1),
    cell("RNN", activations=["ThresholdedRelu", "Softsign"], activation_alpha=[0.1]),
    one_node("DFT", floats(2, 600, 2)),
]


def on_both(proto, feed):
    loaded = load(proto)
    got = on_device(loaded)(**feed)
    return zip(got if type(got) is tuple else [got], loaded.run(None, feed), strict=True)


@pytest.mark.parametrize("case", sample(EXACT, quick=EXACT[:3]))
def test_the_same_values(case):
    for got, expected in on_both(*case):
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("case", sample(CLOSE))
def test_nearly_the_same_values(case):
    for got, expected in on_both(*case):
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("call", sample([("ScatterND", floats(2)), ("GatherND",)], paths=[]))
def test_an_index_is_checked_against_its_own_axis(call):
    with pytest.raises(IndexError, match="size 3"):
        on_both(*one_node(call[0], floats(5, 3), [[1, 0], [1, 3]], *call[1:]))
