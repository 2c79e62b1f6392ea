"""Finding the least and greatest pixels."""

from __future__ import annotations

from typing import NamedTuple

from pycompute._graph.nodes import Write
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, I16, I64, U8, Input, Output, Shape, as_tensor
from pycompute._ops.images import Image
from pycompute._ops.statistics.common import over_whole, require_pixels
from pycompute._pycompute import as_integer

MAX_SPARE_LOCATIONS = 2**24  # a longer list is accepted only for an image that could fill it


class MinMaxLocation(NamedTuple):
    min: Output
    max: Output
    min_point: Output
    max_point: Output
    min_count: Output
    max_count: Output


def _points_shape(max_locations: object, pixels: int) -> Shape:
    if max_locations is None:
        return (2,)
    capacity, most = as_integer("max_locations", max_locations), max(pixels, MAX_SPARE_LOCATIONS)
    if not 1 <= capacity <= most:
        raise ValueError(f"max_locations must be None, or from 1 to {most}; got {max_locations!r}")
    return capacity, 2


@operation
def min_max_location(
    src: Input, *, max_locations: int | None = None, out: Output = None
) -> MinMaxLocation:
    """`(min, max, min_point, max_point, min_count, max_count)` of an `(H, W)` image.

    It takes uint8, int16 or float32. A point is the first `(x, y)` in raster order, or with
    `max_locations=n` a list of the first n. If there is a NaN, it is both extremes.
    """
    tensor = as_tensor(
        "src", src, [U8, I16, F32], prefer=U8 if isinstance(src, (list, tuple)) else None
    )
    if tensor.ndim != 2:
        raise ValueError(f"src must have shape (H, W); got {tensor.shape}")
    image = Image(tensor)
    require_pixels(image)
    value, count = Write((), image.dtype), Write((), I64)
    points = Write(_points_shape(max_locations, tensor.size), I64)
    writes = [value, value, points, points, count, count]
    result = MinMaxLocation(*over_whole("min_max_location", image, writes, 0.018))
    if max_locations is not None:
        result.min_point.total, result.max_point.total = result.min_count, result.max_count
    return result
