"""Reductions, which read their operand in its own order in memory."""

import operator
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import Shape
from pycompute._ops.expressions.reductions import reduction
from pycompute._pycompute import without_values
from pycompute._symbols.strides import inverse
from pycompute._symbols.symbol import Array, Symbol, implements, zeros_for


def as_axes(axis: Any, ndim: int) -> Shape:
    """From 0, for an axis, several, or None for all."""
    if axis is None:
        return tuple(range(ndim))
    axes = tuple(axis) if isinstance(axis, tuple | list) else (operator.index(axis),)
    without_values((1,) * ndim).squeeze(axes)  # which refuses one that is out of range or repeated
    return tuple([each % ndim for each in axes])


def _reduce(
    name: str, x: Symbol, axis: Any = None, *, keepdims: bool = False, **options: Any
) -> Array:
    if not x.size:
        return getattr(np, name)(zeros_for(x), axis, keepdims=keepdims, **options)
    if not x.ndim or axis == ():
        return _reduce(name, x[..., None], -1, **options)
    axes, is_place = as_axes(axis, x.ndim), name.startswith("arg")
    order = tuple(range(x.ndim)) if is_place and axis is None else x.order
    turned: Any = tuple(map(order.index, axes))
    if is_place:
        turned = None if axis is None else turned[0]
    made = reduction(name, x.transpose(order).tensor(), turned, keepdims=True, **options)
    result = Symbol.of(made).transpose(inverse(order))
    return result if keepdims else result.squeeze(axes)


for _name in ("sum", "mean", "var", "max", "min", "any", "all", "argmax", "argmin"):
    implements(getattr(np, _name))(partial(_reduce, _name))


@implements(np.prod)
def _prod(x: Array, axis: Any = None, *, dtype: Any = None, keepdims: bool = False) -> Array:
    """By halves, since no kernel multiplies along an axis."""
    if not x.size:
        return np.prod(zeros_for(x), axis, dtype, keepdims=keepdims)
    axes = as_axes(axis, x.ndim)
    for each in axes:
        x = x.swapaxes(0, each)
        while (half := len(x) // 2) > 0:
            x = np.concatenate([x[:half] * x[half : 2 * half], x[2 * half :]])
        x = x.swapaxes(0, each)
    return x if keepdims else x.squeeze(axes)
