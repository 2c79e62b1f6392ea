"""Recurrent cells and detectors, beside onnxruntime."""

import numpy as np
import onnxruntime
import pytest

from pycompute.onnx import load
from support.models import model, node
from support.one_operator import cell_inputs, floats, one_node, regions


def assert_as_onnxruntime(proto, feed):
    proto.ir_version = 10
    theirs = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feed)
    for got, expected in zip(load(proto).run(None, feed), theirs, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "functions", "options"),
    [
        ("RNN", ["Relu"], {"clip": 0.7}),
        ("RNN", ["Affine"], {"activation_alpha": [0.3], "activation_beta": [0.1]}),
        ("GRU", ["Sigmoid", "Softsign"], {"clip": 0.7}),
        ("GRU", ["Sigmoid", "Elu"], {"linear_before_reset": 1, "activation_alpha": [0.5]}),
        ("LSTM", ["Sigmoid", "Tanh", "Tanh"], {"clip": 0.7}),
        ("LSTM", ["Sigmoid", "Softplus", "Tanh"], {"input_forget": 1}),
        (
            "LSTM",
            ["HardSigmoid", "ThresholdedRelu", "ScaledTanh"],
            {"activation_alpha": [0.3, 0.2, 1.5], "activation_beta": [0.4, 0.7]},
        ),
    ],
)
def test_cells(operator, functions, options, direction):
    count = 1 + (direction == "bidirectional")
    case = one_node(
        operator,
        *cell_inputs(operator, steps=6, sequences=4, directions=count),
        outputs=2 + (operator == "LSTM"),
        hidden_size=13,
        direction=direction,
        activations=functions * count,
        **{name: each * count if type(each) is list else each for name, each in options.items()},
    )
    assert_as_onnxruntime(*case)


def test_pooled_regions():
    x, boxes, owners = regions(40)
    listed = np.insert(boxes, 0, owners, 1)
    case = one_node("MaxRoiPool", x, listed, pooled_shape=(3, 2), spatial_scale=0.75)
    assert_as_onnxruntime(*case)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_detector(batch):
    """The best anchors are decoded and suppressed, and the features of those that stay pooled."""
    nodes = [
        node("features = Conv image filters", strides=[4, 4]),
        node("flat = Reshape features rows"),
        node("anchors = Transpose flat", perm=[0, 2, 1]),
        node("logits = Slice anchors four last two"),
        node("best = ReduceMax logits two", keepdims=0),
        node("unused order = TopK best count"),
        node("column = Unsqueeze order two"),
        node("chosen = GatherND anchors column", batch_dims=1),
        node("raw classes = Split chosen parts", axis=2),
        node("unit = Sigmoid raw"),
        node("boxes = Mul unit side"),
        node("turned = Transpose classes", perm=[0, 2, 1]),
        node("scores = Sigmoid turned"),
        node("kept = NonMaxSuppression boxes scores count overlap least"),
        node("pairs = Gather kept outer", axis=1),
        node("found = GatherND boxes pairs"),
        node("owners = Gather kept zero", axis=1),
        node("pooled = RoiAlign features found owners", output_height=2, sampling_ratio=2),
    ]
    numbers = {"four": [4], "last": [9], "two": [2], "count": [50], "parts": [4, 5], "zero": 0}
    limits = {"side": 16, "overlap": [0.4], "least": [0.6]}
    feed = {"image": floats(batch, 3, 64, 64)}
    weights = {name: np.float32(each) for name, each in limits.items()}
    weights |= {"filters": floats(9, 3, 4, 4) / 7, "rows": [0, 9, -1], "outer": [0, 2]}
    proto = model(nodes, feed, "kept found pooled", dynamic=True, **numbers, **weights)
    assert_as_onnxruntime(proto, feed)
