"""The minimum and maximum under a footprint, and one after the other."""

from __future__ import annotations

import math
from typing import NamedTuple

from pycompute._graph.nodes import copy
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor, as_tensor
from pycompute._ops.batches import batched
from pycompute._ops.filters.stencil import as_size
from pycompute._ops.images import as_image
from pycompute._ops.rank.neighbourhoods import ORDERED_TYPES, pick_by_rank
from pycompute._pycompute import DTYPES

FOOTPRINT_TYPES = [dtype for dtype in DTYPES if dtype.kind != "c"]
DEFAULT_SIZE = (3, 3)


class Footprint(NamedTuple):
    size: tuple[int, int]
    mask: Tensor | None  # None for a whole rectangle


def _as_footprint(size: object, footprint: Input | None) -> Footprint:
    sides = as_size(size, odd=False)
    if footprint is None:
        return Footprint(sides, None)
    mask = as_tensor("footprint", footprint, FOOTPRINT_TYPES)
    if mask.ndim != 2:
        raise ValueError(f"footprint must have shape (height, width); got {mask.shape}")
    if sides not in (DEFAULT_SIZE, mask.shape):
        raise ValueError(
            f"size is only for a whole rectangle; got {size!r} with a footprint of shape"
            f" {mask.shape}. Leave one of them out"
        )
    return Footprint(as_size(mask.shape, odd=False, name="each side of footprint"), mask)


def _extreme(primitive: str, src: Input, under: Footprint, *, mirrored: bool = False) -> Tensor:
    image, (size, mask) = as_image("src", src, ORDERED_TYPES), under
    if mask is not None:
        return pick_by_rank(primitive, image, size, sum(size), [mask], mirrored=int(mirrored))
    if size == (1, 1):
        return copy(image.tensor)
    return pick_by_rank(primitive, image, size, sum(map(math.sqrt, size)), mirrored=int(mirrored))


@operation
@batched("src")
def erode(
    src: Input,
    *,
    size: int | tuple[int, int] = 3,
    footprint: Input | None = None,
    out: Output = None,
) -> Tensor:
    """The minimum of a rectangle around each pixel, or of where a 2-D `footprint` is not 0.

    `size` may be (height, width), and the anchor is `size // 2`. What lies outside the image is
    ignored. A NaN under the footprint makes the result NaN.
    """
    return _extreme("erode", src, _as_footprint(size, footprint))


@operation
@batched("src")
def dilate(
    src: Input,
    *,
    size: int | tuple[int, int] = 3,
    footprint: Input | None = None,
    out: Output = None,
) -> Tensor:
    """As `erode`, but the maximum. The footprint is not mirrored, as in OpenCV."""
    return _extreme("dilate", src, _as_footprint(size, footprint))


@operation
@batched("src")
def opening(
    src: Input,
    *,
    size: int | tuple[int, int] = 3,
    footprint: Input | None = None,
    out: Output = None,
) -> Tensor:
    """Removes the bright details that the footprint does not fit into.

    It is `erode`, and then `dilate` with the footprint mirrored, so it never exceeds `src`.
    """
    under = _as_footprint(size, footprint)
    return _extreme("dilate", _extreme("erode", src, under), under, mirrored=True)


@operation
@batched("src")
def closing(
    src: Input,
    *,
    size: int | tuple[int, int] = 3,
    footprint: Input | None = None,
    out: Output = None,
) -> Tensor:
    """Fills the dark details that the mirrored footprint does not fit into.

    It is `dilate` with the footprint mirrored, and then `erode`, so it is never below `src`.
    """
    under = _as_footprint(size, footprint)
    return _extreme("erode", _extreme("dilate", src, under, mirrored=True), under)
