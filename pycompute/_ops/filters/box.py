"""The mean of a rectangle."""

from __future__ import annotations

import math

from pycompute._graph.nodes import copy, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.batches import batched
from pycompute._ops.filters.stencil import BorderValue, apply_stencil, as_size, border_for
from pycompute._ops.images import as_image


@operation
@batched("src")
def box_blur(
    src: Input,
    *,
    size: int | tuple[int, int] = 3,
    border: str | None = None,
    border_value: BorderValue = None,
    out: Output = None,
) -> Tensor:
    """The mean of a rectangle around each pixel of an image.

    `size` may be (height, width), and the anchor is `size // 2`. Integers are rounded exactly, with
    ties up.
    """
    image, sides = as_image("src", src), as_size(size, odd=False)
    outside = border_for(image, border, border_value)
    if sides == (1, 1):
        return copy(image.tensor)
    work = sum(map(math.sqrt, sides))
    return apply_stencil(typed("box", image.dtype), image, sides, outside, work=work)[0]
