"""Products with weights that are stored in panels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import as_tensor
from pycompute._ops.nn.activations import fused_attributes
from pycompute._ops.nn.panels import from_panels, in_panels, shared_layer


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@Operation
def layer(x, values, bias, residual, *, activation=None, out=None):
    x, values, bias, residual = (as_tensor("x", each) for each in (x, values, bias, residual))
    attributes = fused_attributes(activation)
    return shared_layer(x, values, len(bias), bias, residual, alpha=1, **attributes)


@pytest.mark.parametrize("shape", [(1, 1), (16, 0), (0, 3), (37, 41), (130, 19)])
def test_any_strides_give_the_same_panels(isa, shape):
    weights = normal(*shape)
    padded = np.pad(weights, [(0, -shape[0] % 16), (0, 0)])
    expected = padded.reshape(len(padded) // 16, 16, shape[1]).transpose(0, 2, 1)
    spread = np.repeat(weights[::-1], 2, axis=1)[::-1, ::2]
    unaligned = np.frombuffer(b" " + weights.tobytes(), np.float32, offset=1).reshape(shape)
    for each in (weights, np.asfortranarray(weights), spread, unaligned, weights.astype(">f4")):
        values, _ = panels = in_panels(each)
        assert_array_equal(values, expected, strict=True)
        assert_array_equal(from_panels(panels), weights, strict=True)


@pytest.mark.parametrize("activation", ["relu6", "silu"])
@pytest.mark.parametrize(("terms", "outputs"), [(0, 5), (7, 155), (390, 188), (1030, 43)])
def test_a_row_has_the_same_bytes_among_any_others(isa, terms, outputs, activation):
    x, residual = normal(133, terms) / 8, normal(133, outputs)
    weights, bias = normal(outputs, terms), normal(outputs)
    values = in_panels(weights).values
    whole = layer(x, values, bias, residual, activation=activation)
    sums = x.astype(float) @ weights.T + bias + residual
    assert_allclose(whole, pc.activation(np.float32(sums), activation), atol=5e-5)
    for rows in (0, 1, 2, 3, 4, 5, 6, 7, 9):
        some = layer(x[:rows], values, bias, residual[:rows], activation=activation)
        assert_array_equal(some, whole[:rows])


def test_an_ending_sees_each_result_once():
    x, residual = normal(3, 1300, 5), normal(3, 1300, 140)
    arrays = x, in_panels(normal(140, 5)).values, normal(140), residual
    ended = pc.pipeline(lambda *given: layer(*given, activation="abs") * 2 + 1)
    assert_array_equal(ended(*arrays), layer(*arrays, activation="abs") * 2 + 1)
