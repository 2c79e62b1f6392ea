"""Contours and polygons. Their number and lengths depend on the values, so they are plain functions
of host arrays, around private operations.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pycompute._graph.nodes import Layout, Read, Write, node
from pycompute._graph.operation import Operation, public
from pycompute._graph.tensors import I32, I64, Tensor
from pycompute._ops.host import as_host_array, as_host_points
from pycompute._ops.lists import Limit
from pycompute._ops.options import as_flag, is_real, to_float
from pycompute._ops.regions.masks import as_mask
from pycompute._pycompute import run_unrecorded

# A mask with more border pixels takes a second call.
USUAL_PIXELS_PER_POINT, SPARE_POINTS = 6, 4096
SIDES_PER_PIXEL = 4  # a border has at most a point for each
LEAST_POLYGON_ROWS = 64


@Operation
def _trace(mask: Tensor, holes: bool, *, max_points: int | None = None) -> tuple[Tensor, ...]:
    """The points of all contours, and where each contour ends, each with its total."""
    image = as_mask(mask)
    pixels = image.tensor.size
    usual = pixels // USUAL_PIXELS_PER_POINT + SPARE_POINTS
    limit = Limit("max_points", max_points, SIDES_PER_PIXEL * pixels, usual)
    points, point_total, ends, total = outputs = node(
        "contours",
        [image.read()],
        [
            Write((limit.capacity, 2), I32, Layout.DENSE),
            Write((), I64),
            Write((limit.capacity,), I64),
            Write((), I64),
        ],
        cost=pixels * 0.1,
        cuts=None,
        forks=True,
        holes=holes,
    )
    limit.mark([points], point_total)
    limit.mark([ends], total)
    return outputs


@Operation
def _simplify(points: Tensor, count: int, tolerance: float) -> tuple[Tensor, ...]:
    """Which of the first `count` points stay, and how many: none if a point is not finite."""
    reads, writes = (
        [Read(points, layout=Layout.DENSE)],
        [Write((len(points),), I64), Write((), I64)],
    )
    cost = len(points) * 10
    return node(
        "simplify_polygon", reads, writes, cost=cost, cuts=None, count=count, tolerance=tolerance
    )


@public
def contours(mask: ArrayLike, *, holes: bool = False) -> list[NDArray[np.int32]]:
    """The outer borders of a mask's 8-connected regions, each an int32 `(n, 2)` array of `(x, y)`.

    Each has every border pixel, in order round its region. Whatever lies in a hole is left out, as
    with `cv2.RETR_EXTERNAL`. With `holes`, all borders are there, as with `cv2.RETR_LIST`.
    """
    points, _, ends, _ = run_unrecorded(
        _trace, as_host_array("mask", mask), as_flag("holes", holes)
    )
    return [points[start:end] for start, end in pairwise([0, *ends.tolist()])]


@public
def simplify_polygon(points: ArrayLike, tolerance: float) -> NDArray[Any]:
    """The points of a closed curve that Douglas and Peucker's method keeps, in their order.

    No point is further than `tolerance` from the resulting polygon. `points` has any real dtype and
    the shape `(n, 2)` or `(n, 1, 2)`, which the result keeps.
    """
    curve = as_host_points("points", points)
    distance, count = _as_tolerance(tolerance), len(curve)
    if not count:
        return curve.copy()
    # Curves of all lengths share a few programs.
    padded = np.empty((max(1 << (count - 1).bit_length(), LEAST_POLYGON_ROWS), 2))
    padded[:count] = curve.reshape(count, 2)
    kept, total = run_unrecorded(_simplify, padded, count, distance)
    if not total:
        raise ValueError("points must be finite; got NaN or infinity")
    polygon: NDArray[Any] = curve.take(kept[:total], 0)
    return polygon


def _as_tolerance(value: Any) -> float:
    number = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    if not is_real(number):
        raise TypeError(f"tolerance must be one real number; got {value!r}")
    tolerance = to_float(number)
    if not tolerance >= 0:
        raise ValueError(f"tolerance must be 0 or more; got {value!r}")
    return tolerance
