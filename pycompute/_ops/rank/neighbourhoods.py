"""What the rank filters share: their types, and the node that reads around each pixel."""

from collections.abc import Sequence

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    WHOLE,
    Attribute,
    Layout,
    Read,
    Span,
    local,
    node,
    typed,
)
from pycompute._graph.tensors import BOOL, Tensor
from pycompute._ops.images import PIXEL_TYPES, Image

ORDERED_TYPES = (*PIXEL_TYPES, BOOL)


def pick_by_rank(
    primitive: str,
    image: Image,
    size: tuple[int, int],
    work: float,
    tables: Sequence[Tensor] = (),
    **attributes: Attribute,
) -> Tensor:
    """`work` counts the passes over the image that it costs. `mirrored` moves an even anchor."""
    mirrored = bool(attributes.get("mirrored"))
    source = image.read(*(Span(side, 1, -((side - mirrored) // 2)) for side in size))
    return node(
        typed(primitive, image.dtype),
        [local(source, (0, 1)), *(Read(each, WHOLE, WHOLE, Layout.ANY) for each in tables)],
        [image.result()],
        cost=image.tensor.nbytes * NANOSECONDS_PER_BYTE * work,
        cuts=(1, 1),
        height=size[0],
        width=size[1],
        **attributes,
    )[0]
