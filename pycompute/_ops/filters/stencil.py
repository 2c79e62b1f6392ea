"""What the filters share: sizes, and the node of a stencil."""

from collections.abc import Sequence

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
from pycompute._ops.images import Image
from pycompute._ops.options import as_pair

MAX_SIZE = 1023


def as_size(size: object, *, odd: bool = True, name: str = "size") -> tuple[int, int]:
    height, width = sides = as_pair(name, size)
    if not (1 <= height <= MAX_SIZE and 1 <= width <= MAX_SIZE) or (odd and not height & width & 1):
        raise ValueError(f"{name} must be {'odd and ' * odd}from 1 to {MAX_SIZE}; got {size!r}")
    return sides


def apply_stencil(
    primitive: Primitive,
    image: Image,
    size: tuple[int, int],
    attributes: dict[str, Attribute],
    *,
    taps: Sequence[Tensor] = (),
    results: Sequence[DType] = (),
    step: int = 1,
    work: float | None = None,
) -> tuple[Tensor, ...]:
    """`work` counts the taps that each source element costs; by default, those of both sides."""
    height, width = size
    source = image.read(Span(height, step, -(height // 2)), Span(width, step, -(width // 2)))
    shape = -(-image.height // step), -(-image.width // step)
    writes = [image.result(dtype, shape) for dtype in results or [image.dtype]]
    cost = image.tensor.nbytes * NANOSECONDS_PER_BYTE * (work or height + width) / step
    reads = [local(source, (0, 1))]
    for each in taps:
        reads.append(Read(each, WHOLE, WHOLE, Layout.ANY))
    return node(
        primitive,
        reads,
        writes,
        cost=cost,
        cuts=(1, 1),
        height=height,
        width=width,
        **attributes,
    )
