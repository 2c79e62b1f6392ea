"""Joining, repeating, padding and taking entries."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from pycompute._graph.tensors import I32, I64, Tensor
from pycompute._ops.expressions import indexing
from pycompute._ops.nn.copies import concatenate
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.strides import inverse
from pycompute._symbols.symbol import Array, Symbol, as_symbol, implements

# No kernel on a device can raise an error. So a definition for one sets this, and gets for each
# array of indices a flag that any is out of range, and the length of their axis.
index_checks: ContextVar[list[tuple[Tensor, int]] | None] = ContextVar("index_checks", default=None)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The index that applies to one axis, counted from 0."""
    return (slice(None),) * axis + (index,)


def index_error(length: int) -> IndexError:
    return IndexError(f"an index is out of bounds for an axis with size {length}")


@implements(np.concatenate)
def _concatenate(arrays: Sequence[Array], axis: int = 0) -> Array:
    (axis,) = as_axes(axis, arrays[0].ndim)
    if len({(each.ndim, each.shape[:axis], each.shape[axis + 1 :]) for each in arrays}) > 1:
        raise ValueError(f"the shapes must be the same, except along axis {axis}")
    parts = [as_symbol(each) for each in arrays if each.shape[axis]] or [as_symbol(arrays[0])]
    if len(parts) == 1:
        return parts[0]
    lead = max(parts, key=lambda each: (not each.root.constant, each.size))
    # Rows of a few elements are slow to join, unless they stay outermost.
    order = lead.order if lead.shape[axis] > 1 else tuple(range(lead.ndim))
    tensors = [each.transpose(order).tensor() for each in parts]
    joined = concatenate(tensors, axis=order.index(axis))
    return Symbol.of(joined).transpose(inverse(order))


@implements(np.stack)
def _stack(arrays: Sequence[Array], axis: int = 0) -> Array:
    return np.concatenate([np.expand_dims(each, axis) for each in arrays], axis)


def _spread(x: Symbol, counts: Sequence[int], *, as_wholes: bool) -> Symbol:
    """Repeats each axis as a whole, or each of its entries."""
    order = x.order
    turned, pairs = x.transpose(order), [(x.shape[axis], counts[axis]) for axis in order]
    side = -1 if as_wholes else 1
    single = turned.reshape([each for length, _ in pairs for each in (length, 1)[::side]])
    spread: Array = np.broadcast_to(single, [each for pair in pairs for each in pair[::side]])
    result: Symbol = spread.reshape([length * count for length, count in pairs])
    return result.transpose(inverse(order))


@implements(np.tile)
def _tile(x: Symbol, counts: Sequence[int]) -> Symbol:
    """For a count for each axis."""
    return _spread(x, counts, as_wholes=True)


@implements(np.repeat)
def _repeat(x: Symbol, count: int, axis: int) -> Symbol:
    counts = [1] * x.ndim
    counts[axis] = count
    return _spread(x, counts, as_wholes=False)


@implements(np.pad)
def _pad(x: Array, widths: Any, mode: Any = "constant", constant_values: Array = 0) -> Array:
    """For a pair of widths for each axis."""
    for axis, pair in enumerate(widths):
        if any(pair) and mode == "constant":
            is_known = type(constant_values) is not Symbol
            value = np.asarray(constant_values, x.dtype) if is_known else constant_values
            shapes = [(*x.shape[:axis], width, *x.shape[axis + 1 :]) for width in pair]
            before, after = (np.broadcast_to(value, shape) for shape in shapes)
            x = np.concatenate([before, x, after], axis)
        elif any(pair):
            x = np.take(x, np.pad(np.arange(x.shape[axis]), pair, mode), axis)
    return x


def _is_a_range(indices: Any) -> bool:
    return bool(indices.min() >= 0 and (np.diff(indices.ravel()) == 1).all())


@implements(np.take)
def _take(x: Array, indices: Array, axis: int) -> Array:
    """An index may count from the end. One that is out of range is an `IndexError`."""
    (axis,) = as_axes(axis, x.ndim)
    length = x.shape[axis]
    indices = indices if type(indices) is Symbol else np.asarray(indices)
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers; got {indices.dtype}")
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    if indices.size and not length:
        raise index_error(length)
    if not all(shape):
        return np.empty(shape, x.dtype)
    mode, checks = "raise", index_checks.get()
    if type(indices) is not Symbol:
        if indices.min() < -length or indices.max() >= length:
            raise index_error(length)
        indices, mode = indices.astype(I64) % length, "checked"
        if _is_a_range(indices):
            first = int(indices.flat[0])
            return x[along(axis, slice(first, first + indices.size))].reshape(shape)
        indices = indices.astype(I32)
    places = as_symbol(indices).reshape(-1).tensor()
    if mode == "raise" and checks is not None:
        checks.append((indexing.any_outside(places, length), length))
        mode = "wrap"
    table = as_symbol(x)
    order = table.order
    taken = indexing.take(table.transpose(order).tensor(), places, order.index(axis), mode)
    return Symbol.of(taken).transpose(inverse(order)).reshape(shape)
