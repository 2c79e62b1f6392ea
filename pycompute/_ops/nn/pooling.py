"""Pooling over sliding windows, and over boxes."""

import math
import operator
from collections.abc import Sequence
from enum import StrEnum

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, SAME, Read, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, U8, Input, Output, Shape, Tensor, as_tensor
from pycompute._ops.nn.common import (
    Geometry,
    as_extents,
    as_nhwc,
    read_nhwc,
    read_pixels,
    write_nhwc,
)
from pycompute._ops.options import as_choice, as_finite, as_flag, code_of


class PoolKind(StrEnum):
    """In the order of csrc/nn/pool.c."""

    MAX = "max"
    AVERAGE = "average"
    RMS = "rms"


def _size_rounded_up(geometry: Geometry, shape: Shape) -> Shape:
    """A last window may hang over the end, but must start before the padding there."""
    lengths = []
    for axis, (size, stride) in enumerate(zip(geometry.size, geometry.stride, strict=True)):
        before, after = geometry.padding[axis::2]
        end = before + shape[1 + axis]
        lengths.append(min(-((size - end - after) // stride) + 1, -(-end // stride)))
    return tuple(lengths) if min(lengths) > 0 else geometry.output_size(shape)


@operation
def pool(
    x: Input,
    kind: str,
    *,
    size: int | Sequence[int] | None = None,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
    exclude_padding: bool = True,
    out: Output = None,
) -> Tensor:
    """The `max`, `average` or `rms` of each window of an (N, H, W, C) array.

    Without a `size` the window is the image, which gives (N, 1, 1, C). `stride` defaults to `size`.
    Padding is less than the size; it never wins a maximum, and counts in a mean as zeros only if
    `exclude_padding` is False. `ceil_mode` keeps a last window that hangs over the end. float32, or
    uint8 for `max` and `average`, which is rounded to nearest even.
    """
    fold = as_choice("kind", kind, PoolKind)
    images = as_nhwc("x", x, (F32,) if fold == "rms" else (F32, U8))
    batch, height, width, channels = images.shape
    if not height * width:
        raise ValueError(f"x must have pixels to pool; got (N, H, W, C) = {images.shape}")
    size = (height, width) if size is None else size
    geometry = Geometry(size, size if stride is None else stride, padding)
    if any(map(operator.ge, geometry.padding, geometry.size * 2)):
        raise ValueError(f"padding must be less than the size {geometry.size}; got {padding!r}")
    rounds_up = as_flag("ceil_mode", ceil_mode)
    plane = (_size_rounded_up if rounds_up else Geometry.output_size)(geometry, images.shape)
    shape = batch, *plane, channels
    reads = math.prod(shape) * math.prod(geometry.size)
    return node(
        "pool",
        [read_nhwc(images)],
        [write_nhwc(shape, images.dtype)],
        cost=(reads * images.dtype.itemsize + images.nbytes) * NANOSECONDS_PER_BYTE,
        cuts=(1, 1),
        kind=code_of(fold),
        exclude_padding=as_flag("exclude_padding", exclude_padding),
        **geometry.attributes,
    )[0]


@operation
def roi_pool(
    x: Input,
    boxes: Input,
    shape: int | Sequence[int],
    *,
    spatial_scale: float = 1,
    out: Output = None,
) -> Tensor:
    """The maxima of a grid of bins over each box, as torchvision's: (boxes, *shape, C).

    `x` is (N, H, W, C), and the rows of `boxes` are (batch, x1, y1, x2, y2), both float32. A bin
    outside the image is 0, and so is a box with a NaN or with no such batch index.
    """
    images, regions = as_nhwc("x", x), as_tensor("boxes", boxes, (F32,), prefer=F32)
    if regions.shape[1:] != (5,):
        raise ValueError(f"boxes must have rows of (batch, x1, y1, x2, y2); got {regions.shape}")
    result = len(regions), *as_extents("shape", shape), images.shape[3]
    return node(
        "roi_pool",
        [read_pixels(images), Read(regions, SAME)],
        [write_nhwc(result)],
        cost=math.prod(result) * 40 * NANOSECONDS_PER_BYTE,
        cuts=(1, 1),
        spatial_scale=as_finite("spatial_scale", spatial_scale, positive=True),
    )[0]
