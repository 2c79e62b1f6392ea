"""Scans and scatters."""

from enum import IntEnum

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Layout, Read, Write, local, node
from pycompute._graph.tensors import F32, F64, I32, I64, U64, Tensor
from pycompute._ops.expressions.values import numpy_operation

COMBINED_DTYPES = F32, F64, I32, I64, U64
NANOSECONDS_PER_SCANNED, NANOSECONDS_PER_PLACE = 0.3, 2


class Combination(IntEnum):
    """In the order of csrc/indexing/combine.h."""

    ADD = 0
    MULTIPLY = 1
    MAXIMUM = 2
    MINIMUM = 3
    REPLACE = 4


@numpy_operation
def accumulate(x: Tensor, axis: int, function: int) -> Tensor:
    return scan(x, int(axis), Combination(int(function)))


def scan(
    x: Tensor, axis: int, function: Combination, *, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    """Running sums or products. With `exclusive`, each result leaves out its own element."""
    assert x.dtype in COMBINED_DTYPES
    return node(
        "scan",
        [local(Read(x, layout=Layout.DENSE), [None if at == axis else at for at in range(x.ndim)])],
        [Write(x.shape, x.dtype, Layout.DENSE)],
        cost=x.size * NANOSECONDS_PER_SCANNED,
        cuts=None,
        forks=True,
        axis=axis,
        function=int(function),
        exclusive=int(exclusive),
        reverse=int(reverse),
    )[0]


def scatter_entries(
    table: Tensor, places: Tensor, updates: Tensor, function: Combination
) -> Tensor:
    """A copy of the table, in which each `table[places[i]]` in turn is combined with `updates[i]`.

    A place that is negative or too large is skipped.
    """
    assert function == Combination.REPLACE or table.dtype in COMBINED_DTYPES
    assert (places.dtype, updates.dtype) == (I64, table.dtype)
    assert updates.size * len(table) == places.size * table.size > 0
    moved = 2 * (table.nbytes + updates.nbytes)
    return node(
        "scatter_entries",
        [Read(each, layout=Layout.DENSE) for each in (table, places, updates)],
        [Write(table.shape, table.dtype, Layout.DENSE)],
        cost=moved * NANOSECONDS_PER_BYTE + places.size * NANOSECONDS_PER_PLACE,
        cuts=None,
        forks=True,
        function=int(function),
    )[0]
