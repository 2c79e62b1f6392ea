"""Pooling. What our kernel does not cover is pooled along one axis after another."""

import math
from collections.abc import Sequence

import numpy as np

from pycompute._graph.tensors import F32, I64, U8
from pycompute._ops.nn.pooling import pool
from pycompute._symbols.symbol import Array
from pycompute.onnx._operators.registry import Flag, Ints, translates
from pycompute.onnx._operators.windows import (
    AutoPad,
    Slide,
    aligned,
    as_images,
    from_images,
    geometry_of,
    slides_of,
    take_or_fill,
)
from pycompute.onnx._types import FLOATS, NUMBERS


def _suits_the_kernel(slides: Sequence[Slide]) -> bool:
    return len(slides) <= 2 and all(
        slide.dilation == 1 and max(slide.before, slide.after) < slide.size for slide in slides
    )


def _pool(x: Array, kind: str, slides: Sequence[Slide], **options: bool) -> Array:
    for slide, length in zip(slides, x.shape[2:], strict=True):
        slide.count(length, options["ceil_mode"])  # which refuses it in the model's own terms
    if len(slides) == 1:  # as a column, since threads share rows
        return _pool(x[..., None], kind, [*slides, Slide()], **options)[..., 0]
    size = [slide.size for slide in slides]
    return from_images(pool(as_images(x), kind, size=size, **geometry_of(slides), **options), 4)


def _places(x: Array, slides: Sequence[Slide], ceil_mode: int) -> list[tuple[int, np.ndarray]]:
    """Each spatial axis, with the places of its windows' taps."""
    return [
        (axis, slide.places(slide.count(x.shape[axis], bool(ceil_mode))))
        for axis, slide in enumerate(slides, 2)
    ]


def _sums(x: Array, places: Sequence[tuple[int, np.ndarray]]) -> Array:
    for axis, table in places:
        x = take_or_fill(x, table, axis).sum(axis + 1)
    return x


def _lowest(x: Array) -> Array:
    return -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min


def _maxima_and_indices(
    x: Array, places: Sequence[tuple[int, np.ndarray]], by_columns: bool
) -> tuple[Array, Array]:
    """Of equal maxima, the first in the order of rows has its index given."""
    shape, beyond = x.shape, np.iinfo(np.int64).max
    indices: Array = 0
    for axis, table in reversed(places):
        taps = take_or_fill(x, table, axis, _lowest(x))
        most = taps.max(axis + 1, keepdims=True)
        is_inside = aligned((table >= 0) & (table < shape[axis]), axis, taps.ndim)
        earlier = take_or_fill(indices, table, axis) if axis + 1 < x.ndim else 0
        own = earlier + aligned(table * math.prod(shape[axis + 1 :]), axis, taps.ndim)
        wins = ((taps == most) | np.isnan(taps)) & is_inside & (earlier != beyond)
        x, indices = most.squeeze(axis + 1), np.where(wins, own, beyond).min(axis + 1)
    is_found = indices != beyond
    if by_columns:
        indices = sum(
            indices // math.prod(shape[axis + 1 :]) % shape[axis] * math.prod(shape[2:axis])
            for axis, _ in places
        )
    planes = np.arange(shape[0] * shape[1]).reshape(shape[:2]) * math.prod(shape[2:])
    return x, np.where(is_found, indices + aligned(planes, 0, x.ndim), -1)


@translates("MaxPool", types=NUMBERS, result=(None, I64))
def max_pool(
    x: Array,
    *,
    outputs: int,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: Flag = 0,
    strides: Ints = (),
) -> Array:
    slides = slides_of(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad)
    if outputs > 1:
        return _maxima_and_indices(x, _places(x, slides, ceil_mode), bool(storage_order))
    if x.dtype in (F32, U8) and _suits_the_kernel(slides):
        return _pool(x, "max", slides, ceil_mode=bool(ceil_mode))
    for axis, table in _places(x, slides, ceil_mode):
        x = take_or_fill(x, table, axis, _lowest(x)).max(axis + 1)
    return x


@translates("AveragePool", types=FLOATS)
def average_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    count_include_pad: Flag = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    slides = slides_of(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad)
    if x.dtype == F32 and _suits_the_kernel(slides):
        return _pool(
            x, "average", slides, ceil_mode=bool(ceil_mode), exclude_padding=not count_include_pad
        )
    places, counts = _places(x, slides, ceil_mode), np.ones((), x.dtype)
    for (axis, table), slide in zip(places, slides, strict=True):
        before, after = (slide.before, slide.after) if count_include_pad else (0, 0)
        is_counted = (table >= -before) & (table < x.shape[axis] + after)
        # Runtimes never count what hangs over the end of the padding. ONNX's own cases do, and
        # only they have dilations.
        is_counted |= bool(count_include_pad) and slide.dilation > 1
        counts = counts * aligned(is_counted.sum(1).astype(x.dtype), axis, x.ndim)
    return _sums(x, places) / counts


def _as_power(p: int) -> int:
    if p < 1:
        raise ValueError(f"p must be at least 1; got {p}")
    return p


@translates("LpPool", types=FLOATS)
def lp_pool(
    x: Array,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints = (),
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    slides = slides_of(x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad)
    return _sums(abs(x) ** _as_power(p), _places(x, slides, ceil_mode)) ** (1 / p)


def _spatial_axes(x: Array) -> tuple[int, ...]:
    return tuple(range(2, x.ndim))


@translates("GlobalAveragePool", types=FLOATS)
def global_average_pool(x: Array) -> Array:
    return x.mean(_spatial_axes(x), keepdims=True)


@translates("GlobalMaxPool")
def global_max_pool(x: Array) -> Array:
    return x.max(_spatial_axes(x), keepdims=True)


@translates("GlobalLpPool", types=FLOATS)
def global_lp_pool(x: Array, *, p: int = 2) -> Array:
    return (abs(x) ** _as_power(p)).sum(_spatial_axes(x), keepdims=True) ** (1 / p)


@translates("MaxUnpool", is_eager=True)
def max_unpool(
    x: np.ndarray,
    indices: np.ndarray,
    output_shape: np.ndarray | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    slides = slides_of(x.shape[2:], kernel_shape, strides, (), pads)
    shape = x.shape[:2] + tuple(
        (length - 1) * slide.stride + slide.size - slide.before - slide.after
        for length, slide in zip(x.shape[2:], slides, strict=True)
    )
    result = np.zeros(shape if output_shape is None else output_shape.tolist(), x.dtype)
    if indices.shape != x.shape:
        raise ValueError(f"the indices must have the shape {x.shape} of x; got {indices.shape}")
    if indices.size and not 0 <= indices.min() <= indices.max() < result.size:
        raise IndexError(f"an index is out of range for a result of shape {result.shape}")
    result.reshape(-1)[indices] = x
    return result
