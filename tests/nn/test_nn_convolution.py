import numpy as np
import pytest

import pycompute as pc
from cases.nn_convolution import conv2d
from cases.nn_linear import deconv2d


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("side", "size", "stride", "bound"),
    [
        (2, 3, 1, 1e-6),
        (7, 3, 1, 2e-6),
        (14, 3, 1, 3e-5),
        (14, 3, 2, 2e-6),
        (31, 3, 2, 1e-5),
        (24, 4, 2, 2e-6),
        (33, 5, 2, 3e-5),
        (27, 7, 2, 3e-5),
    ],
)
def test_each_method_keeps_its_error_bound(side, size, stride, bound):
    x, weights = normal(1, side, side, 256), normal(40, size, size, 256)
    exact = conv2d(x, weights, padding=1, stride=stride)
    found = pc.conv2d(x, weights, padding=1, stride=stride)
    assert abs(found - exact).max() < bound * abs(exact).max()


@pytest.mark.parametrize("size", [4, 5, 6, 7, 8])
@pytest.mark.parametrize("channels", [3, 8, 21])
def test_larger_filters_with_a_stride(isa, size, channels):
    x, weights, bias = normal(2, 29, 32, channels), normal(35, size, size, channels), normal(35)
    options = {"stride": 2, "padding": (3, size // 2, 2, 1), "activation": "relu"}
    expected = conv2d(x, weights, bias, **options)
    np.testing.assert_allclose(pc.conv2d(x, weights, bias, **options), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("side", "size", "stride"), [(6, 3, 1), (16, 3, 1), (12, 3, 2), (32, 3, 2), (27, 7, 2)]
)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_reaches_only_the_pixels_that_read_it(
    isa, side, size, stride, value
):
    weights = normal(25, size, size, 16)
    for y, column in np.ndindex(4 * stride + 2, 4 * stride + 2 if size == 3 else 1):
        x = normal(1, side, side, 16)
        x[0, y, column, 3] = value
        with np.errstate(invalid="ignore"):
            expected = conv2d(x, weights, padding=1, stride=stride)
        found = pc.conv2d(x, weights, padding=1, stride=stride)
        np.testing.assert_allclose(found, expected, atol=1e-3)


def uneven_operands(shape, filters):
    """Inputs and weights whose sizes differ widely within a tile."""
    rng = np.random.default_rng(shape)
    x, weights = normal(*shape), normal(*filters)

    def spread(*lengths):
        return np.exp(4 * rng.standard_normal(lengths, np.float32))

    for fill in (100, 65535, 1e30):
        filled = np.where(rng.random((*shape[:3], 1)) < 0.02, np.float32(fill), np.ones_like(x))
        yield filled, np.full_like(weights, 1 / 72)
    yield abs(x) * (rng.random(shape) < 0.005), abs(weights)
    yield np.maximum(x, 0), abs(weights) * (rng.random(filters) < 0.02)
    yield x * spread(*shape[:3], 1), weights * spread(*filters[:3], 1)
    yield x * spread(*shape) * np.float32(1e-25), weights / spread(shape[3])


@pytest.mark.parametrize(
    ("side", "size", "stride", "channels"),
    [
        (7, 3, 1, 9),
        (16, 3, 1, 40),
        (12, 3, 2, 16),
        (31, 3, 2, 17),
        (24, 4, 2, 8),
        (33, 5, 2, 8),
        (27, 7, 2, 3),
        (12, 4, None, 16),
    ],
)
def test_an_error_is_bounded_by_what_the_output_reads(isa, side, size, stride, channels):
    operation, reference = (pc.conv2d, conv2d) if stride else (pc.deconv2d, deconv2d)
    options = {"stride": stride or 2, "padding": 1}
    for x, weights in uneven_operands((1, side, side, channels), (25, size, size, channels)):
        found = operation(x, weights, **options)
        error = abs(found - reference(x, weights, **options))
        assert (error <= 1e-4 * reference(abs(x), abs(weights), **options)).all()
    pc.set_num_threads(3)
    kernel = operation.configure(x, pc.constant(weights), **options)
    for window in kernel.window().split(3):
        kernel.run(window)
    assert kernel.out.tobytes() == found.tobytes()


def along(axis, value, other):
    return (value, other) if axis == 1 else (other, value)


@pytest.mark.parametrize(
    ("axis", "taps", "dilation", "channels"),
    [(2, 3, 1, 16), (1, 4, 2, 21), (2, 5, 6, 32), (1, 6, 1, 17), (2, 7, 5, 24), (2, 9, 3, 16)],
)
def test_filters_along_one_axis_keep_the_bound(isa, axis, taps, dilation, channels):
    length, reach = 331, (taps - 1) * dilation
    options = {"padding": along(axis, reach // 2, 0) + along(axis, reach - reach // 2, 0)}
    options |= {"dilation": along(axis, dilation, 1), "activation": "relu"}
    shape, filters = (1, *along(axis, length, 2), channels), (37, *along(axis, taps, 1), channels)
    addends = normal(37) / 100, normal(*shape[:3], 37) / 100
    for x, weights in [*uneven_operands(shape, filters), (normal(*shape), normal(*filters))][2:]:
        args = x, weights, *addends[: taps % 3]
        found = pc.conv2d(*args, **options)
        error = abs(found - conv2d(*args, **options))
        assert (error <= 6e-5 * conv2d(*map(abs, args), **options)).all()
    pc.set_num_threads(3)
    kernel = pc.conv2d.configure(x, pc.constant(weights), *args[2:], **options)
    for window in kernel.window().split(3):
        kernel.run(window)
    assert kernel.out.tobytes() == found.tobytes()


@pytest.mark.parametrize(("taps", "channels"), [(5, 64), (7, 128)])
def test_along_one_axis_like_channels_keep_the_bound(isa, taps, channels):
    levels = np.random.default_rng(0).choice(np.float32([0.3, 0.9, -2.1, 30.7]), (1, 1, 200, 1))
    x, weights = (each.repeat(channels, 3) for each in (levels, normal(16, 1, taps, 1) ** 3))
    error = abs(pc.conv2d(x, weights) - conv2d(x, weights))
    assert (error <= max(taps * channels, 512) * 2**-23 * conv2d(abs(x), abs(weights))).all()


@pytest.mark.parametrize("taps", [3, 5, 6])
def test_along_one_axis_an_infinity_reaches_only_the_pixels_that_read_it(isa, taps):
    x, weights = normal(1, 1, 140, 16), normal(16, 1, taps, 16)
    x[0, 0, ::17, 3] = np.inf
    with np.errstate(invalid="ignore"):
        expected = conv2d(x, weights)
    np.testing.assert_allclose(pc.conv2d(x, weights), expected, atol=1e-3)


@pytest.mark.parametrize(("taps", "stride"), [(16, 8), (3, 1), (2, 3)])
def test_a_long_row_is_transposed_in_pieces(isa, taps, stride):
    args = normal(1, 1, 450, 5), normal(9, 1, taps, 5), normal(9)
    options = {"stride": (1, stride), "padding": (0, taps // 4)}
    found = pc.deconv2d(*args, **options)
    np.testing.assert_allclose(found, deconv2d(*args, **options), atol=1e-4)
    pc.set_num_threads(3)
    assert pc.deconv2d(*args, **options).tobytes() == found.tobytes()


def test_a_clamp_or_an_addend_hides_no_spoilt_output(isa):
    residual, bias = normal(1, 14, 14, 25), normal(25) / 100
    for x, weights in uneven_operands((1, 16, 16, 8), (25, 3, 3, 8)):
        args = x, weights, bias, residual
        error = abs(pc.conv2d(*args, activation="relu") - conv2d(*args, activation="relu"))
        assert (error <= 1e-4 * conv2d(*map(abs, args))).all()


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
