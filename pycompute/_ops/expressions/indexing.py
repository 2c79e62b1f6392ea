"""Arrays as indices: integers, and masks."""

import math
from typing import Any

from pycompute._graph.expressions import Expression, Reduction
from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Layout,
    Read,
    Write,
    broadcast_read,
    local,
    node,
)
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import I32, I64, RANGES, Tensor
from pycompute._ops.elementwise.lookup import NANOSECONDS_PER_LOOKUP
from pycompute._ops.expressions.ufuncs import remainder
from pycompute._ops.expressions.values import computed, numpy_operation, value_of

LONGEST_TABLE = 2**31 - 1
# Threads share a mask in parts.
MOST_MASK_PARTS, SHORTEST_MASK_PART = 64, 256
NANOSECONDS_PER_LOCATED = 1


def holds_any_index(length: int, indices: Any) -> bool:
    """Whether no value of their dtype is out of range."""
    return bool(RANGES[indices.dtype][1] < length)


@numpy_operation
def any_outside(indices: Tensor, length: Any) -> Tensor:
    index = value_of(Expression(), indices)
    is_outside = index.like(length).test("less_equal", index)
    if indices.dtype.kind == "i":
        is_outside = is_outside.then("bitwise_or", index.test("less", -length))
    everywhere = Reduction("bitwise_or", tuple(range(indices.ndim)), False)
    return computed(is_outside, indices.shape, everywhere)


def _places(indices: Tensor, length: int, mode: str) -> Tensor:
    """The indices as the kernel takes them."""
    dtype = I32 if RANGES[indices.dtype][1] <= LONGEST_TABLE else I64
    if dtype == indices.dtype and mode not in ("clip", "wrap"):
        return indices
    index = value_of(Expression(), indices, dtype)
    if mode == "clip":
        index = index.then("maximum", 0).then("minimum", length - 1).cast(I32)
    elif mode == "wrap":
        index = remainder(index, index.like(length)).cast(I32)
    return computed(index, indices.shape)


@numpy_operation
def take(table: Tensor, indices: Tensor, axis: Any, mode: str) -> Tensor:
    """`mode` is one of NumPy's, or "checked" for indices that are known to be in range."""
    axis = int(axis)
    before, length, entry = table.shape[:axis], table.shape[axis], table.shape[axis + 1 :]
    if length > LONGEST_TABLE:
        raise NotImplementedError("it has no kernel for so long a table")
    places, leading = _places(indices, length, mode), axis + indices.ndim
    layout = Layout.DENSE if len(entry) > 1 else Layout.ROWS
    entries = Read(table, SAME if axis else WHOLE, WHOLE, layout if entry else Layout.ANY)
    reads = [
        local(entries, [*range(axis), None, *range(leading, leading + len(entry))]),
        local(Read(places), range(axis, leading))
        if axis
        else broadcast_read(places, places.shape, Layout.ROWS, False),
    ]
    each = (
        NANOSECONDS_PER_LOOKUP + 2 * math.prod(entry) * table.dtype.itemsize * NANOSECONDS_PER_BYTE
    )
    return node(
        "take",
        reads,
        [Write(before + indices.shape + entry, table.dtype, layout)],
        cost=math.prod(before) * indices.size * each,
        cuts=(1,) * leading,
        axis=axis,
        is_in_range=mode != "raise",
    )[0]


@numpy_operation
def mask_starts(mask: Tensor) -> Tensor:
    """How many elements are true before each part of the mask, and at last in all."""
    parts = min(-(-mask.size // SHORTEST_MASK_PART), MOST_MASK_PARTS)
    reads, writes = [Read(mask, layout=Layout.DENSE)], [Write((parts + 1,), I64)]
    cost = mask.size * NANOSECONDS_PER_BYTE
    return node("mask_starts", reads, writes, cost=cost, cuts=None, forks=True)[0]


@numpy_operation
def compress(x: Tensor, mask: Tensor, starts: Tensor, count: Any) -> Tensor:
    """`x[mask]`, which has `count` entries."""
    reads = [Read(each, layout=Layout.DENSE) for each in (x, mask, starts)]
    writes = [Write((int(count), *x.shape[mask.ndim :]), x.dtype, Layout.DENSE)]
    cost = 2 * (x.nbytes + mask.size) * NANOSECONDS_PER_BYTE
    return node("compress", reads, writes, cost=cost, cuts=None, forks=True)[0]


@Operation
def locate_true(mask: Tensor, starts: Tensor, count: Any) -> Tensor:
    """`np.nonzero(mask)` as one array, for a mask with `count` true elements."""
    reads = [Read(each, layout=Layout.DENSE) for each in (mask, starts)]
    writes = [Write((mask.ndim, int(count)), I64, Layout.DENSE)]
    cost = mask.size * NANOSECONDS_PER_BYTE + int(count) * mask.ndim * NANOSECONDS_PER_LOCATED
    return node("locate_true", reads, writes, cost=cost, cuts=None, forks=True)[0]
