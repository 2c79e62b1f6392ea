"""The 8-bit operators, and the rules that keep a quantised network's work on its levels."""

import numpy as np
import pytest

import pycompute as pc
from pycompute.onnx import load
from support.models import assert_as_reference, model, node, primitives

F32 = np.float32
both_signs = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, F32)


def levels(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, True)


def powers_of_two(*shape):
    """With such scales the float pieces are exact too, so the results must be the same."""
    return (2.0 ** np.random.default_rng(shape).integers(-9, -6, shape)).astype(F32)


def pair(source, target, scale="s", zero="z"):
    quantizing = node(f"{target}_levels = QuantizeLinear {source} {scale} {zero}")
    return [quantizing, node(f"{target} = DequantizeLinear {target}_levels {scale} {zero}")]


def check(nodes, feed, wanted=(), unwanted=(), tolerance=0, **weights):
    proto = model(nodes, feed, **weights)
    assert_as_reference(proto, feed, tolerance)
    ran = primitives(proto, feed)
    assert set(wanted) <= set(ran)
    assert not set(unwanted) & set(ran)
    return ran


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
@pytest.mark.parametrize(
    ("shape", "options"),
    [((), {}), ((7,), {}), ((20,), {"axis": -1}), ((5, 3, 20), {"block_size": 3})],
)
def test_conversions_of_a_view(dtype, shape, options):
    feed = {"x": normal(7, 20, 5) * 3}
    nodes = [
        node("t = Transpose x", perm=[2, 0, 1]),
        node("q = QuantizeLinear t s z", **options),
        node("y = DequantizeLinear q s z", **options),
    ]
    check(nodes, feed, outputs="q y", s=powers_of_two(*shape), z=levels(dtype, *shape))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize(("shape", "block_size"), [((3,), 0), ((2, 3), 4), ((2, 2), -4)])
def test_scales_of_the_wrong_shape_are_refused(dtype, shape, block_size):
    feed, nodes = (
        {"x": levels(dtype, 2, 8)},
        [node("y = DequantizeLinear x s", block_size=block_size)],
    )
    with pytest.raises(ValueError, match=r"scale.* must .*shape"):
        load(model(nodes, feed, s=powers_of_two(*shape)))(**feed)


@pytest.mark.parametrize(
    ("a", "b", "a_zero", "b_zero"),
    [
        ((2, 3, 40), (40, 20), (), (20,)),
        ((40,), (40, 20), (), ()),
        ((3, 40), (40,), (), ()),
        ((40,), (2, 40, 5), (), ()),
        ((2, 1, 3, 700), (4, 700, 5), (2, 1, 3, 1), (4, 1, 5)),
    ],
)
def test_integer_products_of_any_ranks(a, b, a_zero, b_zero):
    feed = {"a": levels(np.uint8, *a), "p": levels(np.uint8, *a_zero)}
    weights = {"b": levels(np.int8, *b), "q": levels(np.int8, *b_zero)}
    check([node("y = MatMulInteger a b p q")], feed, **weights)


@both_signs
@pytest.mark.parametrize("columns", [(), (50,)])
def test_a_dynamic_layer_is_one_product(dtype, columns):
    nodes = [
        node("q s z = DynamicQuantizeLinear x"),
        node("scales = Mul s w_scale"),
        node("sums = MatMulInteger q w z w_zero"),
        node("floats = Cast sums", to=1),
        node("y = Mul floats scales"),
    ]
    weights = {"w_scale": powers_of_two(*columns), "w_zero": levels(dtype, *columns)}
    feed = {"x": normal(2, 5, 70)}
    ran = check(nodes, feed, tolerance=1e-6, w=levels(dtype, 70, 50), **weights)
    assert ran == ["quantize_range", "quantize", "quantized_fully_connected"]


@pytest.mark.parametrize("shape", [(5, 1), (5, 5)])
def test_scales_that_differ_by_row_stay_outside(shape):
    nodes = [node("p = MatMulInteger x w"), node("f = Cast p", to=1), node("y = Mul f s")]
    feed = {"x": levels(np.uint8, 5, 9)}
    check(nodes, feed, w=levels(np.int8, 9, 5), s=powers_of_two(*shape))


@pytest.mark.parametrize("groups", [1, 6])
@pytest.mark.parametrize("size", [(3,), (2, 3)])
def test_integer_convolutions(groups, size):
    feed = {"x": levels(np.uint8, 2, 6, *[9] * len(size))}
    options = {"group": groups, "pads": [1] * 2 * len(size), "strides": [2] * len(size)}
    nodes = [
        node("sums = ConvInteger x w z", **options),
        node("y = QLinearConv x s z w s zero one z b", **options),
    ]
    weights = {
        "w": levels(np.int8, 6, 6 // groups, *size),
        "b": levels(np.int8, 6).astype(np.int32),
    }
    numbers = {"s": F32(1 / 16), "one": F32(1), "z": np.uint8(100), "zero": np.int8(0)}
    check(nodes, feed, outputs="sums y", **weights, **numbers)


def parameters(dtype, channels):
    return {
        "s": F32(1 / 32),
        "z": dtype(70),
        "t": F32(1 / 8),
        "u": dtype(20),
        "w_scale": powers_of_two(channels),
        "bias": levels(np.int16, channels).astype(np.int32) // 8,
        "bias_scale": powers_of_two(channels) / 32,
    }


@both_signs
@pytest.mark.parametrize(("size", "groups"), [(1, 1), (3, 2), (3, 20)])
@pytest.mark.parametrize("after", ["Identity c", "Relu c", "Clip c low high", "Abs c"])
def test_a_convolution_between_pairs_runs_on_levels(dtype, size, groups, after):
    nodes = [
        *pair("x", "d"),
        node("filters = DequantizeLinear w w_scale", axis=0),
        node("b = DequantizeLinear bias bias_scale", axis=0),
        node("c = Conv d filters b", group=groups, pads=[size // 2] * 4),
        node(f"a = {after}"),
        *pair("a", "y", "t", "u"),
    ]
    weights = parameters(dtype, 20) | {"w": levels(np.int8, 20, 20 // groups, size, size)}
    feed = {"x": normal(2, 20, 5, 6)}
    ran = check(nodes, feed, ["quantized_conv2d"], low=F32(-1.3), high=F32(2), **weights)
    assert ran.count("quantize") == 1 + after.startswith("Abs")


@both_signs
@pytest.mark.parametrize(
    ("product", "shape", "axis", "is_8_bit"),
    [
        (node("y = MatMul d m"), (40, 20), 1, True),
        (node("y = Gemm d m b", transB=1), (20, 40), 0, True),
        (node("y = MatMul d m"), (40, 40), 0, False),  # a scale for each term
    ],
)
def test_a_product_of_dequantised_factors_runs_on_levels(dtype, product, shape, axis, is_8_bit):
    nodes = [
        *pair("x", "d"),
        node("m = DequantizeLinear w w_scale", axis=axis),
        node("b = DequantizeLinear bias bias_scale", axis=0),
        product,
    ]
    weights = parameters(dtype, shape[axis]) | {"w": levels(np.int8, *shape)}
    ran = check(nodes, {"x": normal(3, 40)}, **weights)
    assert ("quantized_fully_connected" in ran) == is_8_bit


@both_signs
@pytest.mark.parametrize("scale", [1 / 32, -1 / 32])
def test_pools_moves_and_sums_keep_levels(dtype, scale):
    nodes = [
        *pair("x", "d"),
        node("p = MaxPool d", kernel_shape=[3, 3], pads=[1] * 4),
        *pair("p", "e"),
        node("m = Transpose e", perm=[0, 1, 3, 2]),
        *pair("m", "f"),
        node("a = Add f e"),
        node("r = Relu a"),
        *pair("r", "g"),
        node("c = Concat g e", axis=1),
        *pair("c", "y"),
    ]
    ran = check(nodes, {"x": normal(2, 5, 6, 6)}, ["quantized_add"], s=F32(scale), z=dtype(70))
    assert scale < 0 or ran.count("quantize") == ran.count("dequantize") == 1


@pytest.mark.parametrize(("scales", "axis"), [((), 0), ((300,), 0), ((40,), 1)])
def test_only_what_is_gathered_from_a_table_is_dequantised(scales, axis):
    nodes = [node("table = DequantizeLinear w s z", axis=axis), node("y = Gather table x")]
    weights = {
        "w": levels(np.int8, 300, 40),
        "s": powers_of_two(*scales),
        "z": levels(np.int8, *scales),
    }
    ran = check(nodes, {"x": np.array([[0, 299, -2], [7, 7, 1]])}, **weights)
    assert ran.index("take") < ran.index("dequantize")


def test_hand_written_pieces_are_merged_too():
    def layer(x, weights, scales, filters):
        values, scale, zero_point = pc.dynamic_quantize(x)
        y = pc.gemmlowp(values, weights, a_zero_point=zero_point).astype(F32) * scale * scales
        image = pc.dequantize(pc.quantize(y.reshape(1, 80, 80, 8), 0.25, 128), 0.25, 128)
        taps = pc.dequantize(filters, 2.0**-7, 0)
        return y, pc.quantize(pc.conv2d(image, taps, activation="relu6"), 0.125, 9)

    weights, filters = pc.constant(levels(np.int8, 30, 8)), pc.constant(levels(np.int8, 4, 1, 1, 8))
    arguments = (
        np.round(normal(6400, 30) * 20).clip(-55, 200),
        weights,
        powers_of_two(8) / 8,
        filters,
    )
    arguments[0][0, 0] = 200  # so that the scale is 1
    merged = pc.pipeline(layer, exact=False)
    for got, expected in zip(merged(*arguments), layer(*arguments), strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)
    told = merged.explain(*arguments)
    assert "quantized_fully_connected" in told
    assert "quantized_conv2d" in told
