"""Adding a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, WHOLE, Read, Span
from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.batches import batched
from pycompute._ops.geometry.common import as_lengths, check_has_pixels, image_node
from pycompute._ops.images import CONSTANT, WRAP, as_border_mode, as_border_pixel, as_image
from pycompute._ops.options import BorderMode, code_of
from pycompute._pycompute import DTYPES

MAX_WIDTH = 2**48


@operation
@batched("src")
def pad(
    src: Input,
    widths: SupportsIndex | Sequence[int],
    *,
    border: BorderMode | str | None = None,
    border_value: complex | Sequence[complex] | None = None,
    out: Output = None,
) -> Tensor:
    """An image of any dtype, with a border around it.

    `widths` is one integer, or (top, left, bottom, right). They may exceed the image's size.
    `border` is `reflect101` by default, or `constant` if there is a `border_value`, which is a
    number or a colour.
    """
    image = as_image("src", src, DTYPES)
    sides = (widths,) * 4 if hasattr(widths, "__index__") else widths
    top, left, bottom, right = as_lengths(
        "widths", sides, 4, "an integer or (top, left, bottom, right)"
    )
    if max(top, left, bottom, right) > MAX_WIDTH:
        raise ValueError(f"widths must be at most 2**48; got {widths!r}")
    mode = as_border_mode(border, border_value)
    value = Read(as_border_pixel(border_value, image))
    size = top + image.height + bottom, left + image.width + right
    if mode is not CONSTANT:
        check_has_pixels(image, size)
    reflects = mode not in (CONSTANT, BorderMode.REPLICATE)
    spans = [WHOLE if mode is WRAP else Span(1, 1, -at, reflects=reflects) for at in (top, left)]
    reads = [image.read(*spans), value]
    cost = 2 * size[0] * size[1] * image.channels * image.dtype.itemsize * NANOSECONDS_PER_BYTE
    return image_node(
        "pad", reads, image.result(size=size), cost, top=top, left=left, border=code_of(mode)
    )
