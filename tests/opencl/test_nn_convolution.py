"""Convolutions in a GPU's tiles, which the contract does not reach on a CPU device."""

import numpy as np
import pytest

import pycompute as pc
from cases.nn_convolution import conv2d
from pycompute._backends.opencl.runtime.device import device_of
from support.arrays import assert_identical, padded
from support.device import on_device, queue, sample, to_device, to_host


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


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


@pytest.fixture
def on_tensor_cores(monkeypatch):
    """A device without PTX gets the same launches, and does plain arithmetic in them."""
    device = device_of(queue().context, queue())
    if not device.ptx.basics:
        monkeypatch.setattr(device, "ptx", device.ptx._replace(mma_tf32=True))

    def convolve(*arrays, windows=1, **options):
        kernel = pc.conv2d.configure(*map(to_device, arrays), **options)
        kernel.set_target("nvidia")
        for window in kernel.window().split(windows):
            kernel.run(window)
        return to_host(kernel.out)

    return convolve


DEEP_LAYERS = [
    ([(1, 5, 7, 32), (35, 3, 3, 32), (35,), (1, 5, 7, 35)], {"padding": 1, "activation": "relu"}),
    ([(3, 15, 13, 128), (272, 3, 2, 64)], {"padding": 2, "stride": (1, 2), "groups": 2}),
    ([(40, 30, 31, 256), (200, 1, 1, 256), (200,)], {}),
    ([(16, 56, 56, 32), (61, 3, 3, 32)], {"padding": 1}),
    ([(2, 20, 21, 5), (64, 8, 8, 5)], {"padding": 3, "dilation": 2}),
]


@pytest.mark.parametrize(("shapes", "options"), sample(DEEP_LAYERS, paths=DEEP_LAYERS[:1]))
def test_tensor_cores_are_exact_for_whole_numbers(shapes, options, on_tensor_cores):
    arrays = [whole_numbers(*shape) for shape in shapes]
    np.testing.assert_array_equal(on_tensor_cores(*arrays, **options), conv2d(*arrays, **options))


@pytest.mark.parametrize(("shapes", "options"), sample(DEEP_LAYERS, quick=[], paths=[]))
def test_tensor_cores_give_the_same_bytes_in_any_layout_and_window(
    shapes, options, on_tensor_cores
):
    arrays = [normal(*shape) for shape in shapes]
    found = on_tensor_cores(*map(padded, arrays), windows=3, **options)
    assert_identical(found, on_tensor_cores(*arrays, **options))


SCALES = [(1, 1), (1e-42, 1e25), (1e25, 1e-42), (1e-36, 1), (3e37, 1e-30), (1e18, 1e18)]


@pytest.mark.parametrize("scales", sample(SCALES, quick=[], paths=[]), ids=str)
@pytest.mark.parametrize("density", [1, 0.01])
def test_tensor_cores_keep_the_bound_of_a_plain_sum(scales, density, on_tensor_cores):
    x, weights = normal(2, 9, 9, 32), normal(40, 3, 3, 32)
    x *= np.random.default_rng(0).random(x.shape) < density
    x, weights = x * np.float32(scales[0]), weights * np.float32(scales[1])
    error = abs(on_tensor_cores(x, weights, padding=1) - conv2d(x, weights, padding=1))
    assert (error <= 8 * 2.0**-23 * conv2d(abs(x), abs(weights), padding=1) + 2.0**-146).all()


@pytest.mark.parametrize("value", sample([np.inf, np.nan], paths=[np.inf]))
def test_tensor_cores_pass_on_what_is_not_finite(value, on_tensor_cores):
    shapes, options = DEEP_LAYERS[0]
    x, weights, *addends = (whole_numbers(*shape) for shape in shapes)
    x[0, 2, 3, 4] = weights[7, 0, 1, 2] = value
    with np.errstate(invalid="ignore"):
        expected = conv2d(x, weights, *addends, **options)
    np.testing.assert_array_equal(on_tensor_cores(x, weights, *addends, **options), expected)


@pytest.mark.parametrize("operation", [pc.conv2d, pc.deconv2d])
def test_no_channels_leave_the_bias(operation):
    x, weights, bias = whole_numbers(2, 4, 4, 0), whole_numbers(5, 3, 3, 0), whole_numbers(5)
    assert (on_device(operation)(x, weights, bias) == bias).all()
