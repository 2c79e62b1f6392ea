"""FAST corners."""

from __future__ import annotations

from pycompute._graph.nodes import Primitive, Span, Write, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output
from pycompute._ops.features.common import PointLimit, Points, as_gray, list_above
from pycompute._ops.images import Image
from pycompute._ops.options import as_finite, as_flag
from pycompute._pycompute import to_int


def _map(
    primitive: Primitive, image: Image, reach: int, nanoseconds: float, threshold: int
) -> Image:
    reads, cost = [image.read(Span(2 * reach + 1, 1, -reach))], nanoseconds * image.tensor.size
    writes = [Write((image.height, image.width), image.dtype)]
    return Image(*node(primitive, reads, writes, cost=cost, cuts=(1,), threshold=threshold))


@operation
def fast_corners(
    src: Input,
    threshold: float,
    *,
    nonmax: bool = True,
    max_corners: int | None = None,
    out: Output = None,
) -> Points:
    """`(points, scores, total)` of the FAST 9 of 16 corners of a gray uint8 image, as cv2.

    They come in raster order. A score is the largest threshold at which the point is a corner.
    `nonmax` keeps only those that score over all their neighbours.
    """
    image, level = as_gray("src", src), as_finite("threshold", threshold)
    if level < 0:
        raise ValueError(f"threshold must be at least 0; got {threshold!r}")
    strengths, possible = (
        _map("fast_strengths", image, 3, 0.25, to_int(min(level, 255))),
        image.tensor.size,
    )
    if as_flag("nonmax", nonmax):
        # A score of 0, which is a strength of 1, is no higher than a neighbour that is no corner.
        strengths = _map("fast_peaks", strengths, 1, 0.05, 1)
        possible = (image.height // 2) * (image.width // 2)
    return list_above(strengths.tensor, 0, PointLimit("max_corners", max_corners, possible))
