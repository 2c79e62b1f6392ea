"""Where an image's planes lie in its arrays, and the node that walks them."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Attribute,
    Layout,
    Primitive,
    Read,
    Span,
    Write,
    local,
    node,
)
from pycompute._graph.tensors import Shape, Tensor

MAX_PLANES = 4
HALVED, DOUBLED = Span(1, per=2), Span(2, step=2)


class Storage:
    """Where row y of a plane lies in its array."""

    ROWS = 0  # row `first + y`
    HALF_ROWS = 1  # half-row `first + y`
    LAYER = 2  # `array[first][y]`


class Plane(NamedTuple):
    pair_bytes: int  # what two neighbouring pixels take
    halved: bool = False  # two rows of pixels share each row
    operand: int = 0
    storage: int = Storage.ROWS
    first: int = 0


class Frame:
    """The arrays that hold an image, and its planes in them."""

    __slots__ = ("is_halved", "is_layered", "planes", "shapes", "size")

    def __init__(
        self, size: tuple[int, int], shapes: Sequence[Shape], planes: Sequence[Plane]
    ) -> None:
        self.size, self.shapes, self.planes = size, shapes, planes
        self.is_layered, self.is_halved = planes[0].storage == Storage.LAYER, planes[-1].halved

    def layout(self, shape: Shape) -> int:
        """Of one of its arrays."""
        return Layout.PIXELS if len(shape) == 3 and not self.is_layered else Layout.ROWS


# Making a named tuple takes several times as long as finding it again.
plane = functools.lru_cache(256)(Plane)
UNUSED_PLANES = (Plane(0),) * MAX_PLANES


def one_plane(shape: Shape, itemsize: int = 1) -> Frame:
    return Frame((shape[0], shape[1]), [shape], [plane(2 * math.prod(shape[2:]) * itemsize)])


def layers(count: int, size: tuple[int, int], itemsize: int = 1) -> Frame:
    planes = [plane(2 * itemsize, storage=Storage.LAYER, first=index) for index in range(count)]
    return Frame(size, [(count, *size)], planes)


def _reads(tensors: Sequence[Tensor], source: Frame, by_rows: bool) -> list[Read]:
    """Rows follow the output's only where each array is one plane from its first row on."""
    by_rows = by_rows and len(tensors) == len(source.planes)
    reads, width = [], source.size[1]
    for tensor, own in zip(tensors, source.planes, strict=False):
        rows = columns = WHOLE
        if by_rows and own.storage == Storage.ROWS and not own.first:
            length, rows = tensor.shape[1], HALVED if own.halved else SAME
            columns = DOUBLED if length > width else HALVED if length < width else SAME
            if width < length < 2 * width:  # pairs of chroma, for an odd width
                columns = WHOLE
        reads.append(Read(tensor, rows, columns, source.layout(tensor.shape)))
    return reads


def _pixels_together(source: Frame, target: Frame) -> int | None:
    """How many columns must stay together; None unless each array has an entry for each pixel."""
    together = 1
    for frame in (source, target):
        for shape in frame.shapes:
            if frame.is_halved or (shape[1:] if frame.is_layered else shape[:2]) != target.size:
                return None
            if shape[2:] == (2,) and not frame.is_layered:  # two channels may be 4:2:2
                together = 2
    return together


def planes_node(
    primitive: Primitive,
    tensors: Sequence[Tensor],
    source: Frame,
    target: Frame,
    *,
    granule: int = 1,
    work: float = 0,
    **attributes: Attribute,
) -> tuple[Tensor, ...]:
    """`granule` is that of the columns; `work` is each pixel's nanoseconds, beyond moving it."""
    forks, dtype, (height, width) = target.is_halved, tensors[0].dtype, target.size
    reads = _reads(tensors, source, not forks and not target.is_layered)
    if together := _pixels_together(source, target):
        axes = (None,) * source.is_layered + ((1, 2) if target.is_layered else (0, 1))
        for read in reads:
            local(read, axes, (1,) * source.is_layered + (1, together))
    planes = *source.planes, *UNUSED_PLANES[len(source.planes) :], *target.planes
    fields, moved = _fields_of(planes)
    return node(
        primitive,
        reads,
        [Write(shape, dtype, target.layout(shape)) for shape in target.shapes],
        cost=height * width * (moved * NANOSECONDS_PER_BYTE + work),
        cuts=None if forks else (3, 1, granule) if target.is_layered else (1, granule),
        forks=forks,
        height=height,
        width=width,
        planes=(len(source.planes), len(target.planes)),
        **fields,
        **attributes,
    )


@functools.lru_cache(256)
def _fields_of(planes: tuple[Plane, ...]) -> tuple[dict[str, Any], float]:
    """An attribute for each field of the planes, and the bytes that they hold for each pixel."""
    fields = dict(zip(Plane._fields, zip(*planes, strict=True), strict=True))
    return fields, sum([each.pair_bytes / (4 if each.halved else 2) for each in planes])
