"""Adding a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex

import numpy as np

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Read, Span
from pycompute._graph.operation import operation
from pycompute._graph.tensors import DType, Input, Output, Tensor, holds, literal
from pycompute._ops.geometry.common import as_lengths, check_has_pixels, image_node
from pycompute._ops.images import CONSTANT, as_basic_image, as_border_mode, as_border_value
from pycompute._ops.options import BorderMode, as_number, code_of
from pycompute._pycompute import DTYPES

MAX_WIDTH = 2**48


def _border_value(value: object, dtype: DType) -> Tensor:
    """Unlike an attribute, an array holds any 64-bit integer or complex number."""
    number = as_number(value)
    if dtype.kind in "iu" and isinstance(number, int):
        exact = holds(dtype, number)
    else:
        exact = isinstance(value, np.bool_) or (
            dtype.kind == "c" and isinstance(value, (complex, np.complexfloating))
        )
    checked = value if exact else as_border_value(value, dtype)
    return literal("border_value", checked, dtype)


@operation
def pad(
    src: Input,
    widths: SupportsIndex | Sequence[int],
    *,
    border: BorderMode | str | None = None,
    border_value: complex | None = None,
    out: Output = None,
) -> Tensor:
    """An image of any dtype, with a border around it.

    `widths` is one integer, or (top, left, bottom, right). They may exceed the image's size.
    `border` is `reflect101` by default, or `constant` if there is a `border_value`.
    """
    image = as_basic_image("src", src, DTYPES)
    sides = (widths,) * 4 if hasattr(widths, "__index__") else widths
    top, left, bottom, right = as_lengths(
        "widths", sides, 4, "an integer or (top, left, bottom, right)"
    )
    if max(top, left, bottom, right) > MAX_WIDTH:
        raise ValueError(f"widths must be at most 2**48; got {widths!r}")
    mode = as_border_mode(border, border_value)
    value = Read(_border_value(border_value, image.dtype))
    size = top + image.height + bottom, left + image.width + right
    if mode is not CONSTANT:
        check_has_pixels(image, size)
    reads = [image.read(Span(1, 1, -top), Span(1, 1, -left)), value]
    cost = 2 * size[0] * size[1] * image.channels * image.dtype.itemsize * NANOSECONDS_PER_BYTE
    return image_node(
        "pad", reads, image.result(size=size), cost, top=top, left=left, border=code_of(mode)
    )
