"""Replacing values through a table."""

from __future__ import annotations

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Layout, Read, Write, broadcast_read, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import U8, U16, Input, Output, Tensor, as_tensor

NANOSECONDS_PER_BYTE_LOOKUP, NANOSECONDS_PER_LOOKUP = 0.1, 0.4  # in vectors, and one by one


@operation
def lookup(x: Input, table: Input, *, out: Output = None) -> Tensor:
    """`table[x]`, for a uint8 or uint16 `x` and a table of any dtype.

    The table has an entry for every value that `x` could hold: 256 or 65,536. Its entries may be
    rows, such as the colours of a palette, which add a last axis to the result.
    """
    entries = as_tensor("table", table)
    indices = as_tensor("x", x, (U8, U16), prefer=U16 if entries.shape[:1] == (2**16,) else U8)
    length = 256**indices.dtype.itemsize
    if entries.ndim not in (1, 2) or len(entries) != length:
        raise ValueError(
            f"table must have shape ({length},) or ({length}, C), with an entry for each"
            f" {indices.dtype} value; got {entries.shape}"
        )
    return look_up(indices, entries)


def look_up(indices: Tensor, entries: Tensor) -> Tensor:
    shape, entry_bytes = indices.shape + entries.shape[1:], entries.nbytes // len(entries)
    each = NANOSECONDS_PER_BYTE_LOOKUP if entries.nbytes == 256 else NANOSECONDS_PER_LOOKUP
    return node(
        "lookup",
        [
            broadcast_read(indices, indices.shape, Layout.ROWS, entries.ndim == 1),
            Read(entries),
        ],
        [Write(shape, entries.dtype)],
        cost=indices.size * (each + entry_bytes * NANOSECONDS_PER_BYTE),
        cuts=(1,) * indices.ndim,
    )[0]
