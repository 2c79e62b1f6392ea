"""First derivatives."""

from __future__ import annotations

from typing import Any, NamedTuple

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, I16, I32, Input, Output
from pycompute._ops.filters.stencil import apply_stencil
from pycompute._ops.images import as_basic_image, as_border
from pycompute._pycompute import as_integer


class Gradient(NamedTuple):
    gx: Any
    gy: Any


def _gradient(
    primitive: str, size: int, src: Input, border: object, border_value: object
) -> Gradient:
    image = as_basic_image("src", src)
    dtype = F32 if image.dtype is F32 else I32 if size == 7 else I16
    attributes = as_border(border, border_value, image.dtype)
    return Gradient(
        *apply_stencil(
            typed(primitive, image.dtype), image, (size, size), attributes, results=[dtype, dtype]
        )
    )


@operation
def sobel(
    src: Input,
    *,
    size: int = 3,
    border: str | None = None,
    border_value: float | None = None,
    out: Output = None,
) -> Gradient:
    """`(gx, gy)` of a uint8 or float32 image, by Sobel's taps of size 3, 5 or 7.

    uint8 gives int16, or int32 for size 7. `border` is a `BorderMode`: by default `reflect101`, or
    `constant` if there is a `border_value`.
    """
    side = as_integer("size", size)
    if side not in (3, 5, 7):
        raise ValueError(f"size must be 3, 5 or 7; got {side}")
    return _gradient(f"sobel{side}", side, src, border, border_value)


@operation
def scharr(
    src: Input, *, border: str | None = None, border_value: float | None = None, out: Output = None
) -> Gradient:
    """As `sobel` of size 3, but by [-1 0 1] smoothed across by [3 10 3]."""
    return _gradient("scharr", 3, src, border, border_value)


@operation
def derivative(
    src: Input, *, border: str | None = None, border_value: float | None = None, out: Output = None
) -> Gradient:
    """As `sobel` of size 3, but by [-1 0 1] alone."""
    return _gradient("derivative", 3, src, border, border_value)
