"""Layers on extreme values, for either back end. `on` wraps an operation to run there."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import nn_linear, nn_norms, nn_quantized

F = np.float32
LARGEST = np.finfo(F).max
INT32 = np.iinfo(np.int32)
UNIT = {"x_scale": 1, "w_scale": 1, "x_zero_point": 0, "w_zero_point": 0, "y_zero_point": 128}


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, F)


def l2_normalize_covers_the_float_range(on):
    l2_normalize = on(pc.l2_normalize)
    sizes = F([0, *2.0 ** np.arange(-149, 126, 3)])
    for length in (2, 67):
        x = sizes[:, None] * np.resize(F([3, -4]), length)
        for epsilon in (0, 1e-60, 1e38):
            wanted = nn_norms.l2_normalize(x, epsilon=epsilon)
            assert_allclose(l2_normalize(x, epsilon=epsilon), wanted, 1e-6, 1e-44)
            assert_allclose(
                l2_normalize(x.T.copy(), axis=0, epsilon=epsilon), wanted.T, 1e-6, 1e-44
            )
    assert_allclose(l2_normalize(F([LARGEST, 100])), [1, 100 / LARGEST], 1e-6)
    assert_allclose(l2_normalize(F([3e-8, 4e-8])), [0.6, 0.8], 1e-6)


def pools_of_fill_values_are_those_values(on):
    fills = F([9.96921e36, LARGEST, -LARGEST, 1e20, 1e-30, 1e-42, 0, 0.1, np.inf, np.nan, 1, 2])
    for kind, wanted in [("average", fills), ("rms", abs(fills))]:
        x = np.tile(fills, (1, 33, 33, 3))
        for size in (3, None):
            found = on(pc.pool)(x, kind, size=size)
            assert_allclose(found, np.resize(wanted, found.shape), 1e-6)


def softmax_takes_differences_beyond_the_range(on):
    x = np.resize(F([3e38, -3e38]), (2, 60))
    assert_allclose(on(pc.softmax)(x, beta=2e-38), nn_norms.softmax(x, beta=2e-38), 1e-5)
    gradient, y = F([LARGEST, -LARGEST]), F([0.875, 0.125])
    wanted = nn_norms.softmax_gradient(gradient, y)
    assert_allclose(on(pc.softmax_gradient)(gradient, y), wanted, 1e-6)


def batch_norm_has_no_step_that_leaves_the_range(on):
    for x, *numbers in [
        (3e38, -3e38, 1e30, 1, 0),
        (1e-30, 0, 1e-30, 1e30, 0),
        (1e30, 0, 1e36, 1e-30, 0),
        (3e38, 0, 1, 2, -3e38),
    ]:
        args = F([[x, 1]]), *(F([each, 2]) for each in numbers)
        wanted = nn_norms.batch_norm(*args, epsilon=0)
        assert_allclose(on(pc.batch_norm)(*args, epsilon=0), wanted, 1e-6)


def local_response_norm_covers_the_float_range(on):
    x = normal(1, 25, 3, 7) * F(10.0 ** np.arange(-36, 38, 3))[:, None, None]
    for options in [{}, {"bias": 0}, {"beta": 2}, {"bias": 0, "beta": 0.5, "across": "plane"}]:
        wanted = nn_norms.local_response_norm(x, **options)
        assert_allclose(on(pc.local_response_norm)(x, **options), wanted, 3e-5, 1e-44)


def gradients_have_no_sum_that_leaves_the_range(on):
    x = normal(200, 3) * F([1e18, 1e-18, 1])
    gradient = normal(1, 200, 3)[0] * F([1e25, 1e-30, 1e36]) + F([0, 0, 1e37])
    args = gradient, x, x.mean(0), F(x.var(0, dtype=float))
    wanted = nn_norms.batch_norm_gradient(*args, epsilon=0)
    found = on(pc.batch_norm_gradient)(*args, epsilon=0)
    assert (abs(found.x - wanted[0]) < 1e-5 * abs(wanted[0]).max(0)).all()
    assert_allclose(found.gamma, wanted[1], 1e-3)
    assert_allclose(found.beta, [*wanted[2][:2], np.inf], 1e-4)
    cancelling = F([[2.0**127]] * 3 + [[-(2.0**127)]] * 2)
    assert on(pc.activation_gradient)(cancelling, abs(cancelling), "relu").bias == 2.0**127


def a_transposed_convolution_has_no_padding_to_multiply(on):
    x, weights = abs(normal(1, 12, 12, 16)), normal(24, 4, 4, 16)
    weights[0, 0, 0, 0] = np.inf
    with np.errstate(invalid="ignore"):
        wanted = nn_linear.deconv2d(x, weights, stride=2)
    assert np.isinf(wanted).sum() == 144
    assert_allclose(on(pc.deconv2d)(x, weights, stride=2), wanted, atol=1e-4)


def dynamic_quantize_spans_any_range(on):
    for x in F([[3e38, -2e38, 1e38], [3e-44, -1e-44, 0], [5e-43, 1e-43, 0]]):
        values, scale, zero_point = on(pc.dynamic_quantize)(x)
        steps = values.astype(int) - zero_point
        assert_allclose(steps * float(scale), x, rtol=0, atol=float(scale) / 2)


def gemmlowp_widens_where_it_could_overflow(on):
    rng = np.random.default_rng(0)
    for terms, zeros, dtype in [
        (33025, {}, np.int32),
        (33026, {}, np.int64),
        (70001, {"a_zero_point": 3, "b_zero_point": np.arange(19, dtype=np.uint8)}, np.int64),
        (5, {"a_zero_point": 10**5, "b_zero_point": -(10**5)}, np.int64),
        (5, {"b_zero_point": np.full(19, INT32.min, np.int32)}, np.int64),
        (5, {"b_zero_point": [300] * 19}, np.int32),
    ]:
        a, b = rng.integers(254, 256, (2, terms), np.uint8), np.full((terms, 19), 255, np.uint8)
        wanted = nn_quantized.gemmlowp(a, b, **zeros)
        found = on(pc.gemmlowp)(a, b, **zeros)
        assert found.dtype == dtype
        assert_array_equal(found, wanted)


def quantized_sums_do_not_wrap(on):
    def check(shape, filters, bias, **options):
        args = np.full(shape, 255, np.uint8), np.full(filters, 255, np.uint8), np.int32(bias)
        options = UNIT | {"y_scale": 2.0**26} | options
        wanted = nn_quantized.quantized_conv2d(*args, **options)
        assert_array_equal(on(pc.quantized_conv2d)(*args, **options), wanted)

    biases = np.resize([INT32.max, INT32.min, 0], 70)
    check((1, 4, 4, 70), (70, 3, 3, 70), biases)
    check((1, 4, 4, 70), (70, 3, 3, 1), biases, groups=70)
    check((1, 4, 4, 70), (70, 3, 3, 1), biases, groups=70, x_zero_point=255, padding=1)
    check((1, 3, 4, 8000), (3, 3, 3, 8000), biases[:3])
    check((1, 200, 200, 2), (2, 200, 200, 1), biases[:2], groups=2)
    one = np.ones((1, 1, 1, 1), np.uint8)
    scales = {"x_scale": 2.0**66, "w_scale": 2.0**66, "y_scale": 2.0**127}
    assert on(pc.quantized_conv2d)(one, one, **UNIT | scales) == 128 + 32


def quantize_down_does_not_wrap(on):
    bias = np.resize(np.int32([INT32.max, INT32.min, 5]), 70)
    acc = np.stack([bias, bias // 3, ~bias])
    for options in [
        {"multiplier": 2**30, "shift": 25, "offset": 128},
        {"multiplier": INT32.max, "shift": 0},
        {"multiplier": 1, "shift": 25, "offset": INT32.max, "fixed_point": False},
        {"multiplier": INT32.max, "shift": 31, "offset": INT32.max, "fixed_point": False},
    ]:
        for args in [(acc,), (acc, bias)]:
            wanted = nn_quantized.quantize_down(*args, **options)
            assert_array_equal(on(pc.quantize_down)(*args, **options), wanted)


CHECKS = [
    l2_normalize_covers_the_float_range,
    pools_of_fill_values_are_those_values,
    softmax_takes_differences_beyond_the_range,
    batch_norm_has_no_step_that_leaves_the_range,
    local_response_norm_covers_the_float_range,
    gradients_have_no_sum_that_leaves_the_range,
    a_transposed_convolution_has_no_padding_to_multiply,
    dynamic_quantize_spans_any_range,
    gemmlowp_widens_where_it_could_overflow,
    quantized_sums_do_not_wrap,
    quantize_down_does_not_wrap,
]
