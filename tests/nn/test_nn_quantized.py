import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from cases import nn_quantized as reference
from support.acl import acl_cases

UNIT = {"x_scale": 1, "w_scale": 1, "y_scale": 1}
UNIT |= {"x_zero_point": 0, "w_zero_point": 0, "y_zero_point": 0}


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_gemmlowp_matches_arm_whose_offsets_are_added(isa):
    for params, inputs, outputs in acl_cases("gemmlowp"):
        zeros = {"a_zero_point": -params["a_offset"], "b_zero_point": -params["b_offset"]}
        same(pc.gemmlowp(**inputs, **zeros), outputs["out"])


@pytest.mark.parametrize("name", ["scale", "fixed_point"])
def test_quantize_down_matches_arm(isa, name):
    for params, inputs, outputs in acl_cases(f"quantize_down_{name}"):
        same(pc.quantize_down(**inputs, **params, fixed_point=name != "scale"), outputs["out"])


@pytest.mark.parametrize("left", [np.uint8(255), np.int8(-128)])
@pytest.mark.parametrize("right", [np.uint8(255), np.int8(127), np.int8(-128)])
@pytest.mark.parametrize("terms", [0, 2, 70001])
def test_extreme_products_are_exact(isa, left, right, terms):
    result = pc.gemmlowp(np.full((1, terms), left), np.full((terms, 3), right))
    assert result.tolist() == [[int(left) * int(right) * terms] * 3]


@pytest.mark.parametrize("shape", [(7, 650, 530), (0, 3, 4), (3, 4, 0)], ids=str)
def test_products_of_several_blocks_or_none(isa, shape):
    draw = Draw(1, 1)
    a, b = draw.array("uint8", shape[:2]), draw.array("int8", shape[1:])
    expected = reference.gemmlowp(a, b, a_zero_point=9, b_zero_point=-4)
    same(pc.gemmlowp(a, b, a_zero_point=9, b_zero_point=-4), expected)
    same(pc.gemmlowp(a, pc.constant(b), a_zero_point=9, b_zero_point=-4), expected)


@pytest.mark.parametrize("zero_point", [0, 100, 255])
def test_sums_on_either_side_of_16_bits_are_exact(isa, zero_point):
    """Equal terms make a sum as large as its vectors' lengths allow."""
    a, b = np.arange(256).astype(np.uint8), np.arange(-128, 128).astype(np.int8)
    for used in (1, 2, 4, 10, 32):
        left = np.full((256, 64), zero_point, np.uint8)
        left[:, :used] = a[:, None]
        right = np.zeros((64, 256), np.int8)
        right[:used] = b
        if used == 10:
            right[1:used:4] = ~b
        right = np.repeat(right[:, ::7], 16, axis=1)
        expected = np.outer(a.astype(np.int32) - zero_point, right.sum(0, np.int32))
        same(pc.gemmlowp(left, right, a_zero_point=zero_point), expected)


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 103])
@pytest.mark.parametrize("zero_point", [0, 121])
def test_layers_of_small_values_with_a_few_large_ones(isa, rows, zero_point):
    rng = np.random.default_rng(rows)
    x = np.clip(zero_point + 9 * rng.standard_t(2, (rows, 700)), 0, 255).astype(np.uint8)
    weights = np.clip(rng.normal(0, 35, (45, 700)), -128, 127).astype(np.int8)
    options = {"x_scale": 0.5, "x_zero_point": zero_point, "w_scale": 0.1}
    expected = reference.quantized_fully_connected(x, weights, **options)
    for given in (weights, pc.constant(weights), pc.constant(np.asfortranarray(weights))):
        same(pc.quantized_fully_connected(x, given, **options), expected)


@pytest.mark.parametrize("terms", [0, 70001])
def test_a_layer_of_no_terms_or_too_many_for_int32(isa, terms):
    x, weights = np.full((2, terms), 255, np.uint8), np.full((3, terms), -128, np.int8)
    options = {"x_scale": 1, "x_zero_point": 1, "w_scale": 1, "w_zero_point": 127}
    result = pc.quantized_fully_connected(x, weights, **options)
    same(result, np.full((2, 3), -254 * 255 * terms, np.float32))


def test_packed_weights_follow_their_zero_point():
    a, b, zero = np.uint8([[1, 2]]), pc.constant(np.uint8([[3], [4]])), np.zeros((), np.int32)
    kernel = pc.gemmlowp.configure(a, b, b_zero_point=zero)
    for zero[...] in (0, 2):
        kernel.run()
        assert kernel.out == 11 - 3 * zero


@pytest.mark.parametrize(
    ("shape", "filters", "groups"),
    [
        ((1, 4, 5, 130), (5, 3, 3, 130), 1),
        ((1, 3, 3, 150), (4, 3, 3, 75), 2),
        ((1, 4, 4, 3), (6, 3, 3, 1), 3),
        ((1, 5, 9, 70), (70, 3, 3, 1), 70),
        ((0, 4, 4, 3), (2, 3, 3, 3), 1),
        ((1, 4, 4, 0), (2, 3, 3, 0), 1),
    ],
    ids=str,
)
def test_long_multiplied_and_empty_filters(isa, shape, filters, groups):
    dtypes = "uint8", "int8", "uint8"
    call = reference.convolution(Draw(1, 1), dtypes, shape, filters, padding=1, groups=groups)
    same(call(pc.quantized_conv2d), call(reference.quantized_conv2d))


def test_quantize_saturates_and_rounds_half_to_even(isa):
    x = [np.inf, -np.inf, np.nan, 3e9, 0.5, 1.5, 2.5]
    same(pc.quantize(x, 1, 1), np.uint8([255, 0, 1, 255, 1, 3, 3]))
    same(pc.dequantize(pc.quantize(2.0, 0.5, 3), 0.5, 3), np.float32(2))


@pytest.mark.parametrize("scale", [0.02, 1 / 3, 1.9999999, 1e-37, 1e35])
@pytest.mark.parametrize("zero_point", [np.uint8(0), np.uint8(255), np.int8(-3)])
def test_quantize_rounds_the_true_quotient_near_ties(isa, scale, zero_point):
    scale = np.float32(scale)
    ties = np.arange(-257.5, 258, dtype=np.float32) * scale
    near = (ties.view(np.int32)[:, None] + np.arange(-12, 13, dtype=np.int32)).view(np.float32)
    values = np.append(near, np.float32([np.inf, -np.inf, np.nan, 3e9, -3e9]))
    x = np.zeros((values.size, 65), np.float32)  # so that no value shares a vector with another
    x[:, 0] = values
    with np.errstate(over="ignore"):
        expected = reference.quantize(x, scale, zero_point, dtype=zero_point.dtype)
    same(pc.quantize(x, scale, zero_point, dtype=zero_point.dtype), expected)


@pytest.mark.parametrize("x", [[], [0, 0], [1, np.nan]], ids=str)
def test_ranges_that_are_empty_or_nan(isa, x):
    values, scale, zero_point = pc.dynamic_quantize(np.float32(x))
    same(scale, np.float32(np.nan if any(x) else 1))
    assert not values.any()
    assert zero_point == 0


def test_a_pipeline_feeds_a_dynamic_zero_point_to_a_product():
    @pc.pipeline
    def layer(x, weights):
        values, _, zero_point = pc.dynamic_quantize(x)
        sums = pc.gemmlowp(values, weights, a_zero_point=zero_point)
        return pc.quantize_down(sums, multiplier=2**30, shift=8, offset=128)

    draw = Draw(3000, 40)
    x, weights = draw.array("float32", special=False), draw.array("int8", (40, 30))
    values, _, zero_point = reference.dynamic_quantize(x)
    sums = reference.gemmlowp(values, weights, a_zero_point=zero_point)
    same(layer(x, weights), reference.quantize_down(sums, multiplier=2**30, shift=8, offset=128))


def test_refusals_say_what_is_accepted():
    x, weights = np.zeros((1, 3, 8, 8), np.uint8), np.zeros((4, 3, 3, 3), np.int8)
    with pytest.raises(ValueError, match=r"\(1, 3, 8, 8\).*\(4, 3, 3, 3\).*channels last"):
        pc.quantized_conv2d(x, weights, **UNIT)
    with pytest.raises(ValueError, match=r"\(m, k\) and \(k, n\)"):
        pc.gemmlowp(x[0, 0], weights[0, 0])
    with pytest.raises(TypeError, match="give all of x_scale"):
        pc.quantized_conv2d(x.transpose(0, 2, 3, 1), weights, **UNIT | {"y_scale": None})
    with pytest.raises(ValueError, match="activation must be relu, relu6, clip or None"):
        pc.quantized_conv2d(x.transpose(0, 2, 3, 1), weights, **UNIT, activation="gelu")
    a, b, anything = x[0, 0], x[0, 1], np.zeros((), np.int32)
    with pytest.raises(ValueError, match="could overflow int64"):
        pc.gemmlowp(a, b, a_zero_point=anything, b_zero_point=anything)
    with pytest.raises(TypeError, match="out must have dtype int64"):
        pc.gemmlowp(a, b, a_zero_point=2**30, out=np.zeros((8, 8), np.int32))
    with pytest.raises(ValueError, match="at most 8388608 terms"):
        pc.gemmlowp.validate(pc.TensorInfo((1, 2**24), "u1"), pc.TensorInfo((2**24, 1), "u1"))
    with pytest.raises(ValueError, match="scale must be finite and not 0"):
        pc.quantize([1], 1e-60, 0)
    with pytest.raises(ValueError, match="zero_point must be from 0 to 255"):
        pc.dequantize(x, 1, 256)
    with pytest.raises(ValueError, match=r"scale must be a scalar or have shape \(8,\)"):
        pc.dequantize(x, [1, 2, 3], 0)
    with pytest.raises(ValueError, match="shift must be from 0 to 31"):
        pc.quantize_down([1], multiplier=1, shift=32)


def test_one_element_counts_as_a_scalar():
    levels, half, zero = np.int8([[2, 4, 6]]), np.float32([0.5]), np.int8([2])
    assert pc.dequantize(levels, half, zero).tolist() == [[0, 1, 2]]
    assert pc.quantize(np.float32([0, 1, 2]), half, zero, dtype="int8").tolist() == [2, 4, 6]
    assert pc.gemmlowp(levels, levels.T, a_zero_point=zero, b_zero_point=zero).tolist() == [[20]]
