"""Convolutions in a GPU's tiles, which the contract does not reach on a CPU device."""

import numpy as np
import pytest

import pycompute as pc
from support.device import on_device, sample, to_device, to_host


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("operation", "shapes", "options"),
    sample(
        [
            (
                pc.conv2d,
                [(2, 9, 11, 24), (72, 3, 2, 12), (72,), (2, 9, 6, 72)],
                {"padding": 1, "stride": (1, 2), "groups": 2, "activation": "relu"},
            ),
            (pc.conv2d, [(2, 9, 11, 8), (7, 3, 3, 8), (7,)], {"dilation": 2}),
            (pc.conv2d, [(1, 5, 7, 184), (14, 3, 3, 92), (14,)], {"padding": 1, "groups": 2}),
            (pc.conv2d, [(2, 9, 11, 3), (8, 7, 7, 3)], {"stride": 2, "padding": 3}),
            (pc.deconv2d, [(2, 5, 6, 8), (12, 4, 3, 8), (12,)], {"stride": 2, "padding": 1}),
            (pc.locally_connected, [(3, 5, 6, 8), (3, 4, 12, 3, 3, 8), (3, 4, 12)], {}),
        ]
    ),
)
def test_a_gpus_tiles(operation, shapes, options):
    arrays = [whole_numbers(*shape) for shape in shapes]
    kernel = operation.configure(*map(to_device, arrays), **options)
    kernel.set_target("generic")
    for window in kernel.window().split(3):
        kernel.run(window)
    np.testing.assert_array_equal(to_host(kernel.out), operation(*arrays, **options))


@pytest.mark.parametrize("filters", sample([64, 256], quick=[], paths=[]))
def test_a_layer_that_fills_a_large_gpu(filters):
    x, weights = whole_numbers(2**14 // filters, 28, 28, 20), whole_numbers(filters, 3, 3, 20)
    kernel = pc.conv2d.configure(to_device(x), to_device(weights), padding=1)
    kernel.set_target("nvidia")
    kernel.run()
    np.testing.assert_allclose(to_host(kernel.out), pc.conv2d(x, weights, padding=1), 0, 0.1)


@pytest.mark.parametrize("operation", [pc.conv2d, pc.deconv2d])
def test_no_channels_leave_the_bias(operation):
    x, weights, bias = whole_numbers(2, 4, 4, 0), whole_numbers(5, 3, 3, 0), whole_numbers(5)
    assert (on_device(operation)(x, weights, bias) == bias).all()
