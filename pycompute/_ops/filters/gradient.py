"""First derivatives."""

from __future__ import annotations

from typing import Any, NamedTuple

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F16, F32, F64, I16, I32, U8, U16, Input, Output
from pycompute._ops.batches import batched
from pycompute._ops.filters.stencil import BorderValue, apply_stencil, border_for
from pycompute._ops.images import as_image
from pycompute._pycompute import as_integer

RESULT_TYPES = {U8: I16, U16: I32, I16: I32, F16: F32, F32: F32, F64: F64}


class Gradient(NamedTuple):
    gx: Any
    gy: Any


def _gradient(
    primitive: str, size: int, src: Input, border: object, border_value: object
) -> Gradient:
    image = as_image("src", src)
    dtype = I32 if image.dtype is U8 and size == 7 else RESULT_TYPES[image.dtype]
    outside = border_for(image, border, border_value)
    return Gradient(
        *apply_stencil(
            typed(primitive, image.dtype), image, (size, size), outside, results=[dtype, dtype]
        )
    )


@operation
@batched("src")
def sobel(
    src: Input,
    *,
    size: int = 3,
    border: str | None = None,
    border_value: BorderValue = None,
    out: Output = None,
) -> Gradient:
    """`(gx, gy)` of an image, by Sobel's taps of size 3, 5 or 7.

    uint8 gives int16, or int32 for size 7. 16-bit integers give int32, and float16 gives float32.
    `border` is a `BorderMode`: by default `reflect101`, or `constant` if there is a `border_value`,
    which is a number or a colour.
    """
    side = as_integer("size", size)
    if side not in (3, 5, 7):
        raise ValueError(f"size must be 3, 5 or 7; got {side}")
    return _gradient(f"sobel{side}", side, src, border, border_value)


@operation
@batched("src")
def scharr(
    src: Input, *, border: str | None = None, border_value: BorderValue = None, out: Output = None
) -> Gradient:
    """As `sobel` of size 3, but by [-1 0 1] smoothed across by [3 10 3]."""
    return _gradient("scharr", 3, src, border, border_value)


@operation
@batched("src")
def derivative(
    src: Input, *, border: str | None = None, border_value: BorderValue = None, out: Output = None
) -> Gradient:
    """As `sobel` of size 3, but by [-1 0 1] alone."""
    return _gradient("derivative", 3, src, border, border_value)
