"""Finding the least and greatest pixels."""

from __future__ import annotations

from typing import NamedTuple

from pycompute._graph.nodes import Write, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import I64, Input, Output, Shape
from pycompute._ops.batches import batched
from pycompute._ops.images import as_image
from pycompute._ops.statistics.common import COUNTED_TYPES, over_whole, require_pixels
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
@batched("src")
def min_max_location(
    src: Input, *, max_locations: int | None = None, out: Output = None
) -> MinMaxLocation:
    """`(min, max, min_point, max_point, min_count, max_count)` of all channels together.

    A point is the first `(x, y)` in raster order, or with `max_locations=n` a list of the first n.
    If there is a NaN, it is both extremes.
    """
    image = as_image("src", src, COUNTED_TYPES)
    require_pixels(image)
    value, count = Write((), image.dtype), Write((), I64)
    points = Write(_points_shape(max_locations, image.tensor.size), I64)
    writes = [value, value, points, points, count, count]
    result = MinMaxLocation(
        *over_whole(typed("min_max_location", image.dtype), image, writes, 0.018)
    )
    if max_locations is not None:
        result.min_point.total, result.max_point.total = result.min_count, result.max_count
    return result
