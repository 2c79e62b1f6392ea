"""Boxes, and the regions that they cover."""

import math
from typing import Any, Literal

import numpy as np

from pycompute._graph.tensors import F32, I64, Shape
from pycompute._ops.nn.detection import pool_regions, suppress_boxes
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Flag, Ints, translates
from pycompute.onnx._operators.selection import nonzero
from pycompute.onnx._types import FLOATS

MOST_SAMPLES = 256  # along each side of a bin


def _number(given: Array, default: Any) -> Any:
    return default if given is None or not given.size else given.item()


@translates("NonMaxSuppression", types=(F32,), result=I64, is_eager=True)
def non_max_suppression(
    boxes: Array,
    scores: Array,
    most_boxes: Array = None,
    iou_threshold: Array = None,
    score_threshold: Array = None,
    *,
    center_point_box: Flag = 0,
) -> Array:
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4) or scores.dtype != F32:
        raise ValueError(
            "it needs boxes (images, count, 4) and float scores (images, classes, count)"
        )
    most, overlap = min(_number(most_boxes, 0), scores.shape[2]), _number(iou_threshold, 0.0)
    if not 0 <= overlap <= 1:
        raise ValueError(f"iou_threshold must be from 0 to 1; got {overlap}")
    least = _number(score_threshold, None)
    if most <= 0 or not scores.size:
        return np.empty((0, 3), I64)
    kept = suppress_boxes(boxes, scores, most, overlap, least, bool(center_point_box))
    is_kept = kept >= 0
    chosen = nonzero(is_kept).T.copy()
    chosen[:, 2] = kept[is_kept]
    return chosen


def _pooled(x: Symbol, boxes: Array, owners: Array, bins: Shape, **options: Any) -> Array:
    if x.ndim != 4 or owners.ndim != 1 or boxes.shape != (len(owners), 4) or boxes.dtype != x.dtype:
        raise ValueError(
            "it needs NCHW images, and for each region a box of their type and an index"
        )
    if len(bins) != 2 or min(bins) < 1 or not all(x.shape[2:]):
        raise ValueError(f"the images and the bins need a height and a width; got bins {bins}")
    if not len(boxes) or not x.shape[1]:
        return np.empty((len(boxes), x.shape[1], *bins), x.dtype)
    numbers = np.arange(len(x), dtype=I64)
    checked = np.take(as_symbol(numbers), np.where(owners < 0, len(x), owners.astype(I64)), 0)
    images, boxes, owners = (
        as_symbol(each).dense().tensor() for each in (x.transpose(0, 2, 3, 1), boxes, checked)
    )
    return Symbol.of(pool_regions(images, boxes, owners, bins, **options)).transpose(0, 3, 1, 2)


@translates("RoiAlign", types=FLOATS)
def roi_align(
    x: Symbol,
    boxes: Array,
    owners: Array,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] | None = None,
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    opset: int,
) -> Array:
    if not 0 <= sampling_ratio <= MOST_SAMPLES:
        raise ValueError(f"sampling_ratio must be from 0 to {MOST_SAMPLES}; got {sampling_ratio}")
    is_shifted = opset >= 16 and coordinate_transformation_mode != "output_half_pixel"
    return _pooled(
        x,
        boxes,
        owners,
        (output_height, output_width),
        aligns=True,
        scale=spatial_scale,
        shift=0.5 if is_shifted else 0,
        least_length=-math.inf if is_shifted else 1,
        samples=sampling_ratio,
        takes_maximum=mode == "max",
    )


@translates("MaxRoiPool", types=FLOATS)
def max_roi_pool(
    x: Symbol, regions: Array, *, pooled_shape: Ints, spatial_scale: float = 1.0
) -> Array:
    if regions.ndim != 2 or regions.shape[1] != 5:
        raise ValueError("the regions must have shape (count, 5)")
    return _pooled(
        x, regions[:, 1:], regions[:, 0], pooled_shape, aligns=False, scale=spatial_scale
    )
