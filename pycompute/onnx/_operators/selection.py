"""Choosing elements by their values."""

import operator

import numpy as np

from pycompute._graph.tensors import BOOL, I64
from pycompute._ops.expressions.composites.indexing import LEAST_RESULT
from pycompute._ops.expressions.indexing import locate_true, mask_starts, take
from pycompute._symbols.indexing import top_k
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import Flag, translates
from pycompute.onnx._types import NUMBERS


@translates("TopK", types=NUMBERS, by_value=(1,), result=(None, I64))
def best(
    x: Symbol,
    count: Array = None,
    *,
    axis: int = -1,
    largest: Flag = 1,
    sorted: Flag = 1,
    k: int = -1,
) -> tuple[Array, Array]:
    """The result is always sorted. The count was an attribute before opset 10."""
    (axis,) = as_axes(axis, x.ndim)
    return top_k(
        x, k if count is None else operator.index(count.item()), axis, largest=bool(largest)
    )


@translates("NonZero", result=I64, is_eager=True)
def nonzero(x: Array) -> Array:
    mask = x.astype(BOOL, copy=False)
    if mask.size < LEAST_RESULT:
        return np.array(mask.nonzero(), I64) if mask.ndim else np.empty((0, int(mask)), I64)
    starts = mask_starts(mask)
    return locate_true(mask, starts, int(starts[-1]))


@translates("Compress", is_eager=True)
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    if condition.ndim != 1:
        raise ValueError("the condition must have one axis")
    x = x.reshape(-1) if axis is None else x
    (axis,), (chosen,) = as_axes(axis or 0, x.ndim), nonzero(condition)
    if x.size < LEAST_RESULT or not chosen.size:
        return np.take(x, chosen, axis)
    return take(x, chosen, axis, "raise")


@translates("Unique", result=(None, I64), is_eager=True)
def unique(x: Array, *, axis: int | None = None, sorted: Flag = 1) -> tuple[Array, ...]:
    """Unless `sorted`, they come in the order in which they first appear."""
    along = None if axis is None else as_axes(axis, x.ndim)[0]
    values, firsts, inverse, counts = np.unique(x, True, True, True, along)
    if not sorted:
        order = firsts.argsort()
        values, firsts, counts = values.take(order, along), firsts[order], counts[order]
        inverse = order.argsort()[inverse]
    return values, firsts, inverse.reshape(-1), counts
