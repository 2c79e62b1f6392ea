"""The mean of a rectangle."""

from __future__ import annotations

import math

from pycompute._graph.nodes import Attribute, copy, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.filters.stencil import apply_stencil, as_size
from pycompute._ops.images import Image, as_basic_image, as_border


def _reduce(
    primitive: str, image: Image, size: tuple[int, int], attributes: dict[str, Attribute]
) -> Tensor:
    if size == (1, 1):
        return copy(image.tensor)
    work = sum(map(math.sqrt, size))
    return apply_stencil(typed(primitive, image.dtype), image, size, attributes, work=work)[0]


@operation
def box_blur(
    src: Input,
    *,
    size: int | tuple[int, int] = 3,
    border: str | None = None,
    border_value: float | None = None,
    out: Output = None,
) -> Tensor:
    """The mean of a rectangle around each pixel of a uint8 or float32 image.

    `size` is odd, or (height, width) of odd sides. uint8 is rounded exactly.
    """
    image, sides = as_basic_image("src", src), as_size(size)
    return _reduce("box", image, sides, as_border(border, border_value, image.dtype))
