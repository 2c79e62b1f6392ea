"""What follows a product or a convolution moves into it, in pipelines that are not exact."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycompute as pc
from pycompute._rewrites.layers import flow


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def fixed(*shape, seed=0):
    return pc.constant(normal(*shape, seed=seed))


X, OTHER = normal(2, 5, 6, 20), normal(2, 5, 6, 20, seed=1)
MATRIX, FILTERS, TAPS = fixed(20, 20), fixed(20, 3, 3, 20), fixed(3, 3, 20)
BIAS, GAMMA, MEAN = (fixed(20, seed=seed) for seed in range(3))
VARIANCE = pc.constant(1 + normal(20) ** 2)
LEVELS = pc.constant(np.int8(normal(20, 20) * 20))
ROW = fixed(6, 1)

LAYERS = {
    "fully_connected": lambda x: pc.fully_connected(x, MATRIX, BIAS, alpha=0.5),
    "gemm": lambda x: pc.gemm(x, MATRIX),
    "conv2d": lambda x: pc.conv2d(x, FILTERS, padding=1),
    "deconv2d": lambda x: pc.deconv2d(x, FILTERS, BIAS, padding=1),
    "depthwise_conv2d": lambda x: pc.depthwise_conv2d(x, TAPS, BIAS, padding=1),
    "quantized_fully_connected": lambda x: pc.quantized_fully_connected(
        x, LEVELS, x_scale=0.1, x_zero_point=0, w_scale=GAMMA
    ),
}
MERGED = {
    "bias and relu": lambda y, _: np.maximum(BIAS + y, 0),
    "numbers": lambda y, _: (y * 3 - 1) / 2,
    "channels": lambda y, _: np.tanh((y - MEAN) / VARIANCE * GAMMA / 8 + BIAS),
    "residual": lambda y, other: np.clip(other + y + BIAS, -1, 2),
    "bounds": lambda y, _: np.minimum(np.maximum(np.minimum(y, 5), -1), 3),
    "batch norm": lambda y, _: pc.batch_norm(y, MEAN, VARIANCE, GAMMA, BIAS, activation="elu"),
    "operations": lambda y, other: pc.activation(pc.add(pc.multiply(y, GAMMA), other), "gelu"),
    "silu": lambda y, _: y * pc.activation(y, "sigmoid"),
    "silu from exp": lambda y, _: y / (1 + np.exp(-y)),
    "silu from a reciprocal": lambda y, _: 1 / (np.exp(-y) + 1) * y,
    "hard swish": lambda y, _: y * np.clip(y + 3, 0, 6) / 6,
    "hard sigmoid": lambda y, _: pc.multiply(
        pc.activation(y, pc.Activation("hard_sigmoid", 1 / 6)), y
    ),
}
KEPT = {
    "another reader": lambda y, _: np.maximum(y, 0) + y,
    "itself": lambda y, _: y + y,
    "another axis": lambda y, _: y + ROW,
    "from a number": lambda y, _: 1 - y,
    "a scale after a residual": lambda y, other: (y + other) * 2,
    "a bias after a clip": lambda y, _: np.maximum(y, 0) + BIAS,
    "crossed bounds": lambda y, _: np.maximum(np.minimum(y, 1), 2),
    "a bound of NaN": lambda y, _: np.maximum(y, np.nan),
    "another gate": lambda y, other: other * pc.activation(y, "sigmoid"),
    "float64": lambda y, _: y + np.float64(1),
}


def steps_for_each_run(monkeypatch, layer, ending):
    """Checks the values, and gives the primitives that work on arrays as large as the result."""
    steps, nodes = [], flow.Flow.nodes

    def noted(self, names=None):
        found = nodes(self, names)
        if names is None:
            steps[:] = [each.primitive for each in found if each.outputs[0].size == X.size]
        return found

    def function(x, other):
        return ending(LAYERS[layer](x), other)

    monkeypatch.setattr(flow.Flow, "nodes", noted)
    x = np.int8(X * 9) if layer.startswith("quantized") else X
    with np.errstate(over="ignore"):
        expected = function(x, OTHER)
    assert_allclose(pc.pipeline(function, exact=False)(x, OTHER), expected, 1e-4, 1e-4, strict=True)
    return steps


@pytest.mark.parametrize("ending", MERGED)
@pytest.mark.parametrize("layer", LAYERS)
def test_an_ending_moves_into_its_layer(monkeypatch, layer, ending):
    steps = steps_for_each_run(monkeypatch, layer, MERGED[ending])
    assert steps == [layer.replace("gemm", "fully_connected")]


@pytest.mark.parametrize("ending", KEPT)
@pytest.mark.parametrize("layer", ["gemm", "conv2d"])
def test_other_work_stays_outside(monkeypatch, layer, ending):
    assert len(steps_for_each_run(monkeypatch, layer, KEPT[ending])) > 1


def test_numbers_may_change_between_calls():
    def function(x, scale, low):
        return np.maximum((x @ MATRIX + BIAS) * scale + low, low)

    merged = pc.pipeline(function, exact=False)
    for scale, low in [(2.0, 0.0), (3.0, -1.0), (0.0, 1.0), (1e30, 0.5), (-2.0, 0.0)]:
        expected = function(X, scale, low)
        assert_allclose(merged(X, scale, low), expected, atol=1e-5 * abs(expected).max())
