"""How a definition describes work: it adds nodes that read tensors, and gets tensors back."""

from collections.abc import Iterable
from typing import TypeAlias

from pycompute._graph.tensors import DType, Shape
from pycompute._pycompute import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Node,
    Read,
    Span,
    Write,
    copy,
    node,
)
from pycompute._pycompute import broadcast_read as broadcast_read

__all__ = ["NANOSECONDS_PER_BYTE", "SAME", "WHOLE", "Node", "Read", "Span", "Write", "copy", "node"]

Attribute: TypeAlias = float | tuple[float, ...]
Primitive: TypeAlias = str | tuple[str, DType]


class Layout:
    """What a node requires of an array, beyond alignment and native byte order.

    They are plain integers, since reading an enum's member takes as long as making a `Read`.
    """

    ANY = 1
    ROWS_OR_BROADCAST = 1 | 2
    ROWS = 1 | 4
    PIXELS = 1 | 8
    ROWS_OR_COLUMNS = 1 | 16
    DENSE = 1 | 32


def typed(name: str, dtype: DType) -> Primitive:
    """A primitive that has a version for each dtype that it works in."""
    return name, dtype


def local(read: Read, axes: Iterable[int | None] | None = None, granules: Shape = ()) -> Read:
    """Declare that the operation, called on a part of this input, gives that part of its results.

    `axes` has, for each leading axis of the input, the axis of the first output that it follows or
    broadcasts to, or None if it is needed whole. By default they align at the end, as in NumPy.
    A part starts at a multiple of `granules`, and includes what `rows` and `columns` reach.
    """
    read.axes = tuple(range(-read.tensor.ndim, 0) if axes is None else axes)
    read.granules = granules
    return read
