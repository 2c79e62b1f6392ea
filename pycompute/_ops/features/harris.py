"""The Harris response, and the corners at its peaks."""

from __future__ import annotations

import math

from pycompute._graph.nodes import Read, Span, local, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, Input, Output, Tensor
from pycompute._ops.features.common import PointLimit, Points, as_gray
from pycompute._ops.images import Image
from pycompute._ops.options import as_finite, as_within
from pycompute._pycompute import as_integer

MAX_BLOCK, MAX_K = 255, 1000  # no step of a score can overflow float32
MAX_PIXELS = 2**31  # a place and a score share 64 bits


def _score(image: Image, block: object, size: object, k: object) -> Tensor:
    side = as_within("block", block, 1, MAX_BLOCK)
    taps, weight = as_integer("size", size), as_finite("k", k)
    if taps not in (3, 5, 7):
        raise ValueError(f"size must be 3, 5 or 7; got {taps}")
    if abs(weight) > MAX_K:
        raise ValueError(f"k must be from {-MAX_K} to {MAX_K}; got {k!r}")
    reach = side // 2 + taps // 2  # an even block reaches as far forwards where it is reflected
    span = Span(2 * reach + 1, 1, -reach)
    return node(
        "harris_score",
        [local(image.read(span, span))],
        [image.result(F32)],
        cost=image.tensor.size * 0.1 * (min(side, 16) + taps),
        cuts=(1, 1),
        block=side,
        size=taps,
        k=weight,
        scale=(2 ** (taps - 1) * side * 255.0) ** -4,
    )[0]


@operation
def harris_score(
    src: Input, *, block: int = 3, size: int = 3, k: float = 0.04, out: Output = None
) -> Output:
    """`det(M) - k * trace(M)**2` as float32, scaled as `cv2.cornerHarris`.

    M sums the products of Sobel gradients of `size` 3, 5 or 7 over `block` × `block` pixels, with
    `block` up to 255. Both the image and the products are reflected at the borders.
    """
    return _score(as_gray("src", src), block, size, k)


@operation
def harris_corners(
    src: Input,
    *,
    quality: float = 0.01,
    min_distance: float = 10,
    max_corners: int | None = 1000,
    block: int = 3,
    size: int = 3,
    k: float = 0.04,
    out: Output = None,
) -> Points:
    """`(points, scores, total)`, strongest first, as `cv2.goodFeaturesToTrack` with Harris scores.

    Takes the peaks of `harris_score` that are over `quality` times the largest score, and drops
    each that is nearer than `min_distance` to one already taken. `total` counts all that remain,
    and `max_corners=None` lists them all. Among equal scores, the last in raster order is first.
    """
    image = as_gray("src", src)
    if image.tensor.size > MAX_PIXELS:
        raise ValueError(f"src has shape {image.tensor.shape}; the most is {MAX_PIXELS} pixels")
    share, distance = as_finite("quality", quality), as_finite("min_distance", min_distance)
    if not 0 <= share <= 1:
        raise ValueError(f"quality must be from 0 to 1; got {quality!r}")
    if distance < 0:
        raise ValueError(f"min_distance must be 0 or more; got {min_distance!r}")
    inner = max(image.height - 2, 0) * max(image.width - 2, 0)
    limit = PointLimit("max_corners", max_corners, inner)
    outputs = node(
        "spaced_peaks",
        [Read(_score(image, block, size, k))],
        limit.writes,
        cost=image.tensor.size * 0.2,
        cuts=None,
        forks=True,
        quality=share,
        squared_distance=math.ceil(min(distance, image.height + image.width) ** 2),
        unlimited=limit.unlimited,
    )
    return limit.as_list(*outputs)
