"""What ONNX's own reference leaves out, beside onnxruntime."""

import numpy as np
import onnxruntime
import pytest

from pycompute.onnx import load
from support.one_operator import cell_inputs, one_node, regions


def assert_as_onnxruntime(*args, **options):
    proto, feed = one_node(*args, **options)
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
    assert_as_onnxruntime(
        operator,
        *cell_inputs(operator, steps=6, sequences=4, directions=count),
        outputs=2 + (operator == "LSTM"),
        hidden_size=13,
        direction=direction,
        activations=functions * count,
        **{name: each * count if type(each) is list else each for name, each in options.items()},
    )


def test_pooled_regions():
    x, boxes, owners = regions(40)
    listed = np.insert(boxes, 0, owners, 1)
    assert_as_onnxruntime("MaxRoiPool", x, listed, pooled_shape=(3, 2), spatial_scale=0.75)
