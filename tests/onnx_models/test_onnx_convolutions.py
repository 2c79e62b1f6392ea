import numpy as np
import pytest

from pycompute.onnx import load
from support.models import assert_as_reference, model, node, primitives
from support.one_operator import run


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def layer(operator, shape, filters, bias, **attributes):
    feed, nodes = {"x": normal(*shape)}, [node(f"y = {operator} x w b", **attributes)]
    return model(nodes, feed, w=normal(*filters), b=normal(bias)), feed


@pytest.mark.parametrize(
    ("shape", "filters", "attributes", "primitive"),
    [
        ((2, 5, 9), (7, 5, 1), {}, "fully_connected"),
        ((2, 5, 7, 6), (7, 5, 1, 1), {"strides": (2, 3)}, "fully_connected"),
        (
            (2, 3, 7, 9),
            (7, 3, 2, 4),
            {"strides": (2, 4), "kernel_shape": (2, 4)},
            "fully_connected",
        ),
        ((1, 5, 4, 4), (7, 5, 1, 1), {"pads": (1, 0, 0, 2)}, "conv2d"),
        ((2, 4, 19), (6, 2, 3), {"group": 2, "dilations": [3], "pads": (2, 1)}, "conv2d"),
        ((1, 3, 19), (3, 1, 4), {"group": 3, "auto_pad": "SAME_LOWER"}, "depthwise_conv2d"),
        ((1, 3, 6, 5), (6, 1, 3, 3), {"group": 3, "strides": (2, 1)}, "depthwise_conv2d"),
        ((2, 2, 5, 4, 3), (3, 2, 2, 3, 2), {"strides": (2, 1, 1), "pads": [1] * 6}, "conv2d"),
    ],
)
def test_convolutions(shape, filters, attributes, primitive):
    proto, feed = layer("Conv", shape, filters, filters[0], **attributes)
    assert_as_reference(proto, feed)
    assert any(each.startswith(primitive) for each in primitives(proto, feed))


@pytest.mark.parametrize(
    ("shape", "filters", "attributes"),
    [
        ((2, 3, 7), (3, 4, 8), {"strides": [4], "pads": (2, 2)}),
        ((1, 3, 4, 3), (3, 2, 3, 2), {"strides": (2, 3), "output_padding": (1, 2)}),
        ((1, 3, 4, 3), (3, 2, 3, 2), {"strides": (2, 1), "dilations": (2, 3), "pads": [1] * 4}),
        ((2, 2, 3, 2, 3), (2, 3, 3, 2, 2), {"strides": (2, 2, 1), "pads": (1, 0, 0, 0, 1, 0)}),
    ],
)
def test_transposed_convolutions(shape, filters, attributes):
    assert_as_reference(*layer("ConvTranspose", shape, filters, filters[1], **attributes))


def test_a_transposed_depthwise_convolution_spreads_each_channel():
    proto, feed = layer("ConvTranspose", (1, 3, 5), (3, 1, 2), 3, group=3, strides=[2])
    expected = (feed["x"][..., None] * normal(3, 1, 2)).reshape(1, 3, 10) + normal(3)[:, None]
    np.testing.assert_allclose(load(proto)(**feed), expected, atol=1e-6)


def test_same_padding_with_a_stride_that_is_longer_than_the_window():
    x, options = np.float32([[[1, 2, 3, 4]]]), {"strides": [4], "auto_pad": "SAME_UPPER"}
    ones = np.ones((1, 1, 1), np.float32)
    assert run("Conv", x, ones, **options)[0].tolist() == [[[1]]]
    assert run("ConvTranspose", x[..., :2], ones, **options)[0].tolist() == [
        [[1, 0, 0, 0, 2, 0, 0, 0]]
    ]


@pytest.mark.parametrize(
    ("operator", "filters", "bias", "attributes", "cause"),
    [
        ("Conv", (4, 2, 1, 1), 4, {}, "channels"),
        ("Conv", (4, 3, 1, 1), 5, {}, "bias"),
        ("Conv", (4, 3, 3, 3), 4, {"group": 0}, "groups"),
        ("Conv", (4, 3, 3, 3), 4, {"kernel_shape": (2, 2)}, "kernel_shape"),
        ("Conv", (4, 3, 3, 3), 4, {"strides": (0, 1)}, "strides"),
        ("Conv", (4, 3, 3), 4, {}, "spatial axes"),
        ("Conv", (4, 3, 9, 9), 4, {}, "does not fit"),
        ("ConvTranspose", (2, 3, 3, 3), 3, {}, "channels"),
        ("ConvTranspose", (3, 3, 3, 3), 3, {"pads": [4] * 4}, "no pixels"),
    ],
)
def test_a_layer_that_does_not_fit_is_refused(operator, filters, bias, attributes, cause):
    proto, feed = layer(operator, (1, 3, 5, 5), filters, bias, **attributes)
    with pytest.raises(ValueError, match=cause):
        load(proto).run(None, feed)


@pytest.mark.parametrize(
    ("first", "value", "reader", "attributes", "merges"),
    [
        ("Neg", 0, "Conv p w", {"strides": (2, 2), "pads": (0, 1, 0, 0)}, True),
        ("Neg", 0, "Conv p d", {"group": 4}, True),
        ("Neg", 1, "Conv p w", {}, False),
        ("Neg", 0, "AveragePool p", {"kernel_shape": (3, 3)}, True),
        ("Neg", 0, "AveragePool p", {"kernel_shape": (3, 3), "pads": (0, 1, 0, 0)}, False),
        ("Relu", 0, "MaxPool p", {"kernel_shape": (3, 3)}, True),
        ("Relu", 0, "MaxPool p", {"kernel_shape": (2, 2)}, False),
        ("Neg", 0, "MaxPool p", {"kernel_shape": (3, 3)}, False),
    ],
)
def test_zeros_around_an_image_become_padding(first, value, reader, attributes, merges):
    texts = "a = Conv x w", f"b = {first} a", "p = Pad b widths value"
    nodes, feed = (
        [*map(node, texts), node(f"y = {reader}", **attributes)],
        {"x": normal(2, 4, 8, 7)},
    )
    weights = {"w": normal(4, 4, 3, 3), "d": normal(4, 1, 3, 3), "value": np.float32(value)}
    proto = model(nodes, feed, widths=[0, 0, 1, 0, 0, 0, 2, 1], **weights)
    assert_as_reference(proto, feed)
    assert ("concatenate" not in primitives(proto, feed)) == merges


def test_a_transposed_and_a_depthwise_layer_take_a_residual_and_an_activation():
    nodes = [node("a = ConvTranspose x w b", strides=[3]), node("c = Add a r"), node("e = Relu c")]
    nodes += [node("f = Conv e d", group=4, pads=(1, 1)), node("g = Add f e"), node("y = Tanh g")]
    feed = {"x": normal(1, 3, 9), "t": normal(1, 26, 4)}
    nodes.insert(0, node("r = Transpose t", perm=(0, 2, 1)))
    proto = model(nodes, feed, w=normal(3, 4, 2), b=normal(4), d=normal(4, 1, 3))
    assert_as_reference(proto, feed)
    assert not any(each.startswith("expression") for each in primitives(proto, feed))


@pytest.mark.parametrize(
    "attributes",
    [{}, {"pads": [2, 1]}, {"strides": [2], "auto_pad": "SAME_UPPER"}, {"strides": [4]}],
    ids=str,
)
def test_a_wide_line_is_a_product(attributes):
    feed, weights = {"x": normal(2, 192, 11)}, {"w": normal(256, 192, 3), "b": normal(256)}
    proto = model([node("y = Conv x w b", kernel_shape=[3], **attributes)], feed, **weights)
    assert_as_reference(proto, feed)
    assert "fully_connected" in primitives(proto, feed)
