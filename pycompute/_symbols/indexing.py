"""Gathers, scatters, scans and ranking."""

import math
from collections.abc import Sequence

import numpy as np

from pycompute._graph.tensors import I32, I64, DType, Shape
from pycompute._ops.expressions.indexing import LONGEST_TABLE
from pycompute._ops.indexing import combining, ranking
from pycompute._ops.indexing.combining import COMBINED_DTYPES, Combination
from pycompute._symbols.strides import dense_strides, inverse
from pycompute._symbols.symbol import Array, Symbol, as_symbol, unbroadcast


def flat_places(shape: Shape, indices: Sequence[Array | None], grid: Shape) -> Array:
    """Where the elements of a grid lie in an array of this shape, once that is flat.

    Each axis has indices, which are checked against its own length and may count from the end. In
    their place, None stands for the index on the same axis of the grid.
    """
    dtype = I32 if math.prod(shape) <= LONGEST_TABLE else I64
    chosen, implied = [], []
    for axis, (index, stride) in enumerate(zip(indices, dense_strides(shape), strict=True)):
        if index is not None:
            offsets = np.arange(shape[axis], dtype=dtype) * stride
            chosen.append(
                np.take(
                    offsets if type(index) is not Symbol else as_symbol(offsets),
                    unbroadcast(index),
                    0,
                )
            )
        elif grid[axis] > shape[axis]:
            raise ValueError(f"indices of shape {grid} do not fit an array of shape {shape}")
        elif grid[axis] > 1:
            offsets = np.arange(grid[axis], dtype=dtype) * stride
            implied.append(offsets.reshape(-1, *[1] * (len(grid) - 1 - axis)))
    first, *others = chosen + implied or [np.zeros((), dtype)]
    return np.broadcast_to(sum(others, first), grid)


def _widened(x: Array, dtypes: Sequence[DType]) -> Symbol:
    """In the first dtype of a kernel that holds it. Integers wrap alike in both."""
    held = [each for each in dtypes if each.kind != "f" and np.can_cast(x.dtype, each)]
    return as_symbol(x if x.dtype in dtypes else x.astype(held[0]))


def scatter(table: Array, places: Array, updates: Array, function: Combination) -> Array:
    """A table in which each `table[places[i]]` in turn is combined with `updates[i]`."""
    if updates.dtype != table.dtype:
        raise TypeError(f"updates of {updates.dtype} do not fit an array of {table.dtype}")
    if not updates.size:
        return table
    dtypes = (table.dtype,) if function == Combination.REPLACE else COMBINED_DTYPES
    wide, changes = (_widened(each, dtypes).dense().tensor() for each in (table, updates))
    made = combining.scatter_entries(
        wide, as_symbol(places.astype(I64)).tensor(), changes, function
    )
    return Symbol.of(made).astype(table.dtype)


def scatter_mean(table: Array, places: Array, updates: Array) -> Array:
    """Each entry becomes the mean of itself and its updates. Dividing first avoids overflow."""
    if not updates.size or updates.dtype != table.dtype:
        return scatter(table, places, updates, Combination.ADD)
    dtype, entry = table.dtype, (1,) * (table.ndim - 1)
    table, updates = (_widened(each, COMBINED_DTYPES) for each in (table, updates))
    ones = [
        np.broadcast_to(np.int64(1), (*shape, *entry)) for shape in (table.shape[:1], places.shape)
    ]
    counts = scatter(ones[0], places, ones[1], Combination.ADD).astype(table.dtype)
    shares = np.take(counts, places, 0)
    if dtype.kind == "f":
        return scatter(table / counts, places, updates / shares, Combination.ADD)
    whole = scatter(table // counts, places, updates // shares, Combination.ADD)
    rests = (table % counts).astype(I64), (updates % shares).astype(I64)
    carried = scatter(rests[0], places, rests[1], Combination.ADD) // counts.astype(I64)
    return (whole + carried.astype(whole.dtype)).astype(dtype)


def scan(x: Symbol, axis: int, function: Combination, *, exclusive: bool, reverse: bool) -> Array:
    """Running sums or products, in the same dtype."""
    if not x.size:
        return x
    order = x.order
    tensor = _widened(x, COMBINED_DTYPES).transpose(order).dense().tensor()
    made = combining.scan(tensor, order.index(axis), function, exclusive=exclusive, reverse=reverse)
    return Symbol.of(made).transpose(inverse(order)).astype(x.dtype)


def top_k(x: Symbol, count: int, axis: int, *, largest: bool) -> tuple[Array, Array]:
    """The best values along an axis in order, and their indices."""
    if not 0 <= count <= x.shape[axis]:
        raise ValueError(f"k must be from 0 to {x.shape[axis]}; got {count}")
    if not count or not x.size:
        shape = *x.shape[:axis], count, *x.shape[axis + 1 :]
        return np.empty(shape, x.dtype), np.empty(shape, I64)
    lines = _widened(x, ranking.RANKED_DTYPES).swapaxes(axis, -1).dense().tensor()
    values, indices = map(Symbol.of, ranking.top_k(lines, count, largest=largest))
    return values.swapaxes(axis, -1).astype(x.dtype), indices.swapaxes(axis, -1)
