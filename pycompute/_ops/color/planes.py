"""Where an image's planes lie in its arrays, and the launch of a kernel that walks them."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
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


class Storage(IntEnum):
    """Where row y of a plane lies in its array."""

    ROWS = 0  # row `first + y`
    HALF_ROWS = 1  # half-row `first + y`
    LAYER = 2  # `array[first][y]`


class Plane(NamedTuple):
    pair_bytes: int  # what two neighbouring pixels take
    halved: bool = False  # two rows of pixels share each row
    operand: int = 0
    storage: Storage = Storage.ROWS
    first: int = 0


class Frame(NamedTuple):
    """The arrays that hold an image, and its planes in them."""

    size: tuple[int, int]
    shapes: Sequence[Shape]
    planes: Sequence[Plane]

    @property
    def is_layered(self) -> bool:
        return self.planes[0].storage == Storage.LAYER

    def layout(self, operand: int) -> Layout:
        interleaved = len(self.shapes[operand]) == 3 and not self.is_layered
        return Layout.PIXELS if interleaved else Layout.ROWS


def one_plane(shape: Shape, itemsize: int = 1) -> Frame:
    return Frame((shape[0], shape[1]), [shape], [Plane(2 * math.prod(shape[2:]) * itemsize)])


def layers(count: int, size: tuple[int, int], itemsize: int = 1) -> Frame:
    planes = [Plane(2 * itemsize, storage=Storage.LAYER, first=index) for index in range(count)]
    return Frame(size, [(count, *size)], planes)


def _reads(tensors: Sequence[Tensor], source: Frame, by_rows: bool) -> list[Read]:
    """Rows follow the output's only where an array is one plane from its first row on."""
    reads = []
    for operand, tensor in enumerate(tensors):
        own = [plane for plane in source.planes if plane.operand == operand]
        rows = columns = WHOLE
        if by_rows and len(own) == 1 and own[0].storage == Storage.ROWS and not own[0].first:
            rows = Span(1, per=1 + own[0].halved)
            length, width = tensor.shape[1], source.size[1]
            columns = Span(2, step=2) if length > width else Span(1, per=1 + (length < width))
        reads.append(Read(tensor, rows, columns, source.layout(operand)))
    return reads


def _per_pixel(reads: list[Read], source: Frame, target: Frame) -> list[Read]:
    """Declare the reads local, if each array has one entry for each pixel."""
    frames = source, target
    sizes = {shape[each.is_layered :][:2] for each in frames for shape in each.shapes}
    if sizes != {target.size} or any(plane.halved for each in frames for plane in each.planes):
        return reads
    # Two channels may be 4:2:2, whose pixels come in pairs.
    paired = any(
        shape[2:] == (2,) and not each.is_layered for each in frames for shape in each.shapes
    )
    axes = (None,) * source.is_layered + ((1, 2) if target.is_layered else (0, 1))
    granules = (1,) * source.is_layered + (1, 1 + paired)
    return [local(read, axes, granules) for read in reads]


def launch_planes(
    kernel: Primitive,
    tensors: Sequence[Tensor],
    source: Frame,
    target: Frame,
    *,
    granule: int = 1,
    work: float = 0,
    **params: Attribute,
) -> tuple[Tensor, ...]:
    """`granule` is that of the columns; `work` is each pixel's nanoseconds, beyond moving it."""
    forks = any(plane.halved for plane in target.planes)
    cuts = None if forks else (3, 1, granule) if target.is_layered else (1, granule)
    dtype = tensors[0].dtype
    writes = [Write(shape, dtype, target.layout(i)) for i, shape in enumerate(target.shapes)]
    moved = sum(
        each.pair_bytes / (2 + 2 * each.halved) for each in [*source.planes, *target.planes]
    )
    unused = [Plane(0)] * (MAX_PLANES - len(source.planes))
    columns = zip(*source.planes, *unused, *target.planes, strict=True)
    for name, column in zip(Plane._fields, columns, strict=True):
        params[name] = tuple(map(int, column))
    reads = _reads(tensors, source, by_rows=not forks and not target.is_layered)
    return node(
        kernel,
        _per_pixel(reads, source, target),
        writes,
        cost=math.prod(target.size) * (moved * NANOSECONDS_PER_BYTE + work),
        cuts=cuts,
        forks=forks,
        height=target.size[0],
        width=target.size[1],
        planes=(len(source.planes), len(target.planes)),
        **params,
    )
