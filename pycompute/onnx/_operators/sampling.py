"""Sampling at coordinates that the model computes."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pycompute._graph.tensors import F32
from pycompute._symbols.symbol import Array
from pycompute.onnx._operators.convolutions import convolve
from pycompute.onnx._operators.registry import Flag, Ints, translates
from pycompute.onnx._operators.resizing import cubic_weight
from pycompute.onnx._operators.windows import Slide, aligned, slides_of
from pycompute.onnx._types import FLOATS

Padding: TypeAlias = Literal["zeros", "border", "reflection"]


class Tap(NamedTuple):
    """Along one axis, for all samples."""

    place: Array
    weight: Array
    is_inside: Array


def _reflected(index: Array, length: int, align_corners: bool) -> Array:
    """The mirror stands in the middle of an edge's pixel, or else just beyond it."""
    period = max(2 * (length - align_corners), 1)
    index = index % period
    return np.minimum(index, period - (not align_corners) - index)


def _taps(
    coordinates: Array, length: int, mode: str, padding: Padding, align_corners: bool = False
) -> list[Tap]:
    if padding != "reflection":  # which keeps an infinity from making the weights NaN
        coordinates = np.clip(coordinates, -3, length + 2)
    weights: dict[int, Array]
    if mode == "nearest":
        base, weights = np.rint(coordinates), {0: 1}
    else:
        base = np.floor(coordinates)
        part = coordinates - base
        weights = {0: 1 - part, 1: part}
        if mode.endswith("cubic"):
            distances = {-1: 1 + part, 0: part, 1: 1 - part, 2: 2 - part}
            weights = {i: cubic_weight(each, -0.75, i in (0, 1)) for i, each in distances.items()}
    taps = []
    for offset, weight in weights.items():
        index = base + offset
        if padding == "reflection":
            index = _reflected(index, length, align_corners)
        inside = np.where(index > 0, np.minimum(index, length - 1), 0)  # also for NaN
        taps.append(Tap(inside.astype(np.int64), weight, padding != "zeros" or inside == index))
    return taps


def _sampled(x: Array, taps: Sequence[Sequence[Tap]]) -> Array:
    """(N, ..., C) from (N, C, ...), with the taps of each spatial axis, which are (N, ...)."""
    images, channels, *lengths = x.shape
    pixels = np.moveaxis(x, 1, -1).reshape(images * math.prod(lengths), channels)
    total: Array = None
    for corner in itertools.product(*taps):
        index: Array = aligned(np.arange(images), 0, corner[0].place.ndim)
        is_inside: Array = True
        for tap, length in zip(corner, lengths, strict=True):
            index, is_inside = index * length + tap.place, is_inside & tap.is_inside
        term = np.take(pixels, index, 0)
        if is_inside is not True:
            term = np.where(is_inside[..., None], term, x.dtype.type(0))
        if len(taps[0]) > 1:
            weight: Array = math.prod(tap.weight for tap in corner)
            term = term * weight[..., None]
        total = term if total is None else total + term
    return total


@translates("GridSample", types=FLOATS)
def grid_sample(
    x: Array,
    grid: Array,
    *,
    align_corners: Flag = 0,
    mode: Literal["nearest", "linear", "bilinear", "cubic", "bicubic"] = "linear",
    padding_mode: Padding = "zeros",
) -> Array:
    lengths = x.shape[2:]
    fits = grid.ndim == x.ndim and (grid.shape[0], grid.shape[-1]) == (len(x), len(lengths))
    if not 1 <= len(lengths) <= 3 or not fits or 0 in lengths:
        raise ValueError(
            f"a grid of shape {grid.shape} does not suit x of shape {x.shape}, which must have one"
            " to three spatial axes, with pixels"
        )
    taps = []
    for axis, length in enumerate(lengths):
        share = grid[..., -1 - axis] + 1
        coordinates = share / 2 * (length - 1) if align_corners else (share * length - 1) / 2
        taps.append(_taps(coordinates, length, mode, padding_mode, bool(align_corners)))
    return np.moveaxis(_sampled(x, taps).astype(x.dtype), -1, 1)


@translates("AffineGrid", types=FLOATS, by_value=(1,))
def affine_grid(theta: Array, size: np.ndarray, *, align_corners: Flag = 0) -> Array:
    shape = size.ravel().tolist()
    axes = len(shape) - 2
    if axes not in (2, 3) or theta.shape != (shape[0], axes, axes + 1) or min(shape) < 0:
        raise ValueError(f"theta of shape {theta.shape} does not suit the size {shape}")
    matrices = theta.reshape(len(theta), *[1] * axes, axes, axes + 1)
    grid = matrices[..., axes]
    for axis, length in enumerate(shape[2:]):
        end = 1 if align_corners else 1 - 1 / max(length, 1)
        shares = aligned(np.linspace(-end, end, length, dtype=theta.dtype), axis, axes + 1)
        grid = grid + shares * matrices[..., axes - 1 - axis]
    return grid


@translates("DeformConv", types=(F32,))
def deformable_convolution(
    x: Array,
    weights: Array,
    offsets: Array,
    bias: Array | None = None,
    mask: Array | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    """Each tap is sampled for each output, and a product then weighs those patches."""
    lengths, size = x.shape[2:], weights.shape[2:]
    slides = slides_of(lengths, kernel_shape or size, strides, dilations, pads)
    counts = tuple(map(Slide.count, slides, lengths))
    images, channels = x.shape[:2]
    axes, terms = len(size), math.prod(size)
    expected = (images, offset_group * terms * axes, *counts)
    if axes > 3 or offset_group < 1 or channels % offset_group or offsets.shape != expected:
        raise ValueError(
            f"offsets of shape {offsets.shape} do not suit x of shape {x.shape} and weights of"
            f" shape {weights.shape}, with at most three spatial axes and {offset_group} groups"
        )
    layers, pixels = images * offset_group, math.prod(counts)
    shifts = offsets.reshape(layers, terms, axes, pixels)
    outputs, own = (np.indices(shape).reshape(axes, -1) for shape in (counts, size))
    taps = []
    for axis, slide in enumerate(slides):
        places = slide.places(counts[axis])[outputs[axis], own[axis][:, None]].astype(F32)
        taps.append(_taps(shifts[:, :, axis] + places, lengths[axis], "linear", "zeros"))
    patches = _sampled(x.reshape(layers, channels // offset_group, *lengths), taps)
    if mask is not None:
        patches = patches * mask.reshape(layers, terms, pixels, 1)
    patches = patches.transpose(0, 3, 1, 2).reshape(images, channels, terms, pixels)
    filters = weights.reshape(*weights.shape[:2], terms, 1)
    result = convolve(patches, filters, bias, [Slide(terms), Slide()], group)
    return result.reshape(images, len(weights), *counts)
