"""Convolutions. Our layers serve one or two spatial axes, and further ones are built from those."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._graph.tensors import F32, Shape, Tensor
from pycompute._ops.nn.convolution import conv2d
from pycompute._ops.nn.depthwise import depthwise_conv2d
from pycompute._ops.nn.functions import activation_attributes
from pycompute._ops.nn.other_convolutions import deconv2d
from pycompute._ops.nn.panels import Panels, shared_layer
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, Ints, translates
from pycompute.onnx._operators.windows import (
    AutoPad,
    Slide,
    add_windows,
    as_images,
    for_axes,
    from_images,
    geometry_of,
    slides_of,
    take_or_fill,
)

FEWEST_WIDE_PAIRS = 192 * 256  # of a channel and a filter


def _is_a_product(size: Shape, attributes: Attributes) -> bool:
    """Whether no patch overlaps another or any padding, so that the patches are a view of x."""
    if attributes["group"] != 1 or any(attributes["pads"]):
        return False
    return set(size) == {1} or (
        size == attributes["kernel_shape"] == attributes["strides"]
        and set(attributes["dilations"]) <= {1}
        and attributes["auto_pad"] in ("NOTSET", "VALID")
    )


def _is_a_wide_line(weights: Array, attributes: Attributes) -> bool:
    """Along one axis, a patch is a run of the padded x. Winograd would treble these weights."""
    is_plain = attributes["group"] == 1 and set(attributes["dilations"]) <= {1}
    has_taps = weights.ndim == 3 and attributes["kernel_shape"] == weights.shape[2:]
    return is_plain and has_taps and math.prod(weights.shape[:2]) >= FEWEST_WIDE_PAIRS


def channels_last(weights: Array, _: Attributes) -> Ints | None:
    return (0, *range(2, weights.ndim), 1) if weights.ndim > 2 else None


def _stored_filters(weights: Array, attributes: Attributes) -> Array:
    if weights.dtype.kind in "iu":  # levels, which a DequantizeLinear passes on
        return channels_last(weights, attributes)
    if weights.ndim < 3 or weights.dtype != F32 or not weights.size:
        return None
    size, spatial = weights.shape[2:], range(2, weights.ndim)
    is_a_product = attributes["kernel_shape"] in ((), size) and _is_a_product(size, attributes)
    if is_a_product or _is_a_wide_line(weights, attributes):
        return weights.transpose(0, *spatial, 1).reshape(len(weights), -1)
    if weights.shape[1] == 1 < attributes["group"]:
        return *spatial, 0, 1
    return *spatial[:-2], 0, *spatial[-2:], 1


def _stored_transposed_filters(weights: Array, _: Attributes) -> Ints | None:
    return (1, *range(2, weights.ndim), 0) if weights.ndim > 2 else None


def _bias(bias: Array, filters: int) -> Tensor | None:
    if bias is not None and (bias.shape, bias.dtype) != ((filters,), F32):
        raise ValueError(f"the bias must be float32, of shape {(filters,)}")
    return None if bias is None else as_symbol(bias).own_tensor()


def _filters(weights: Array, order: Shape) -> Array:
    return (weights[:, :, None] if weights.ndim == 3 else weights).transpose(order)


def _overlapping_patches(x: Array, slide: Slide) -> Array:
    images, channels, length = x.shape
    padded: Any = np.pad(x.swapaxes(1, 2), [(0, 0), (slide.before, slide.after)])
    shape = images, slide.count(length), slide.size * channels
    strides = padded.shape[1] * channels, slide.stride * channels, 1
    return Symbol(padded.dense().root, 0, shape, strides)


def _separate_patches(x: Array, slides: Sequence[Slide]) -> Array:
    images, channels, *lengths = x.shape
    counts, size = list(map(Slide.count, slides, lengths)), [slide.size for slide in slides]
    depth = channels * math.prod(size)
    kept = [
        slice(0, None, slide.stride) if slide.size == 1 else slice(count * slide.size)
        for slide, count in zip(slides, counts, strict=True)
    ]
    pixels = np.moveaxis(x, 1, -1)[slice(None), *kept]
    split = [length for pair in zip(counts, size, strict=True) for length in pair]
    outer, inner = range(1, len(split), 2), range(2, len(split) + 1, 2)
    patches = pixels.reshape(images, *split, channels).transpose(0, *outer, *inner, -1)
    rows = patches.reshape(images * math.prod(counts), depth)  # evenly spaced: one long product
    return (rows if rows.strides[1] == 1 else rows.dense()).reshape(images, *counts, depth)


def _as_product(x: Array, weights: Panels, bias: Array, slides: Sequence[Slide]) -> Array:
    if x.shape[1] * math.prod([slide.size for slide in slides]) != weights.values.shape[1]:
        raise ValueError(f"the weights are not for {x.shape[1]} channels")
    is_line = len(slides) == 1 and slides[0] != Slide(stride=slides[0].stride)
    rows = _overlapping_patches(x, slides[0]) if is_line else _separate_patches(x, slides)
    addend, plain = _bias(bias, weights.outputs), activation_attributes("activation", None)
    result = shared_layer(
        rows.tensor(), weights.values, weights.outputs, addend, None, alpha=1.0, **plain
    )
    return Symbol.of(result).transpose(0, -1, *range(1, x.ndim - 1))


def _depth_in_batch(x: Array) -> Array:
    """(N·D, C, ...) from (N, C, D, ...)."""
    layers = np.moveaxis(x, 1, -1)
    return np.moveaxis(layers.reshape(len(x) * x.shape[2], *layers.shape[2:]), -1, 1)


def convolve(x: Array, weights: Array, bias: Array, slides: Sequence[Slide], groups: int) -> Array:
    weights = as_symbol(weights)
    filters, channels = weights.shape[:2]
    if groups < 1 or channels * groups != x.shape[1] or filters % groups:
        raise ValueError(f"the channels of x and the weights do not suit {groups} groups")
    if len(slides) > 2:
        return _convolve_by_depth(x, weights, bias, slides, groups)
    geometry: Attributes = geometry_of(slides) | {
        "dilation": [1, *[each.dilation for each in slides]][-2:]
    }
    addend = _bias(bias, filters)
    if channels == 1 < groups:
        x = x if filters == groups else np.repeat(x, filters // groups, 1)
        taps = _filters(weights, (2, 3, 0, 1))[..., 0].own_tensor()
        return from_images(depthwise_conv2d(as_images(x), taps, addend, **geometry), x.ndim)
    taps = _filters(weights, (0, 2, 3, 1)).own_tensor()
    return from_images(conv2d(as_images(x), taps, addend, groups=groups, **geometry), x.ndim)


def _convolve_by_depth(
    x: Array, weights: Array, bias: Array, slides: Sequence[Slide], groups: int
) -> Array:
    """The sum of a convolution for each tap of the first spatial axis."""
    slide, *others = slides
    count = slide.count(x.shape[2])
    padded = np.pad(x, [(0, 0), (0, 0), (slide.before, slide.after)])
    total: Array = None
    for tap in range(slide.size):
        layers = _depth_in_batch(padded[:, :, tap * slide.dilation :: slide.stride][:, :, :count])
        term = convolve(layers, weights[:, :, tap], None if tap else bias, others, groups)
        total = term if total is None else term + total
    return total.reshape(len(x), count, *total.shape[1:]).swapaxes(1, 2)


@translates("Conv", types=(F32,), stores={1: _stored_filters})
def convolution(
    x: Array,
    weights: Array,
    bias: Array = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    is_product = isinstance(weights, Panels)
    size = (kernel_shape or (1,) * (x.ndim - 2)) if is_product else _size(weights, kernel_shape)
    slides = slides_of(x.shape[2:], size, strides, dilations, pads, auto_pad)
    if is_product:
        return _as_product(x, weights, bias, slides)
    return convolve(x, weights, bias, slides, group)


def _size(weights: Array, kernel_shape: Ints) -> Shape:
    if kernel_shape not in ((), weights.shape[2:]):
        raise ValueError(f"kernel_shape {kernel_shape} is not that of the weights")
    return tuple(weights.shape[2:])


def _spread_length(slide: Slide, count: int) -> int:
    """What that many windows cover, without the padding. A negative one adds to it."""
    return (count - 1) * slide.stride + slide.reach - slide.before - slide.after


def _transposed(x: Array, weights: Array, bias: Array, slides: Sequence[Slide]) -> Array:
    """For no groups or dilations, and paddings that `deconv2d` takes."""
    if len(slides) > 2:
        slide, *others = slides
        channels, filters = weights.shape[:2]
        stacked = weights.swapaxes(1, 2).reshape(channels, -1, *weights.shape[3:])
        parts = _transposed(_depth_in_batch(x), stacked, None, others)
        parts = parts.reshape(len(x), x.shape[2], slide.size, filters, *parts.shape[2:])
        result = add_windows(parts.swapaxes(1, 3), 2, slide, _spread_length(slide, x.shape[2]))
        return result if bias is None else result + bias.reshape(filters, *[1] * len(slides))
    result = deconv2d(
        as_images(x),
        _filters(weights, (1, 2, 3, 0)).own_tensor(),
        _bias(bias, weights.shape[1]),
        output_padding=[0, *[max(-slide.after, 0) for slide in slides]][-2:],
        **geometry_of([slide._replace(after=max(slide.after, 0)) for slide in slides]),
    )
    return from_images(result, x.ndim)


def _transposed_by_spacing(
    x: Array, weights: Array, bias: Array, slides: Sequence[Slide], groups: int
) -> Array:
    """Any transposed convolution is a plain one, of x with zeros between its pixels."""
    for axis, slide in enumerate(slides, 2):
        length = _spread_length(slide, x.shape[axis]) + slide.reach - 1
        source, gap = np.divmod(np.arange(length) + slide.before - slide.reach + 1, slide.stride)
        x = take_or_fill(x, np.where(gap == 0, source, -1), axis)
    channels, filters, *size = weights.shape
    turned = weights.reshape(groups, channels // groups, filters, *size).swapaxes(1, 2)
    turned = turned.reshape(groups * filters, channels // groups, *size)
    flipped = turned[..., *[slice(None, None, -1)] * len(size)]
    return convolve(x, flipped, bias, [Slide(s.size, dilation=s.dilation) for s in slides], groups)


@translates("ConvTranspose", types=(F32,), stores={1: _stored_transposed_filters})
def transposed_convolution(
    x: Array,
    weights: Array,
    bias: Array = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    lengths, weights = x.shape[2:], as_symbol(weights)
    pads = pads if auto_pad == "NOTSET" and not output_shape else ()
    slides = slides_of(lengths, _size(weights, kernel_shape), strides, dilations, pads)
    if group < 1 or len(weights) != x.shape[1] or len(weights) % group:
        raise ValueError(f"the channels of x and the weights do not suit {group} groups")
    extras = for_axes("output_padding", output_padding, len(slides), 0)
    wanted = for_axes("output_shape", output_shape[-len(slides) :], len(slides), 1)
    for axis, (slide, length, extra) in enumerate(zip(slides, lengths, extras, strict=True)):
        if output_shape or auto_pad.startswith("SAME"):
            total = _spread_length(slide, length) + extra
            total -= wanted[axis] if output_shape else length * slide.stride
            slide = slide.padded_by(total, auto_pad) if total > 0 else slide._replace(after=total)
        slides[axis] = slide._replace(after=slide.after - extra)
        if min(length, _spread_length(slides[axis], length)) < 1:
            raise ValueError("the padding leaves no pixels")
    if group == 1 and all(each.dilation == 1 and -each.after < each.stride for each in slides):
        return _transposed(x, weights, bias, slides)
    return _transposed_by_spacing(x, weights, bias, slides, group)


@translates("Col2Im", by_value=(1, 2))
def columns_to_images(
    columns: Array,
    image_shape: Array,
    block_shape: Array,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    lengths, size = tuple(image_shape.tolist()), tuple(block_shape.tolist())
    slides = slides_of(lengths, size, strides, dilations, pads)
    counts, taps = list(map(Slide.count, slides, lengths)), math.prod(size)
    if columns.shape[2:] != (math.prod(counts),) or columns.shape[1] % taps or min(lengths) < 0:
        raise ValueError(f"the columns are not those of blocks {size} in an image of {lengths}")
    x = columns.reshape(len(columns), columns.shape[1] // taps, *size, *counts)
    for axis, (slide, length) in enumerate(zip(slides, lengths, strict=True), 2):
        x = add_windows(np.moveaxis(x, 2 + len(size), axis + 1), axis, slide, length)
    return x
