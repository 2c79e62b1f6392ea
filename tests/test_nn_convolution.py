import numpy as np
import pytest

import pycompute as pc
from cases.nn_convolution import conv2d


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("side", "stride", "bound"),
    [(2, 1, 1e-6), (7, 1, 2e-6), (14, 1, 3e-5), (14, 2, 2e-6), (31, 2, 1e-5)],
)
def test_each_method_keeps_its_error_bound(side, stride, bound):
    x, weights = normal(1, side, side, 256), normal(40, 3, 3, 256)
    exact = conv2d(x, weights, padding=1, stride=stride)
    found = pc.conv2d(x, weights, padding=1, stride=stride)
    assert abs(found - exact).max() < bound * abs(exact).max()


@pytest.mark.parametrize(("side", "stride"), [(6, 1), (16, 1), (12, 2), (32, 2)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_reaches_only_the_pixels_that_read_it(isa, side, stride, value):
    weights = normal(25, 3, 3, 16)
    for y, column in np.ndindex(4 * stride + 2, 4 * stride + 2):
        x = normal(1, side, side, 16)
        x[0, y, column, 3] = value
        with np.errstate(invalid="ignore"):
            expected = conv2d(x, weights, padding=1, stride=stride)
        found = pc.conv2d(x, weights, padding=1, stride=stride)
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_deep_patches_and_few_pixels_give_the_same_bytes_on_any_threads():
    x, weights, bias = normal(1, 9, 9, 96), normal(70, 3, 3, 96), normal(70)
    for stride in (1, 2):
        results = []
        for threads in (1, 2, 3):
            pc.set_num_threads(threads)
            results.append(pc.conv2d(x, weights, bias, stride=stride, activation="relu").tobytes())
        assert len(set(results)) == 1
        expected = conv2d(x, weights, bias, stride=stride, activation="relu")
        np.testing.assert_allclose(np.frombuffer(results[0], "f4"), expected.ravel(), atol=1e-3)


def test_one_constant_serves_every_method():
    weights = normal(8, 3, 3, 8)
    packed = pc.constant(weights)
    for side in (3, 8, 20):
        x = normal(1, side, side, 8)
        np.testing.assert_array_equal(pc.conv2d(x, packed), pc.conv2d(x, weights))


def test_empty_arrays():
    bias = normal(4)
    assert pc.conv2d(normal(0, 5, 5, 3), normal(4, 3, 3, 3)).shape == (0, 3, 3, 4)
    assert (pc.conv2d(normal(1, 5, 5, 0), normal(4, 3, 3, 0), bias) == bias).all()
    assert (pc.conv2d(normal(1, 0, 0, 3), normal(4, 2, 2, 3), bias, padding=1) == bias).all()


def test_channels_first_is_explained():
    with pytest.raises(ValueError, match=r"\(1, 3, 8, 8\).*\(4, 3, 3, 3\).*channels last"):
        pc.conv2d(normal(1, 3, 8, 8), normal(4, 3, 3, 3))


@pytest.mark.parametrize(
    "options",
    [
        {"stride": 0},
        {"padding": -1},
        {"padding": (1, 2, 3)},
        {"dilation": 9},
        {"groups": 0},
        {"groups": 3},
        {"padding": 2**40},
        {"activation": "swish?"},
        {"bias": normal(5)},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        pc.conv2d(normal(1, 8, 8, 3), normal(4, 3, 3, 3), **options)
