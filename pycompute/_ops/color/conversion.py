"""Converting between pixel formats."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from enum import StrEnum
from typing import TypeAlias

import numpy as np

from pycompute._graph.nodes import Attribute
from pycompute._graph.operation import operation, public
from pycompute._graph.tensors import U8, DType, Input, Output, Tensor, list_dtypes
from pycompute._ops.batches import batched
from pycompute._ops.color.extraction import extract_yuv, with_channel_axis
from pycompute._ops.color.formats import (
    FORMATS,
    ColorFormat,
    Format,
    Model,
    as_source,
    as_target,
    check_size,
    luma_alone,
)
from pycompute._ops.color.models import Affine, mixed, remodelled, reordered, white_of
from pycompute._ops.color.planes import Frame, one_plane, planes_node
from pycompute._ops.options import as_choice, as_flag

Picture: TypeAlias = Tensor | tuple[Tensor, ...]


@public
class ColorStandard(StrEnum):
    """The ITU-R recommendation that says how much red, green and blue weigh in luma."""

    BT601 = "bt601"
    BT709 = "bt709"


RED_AND_BLUE = {ColorStandard.BT601: (0.299, 0.114), ColorStandard.BT709: (0.2126, 0.0722)}
# Small whole numbers in which red and blue each share with green, so that green's parts add up to
# its weight: 0.299 * 32/32 + 0.114 * 48/19 = 0.587. See csrc/image/color/gray.c.
SHARES = {ColorStandard.BT601: ((32, 32), (19, 48)), ColorStandard.BT709: ((16, 48), (55, 59))}
GRAY_ONE = 1 << 21
WEIGHT_ONE, BIAS_ONE = 1 << 13, 1 << 6  # as in csrc/image/color/matrix.h
RGB = FORMATS[ColorFormat.RGB]
MATRIX_NANOSECONDS = 0.05  # for each pixel


@functools.cache
def _encoding(
    format: Format, standard: ColorStandard, full_range: bool, dtype: DType = U8
) -> tuple[Affine, Affine]:
    """The affine maps from full-range Y, and U and V around zero, to the channels, and back."""
    red, blue = RED_AND_BLUE[standard]
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    affine = np.eye(4)
    if format.is_yuv:
        # Wider integers have the levels of uint8 in their high byte, as video does.
        white = white_of(dtype)
        level, middle = (
            (1 / 255, 0.5) if dtype.kind == "f" else ((white + 1) / 256, (white + 1) / 2)
        )
        affine[:3, :3] *= 1 if full_range else np.array([219, 224, 224]) * level / white
        affine[:3, 3] = 0 if full_range else 16 * level, middle, middle
    elif format.pixel:
        affine[:3, :3] = np.linalg.inv(to_yuv)[:: -1 if format.swapped else 1]
    return affine, np.linalg.inv(affine)


@functools.cache
def _attributes_of(
    source: Format, target: Format, standard: ColorStandard, full_range: bool
) -> dict[str, Attribute]:
    """The weights and biases are in fixed point, for channels in memory order."""
    encode = _encoding(target, standard, full_range)[0]
    affine = (encode @ _encoding(source, standard, full_range)[1])[:3]
    # The kernel centres its inputs, and rounds down.
    biases = affine @ [128, 128, 128, 1] + 0.5
    return {
        "arrangements": (source.arrangement, target.arrangement),
        "swapped": (int(source.swapped), int(target.swapped)),
        "weights": tuple(round(weight * WEIGHT_ONE) for weight in affine[:, :3].ravel().tolist()),
        "biases": tuple(round(bias * BIAS_ONE) for bias in biases.tolist()),
    }


@functools.cache
def _gray_weights(standard: ColorStandard, swapped: bool) -> tuple[Attribute, Attribute]:
    step = -1 if swapped else 1
    shares, weights = SHARES[standard][::step], RED_AND_BLUE[standard][::step]
    outer = tuple(round(GRAY_ONE * w / own) for w, (own, _) in zip(weights, shares, strict=True))
    return shares[0] + shares[1], outer


def _rgb_to_gray(
    tensors: Sequence[Tensor], frame: Frame, source: Format, standard: ColorStandard
) -> Tensor:
    inner, outer = _gray_weights(standard, source.swapped)
    return planes_node(
        "color_gray",
        tensors,
        frame,
        one_plane(frame.size),
        work=MATRIX_NANOSECONDS,
        inner=inner,
        outer=outer,
    )[0]


def _as_picture(results: Sequence[Tensor], target: Format) -> Picture:
    return target.planes(*results) if target.planes and len(results) > 1 else results[0]


def _wide_map(
    source: Format, target: Format, standard: ColorStandard, full_range: bool, dtype: DType
) -> Affine:
    if source == target:
        return np.eye(4)
    source, target = (RGB if each.model == Model.RGB else each for each in (source, target))
    decode = _encoding(RGB if source.model == Model.GRAY else source, standard, full_range, dtype)[
        1
    ]
    return _encoding(target, standard, full_range, dtype)[0] @ decode


def conversion_node(
    tensors: Sequence[Tensor],
    frame: Frame,
    source: Format,
    target: Format,
    out: object,
    standard: ColorStandard = ColorStandard.BT601,
    full_range: bool = False,
) -> Picture:
    """Between gray, RGB and YUV, or from any format to itself."""
    dtype = tensors[0].dtype
    frames, formats = (frame, as_target(out, target, frame.size, dtype.itemsize)), (source, target)
    if dtype is not U8:
        if not source.is_yuv and target.pixel:
            return reordered(tensors, frames, formats)
        affine = _wide_map(source, target, standard, full_range, dtype)
        return _as_picture(mixed(tensors, frames, formats, affine), target)
    results = planes_node(
        "color_convert",
        tensors,
        frame,
        frames[1],
        granule=max(source.column_step, target.column_step),
        work=MATRIX_NANOSECONDS * (source.is_yuv != target.is_yuv),
        **_attributes_of(source, target, standard, full_range),
    )
    return _as_picture(results, target)


def _converted(
    src: object,
    source: Format,
    target: Format,
    out: object,
    standard: ColorStandard,
    full_range: bool,
) -> Picture:
    tensors, frame = as_source("src", src, source)
    dtype, models = tensors[0].dtype, {source.model, target.model}
    if dtype not in target.dtypes:
        raise TypeError(f"src must be {list_dtypes(target.dtypes)} for {target.name}; got {dtype}")
    check_size("src", frame.size, target)
    if source != target and models & {Model.HSV, Model.LAB}:
        if Model.RGB not in models:
            rgb = _converted(src, source, RGB, None, standard, full_range)
            return _converted(rgb, RGB, target, out, standard, full_range)
        frames = frame, as_target(out, target, frame.size, dtype.itemsize)
        return remodelled(tensors, frames, (source, target))
    if target.model == Model.GRAY:
        if source == target or (source.is_yuv and full_range):
            return extract_yuv(tensors, frame, source, 0)
        if dtype is U8 and not source.is_yuv:
            return _rgb_to_gray(tensors, frame, source, standard)
        if dtype is U8 and source.planes:  # only luma is read
            tensors, frame = tensors[:1], Frame(frame.size, frame.shapes, frame.planes[:1])
            source = luma_alone(source)
    return conversion_node(tensors, frame, source, target, out, standard, full_range)


@operation
@batched("src", then=with_channel_axis)
def color_convert(
    src: Input | Sequence[Input],
    source: ColorFormat | str,
    target: ColorFormat | str,
    *,
    standard: ColorStandard | str = "bt601",
    full_range: bool = False,
    out: Output = None,
) -> Picture:
    """An image in another format, with the same dtype. Integers are within 1 of exact.

    `gray` is `(H, W)`; `rgb`, `bgr`, `rgba`, `bgra`, `hsv` and `lab` are `(H, W, C)`; `yuyv` and
    `uyvy` are `(H, W, 2)`; `nv12`, `nv21` and `i420` are `(H·3/2, W)`; `yuv444` is `(3, H, W)`. For
    the last four, `src` and `out` may be tuples of planes, and 4:2:0 with an odd side always is.

    White, and a new alpha, is an integer type's largest value, and 1 for floats. `hsv` and `lab`
    have OpenCV's ranges. Subsampled formats are uint8, and chroma is averaged down and repeated up.
    `full_range` describes the YUV side; `gray` is always full range.
    """
    origin = FORMATS[as_choice("source", source, ColorFormat)]
    goal = FORMATS[as_choice("target", target, ColorFormat)]
    standard = as_choice("standard", standard, ColorStandard)
    return _converted(src, origin, goal, out, standard, as_flag("full_range", full_range))
