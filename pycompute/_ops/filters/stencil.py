"""What the filters share: sizes, borders, and the node of a stencil."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    WHOLE,
    Attribute,
    Layout,
    Primitive,
    Read,
    Span,
    local,
    node,
)
from pycompute._graph.tensors import DType, Tensor
from pycompute._ops.images import CONSTANT, WRAP, Image, as_border_mode, as_border_pixel
from pycompute._ops.options import BorderMode, as_pair, code_of

MAX_SIZE = 1023

BorderValue: TypeAlias = float | Sequence[float] | None


def as_size(size: object, *, odd: bool = True, name: str = "size") -> tuple[int, int]:
    height, width = sides = as_pair(name, size)
    if not (1 <= height <= MAX_SIZE and 1 <= width <= MAX_SIZE) or (odd and not height & width & 1):
        raise ValueError(f"{name} must be {'odd and ' * odd}from 1 to {MAX_SIZE}; got {size!r}")
    return sides


class Border(NamedTuple):
    mode: BorderMode
    pixel: Tensor | None = None  # of a constant one


def border_for(image: Image, border: object, border_value: object) -> Border:
    mode = as_border_mode(border, border_value)
    return Border(mode, as_border_pixel(border_value, image) if mode is CONSTANT else None)


def _source(image: Image, size: tuple[int, int], step: int, mode: BorderMode) -> Read:
    """Wrapping reaches the far side of each axis along which the filter has several taps."""
    spans = [
        WHOLE if mode is WRAP and side > 1 else Span(side, step, -(side // 2)) for side in size
    ]
    return local(image.read(*spans), [None if spans[k] is WHOLE else k for k in (0, 1)])


def apply_stencil(
    primitive: Primitive,
    image: Image,
    size: tuple[int, int],
    border: Border,
    *,
    taps: Sequence[Tensor] = (),
    results: Sequence[DType] = (),
    step: int = 1,
    work: float | None = None,
    **attributes: Attribute,
) -> tuple[Tensor, ...]:
    """`work` counts the taps that each source element costs; by default, those of both sides."""
    height, width = size
    shape = -(-image.height // step), -(-image.width // step)
    writes = [image.result(dtype, shape) for dtype in results or [image.dtype]]
    cost = image.tensor.nbytes * NANOSECONDS_PER_BYTE * (work or height + width) / step
    reads = [_source(image, size, step, border.mode)]
    for each in taps if border.pixel is None else [*taps, border.pixel]:
        reads.append(Read(each, WHOLE, WHOLE, Layout.ANY))
    return node(
        primitive,
        reads,
        writes,
        cost=cost,
        cuts=(1, 1),
        height=height,
        width=width,
        border=code_of(border.mode),
        **attributes,
    )
