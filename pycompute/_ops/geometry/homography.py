"""The matrix of a perspective warp, from points. Whether there is one depends on their values, so
this is a plain function of host arrays, around a private operation.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pycompute._graph.nodes import Layout, Read, Write, node
from pycompute._graph.operation import Operation, public
from pycompute._graph.tensors import F64, Tensor
from pycompute._ops.host import as_host_points
from pycompute._pycompute import run_unrecorded

FEWEST_POINTS = 4


@Operation
def _fit(source: Tensor, target: Tensor) -> Tensor:
    """NaN for degenerate points."""
    reads = [Read(points, layout=Layout.ANY) for points in (source, target)]
    return node("homography", reads, [Write((3, 3), F64)], cost=500 * len(source), cuts=None)[0]


@public
def homography(source: ArrayLike, target: ArrayLike) -> NDArray[np.float64]:
    """The 3x3 matrix for `warp_perspective` that maps four or more (x, y) points to their targets.

    Points have any real dtype and the shape `(n, 2)` or `(n, 1, 2)`. With more than four, the sum
    of the squared distances from the targets is least. Points that do not fix one invertible
    matrix, such as four of which three are on a line, raise a `ValueError`.
    """
    starts = as_host_points("source", source).astype(F64, copy=False)
    ends = as_host_points("target", target).astype(F64, copy=False)
    if len(starts) != len(ends) or len(starts) < FEWEST_POINTS:
        raise ValueError(
            f"source and target must have the same number of points, at least {FEWEST_POINTS};"
            f" got {len(starts)} and {len(ends)}"
        )
    matrix: NDArray[np.float64] = run_unrecorded(_fit, starts, ends)
    if not math.isnan(matrix[0, 0]):
        return matrix
    for name, points in ("source", starts), ("target", ends):
        if not np.isfinite(points).all():
            raise ValueError(f"{name} must be finite; got NaN or infinity")
    raise ValueError(
        "the points are degenerate: source and target must each have four distinct points, no three"
        " of them on a line"
    )
