"""The minimum and maximum of a rectangle."""

from __future__ import annotations

import math

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Span, copy, local, node, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.filters.stencil import as_size
from pycompute._ops.images import as_basic_image


def _extreme(primitive: str, src: Input, size: int | tuple[int, int]) -> Tensor:
    image, (height, width) = as_basic_image("src", src), as_size(size, odd=False)
    if height == width == 1:
        return copy(image.tensor)
    source = image.read(Span(height, 1, -(height // 2)), Span(width, 1, -(width // 2)))
    return node(
        typed(primitive, image.dtype),
        [local(source, (0, 1))],
        [image.result()],
        cost=image.tensor.nbytes * NANOSECONDS_PER_BYTE * (math.sqrt(height) + math.sqrt(width)),
        cuts=(1, 1),
        height=height,
        width=width,
    )[0]


@operation
def erode(src: Input, *, size: int | tuple[int, int] = 3, out: Output = None) -> Tensor:
    """The minimum of a rectangle around each pixel of a uint8 or float32 image.

    `size` may be (height, width), and the anchor is `size // 2`. What lies outside is ignored.
    """
    return _extreme("erode", src, size)


@operation
def dilate(src: Input, *, size: int | tuple[int, int] = 3, out: Output = None) -> Tensor:
    """As `erode`, but the maximum."""
    return _extreme("dilate", src, size)
