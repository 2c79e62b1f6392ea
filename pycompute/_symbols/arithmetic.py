"""Functions of corresponding elements."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import DType, Shape, Tensor, broadcast_shapes
from pycompute._ops.expressions import elementwise as definitions
from pycompute._symbols.strides import inverse, picked
from pycompute._symbols.symbol import (
    Array,
    Symbol,
    as_symbol,
    broadcast_to,
    implements,
    unbroadcast,
)

# An operand whose innermost axis is another is copied first, since gathering it costs more.
LEAST_TRANSPOSED_ELEMENTS = 4096


def _operand(value: Any, ndim: int) -> Any:
    """A number, or a symbol that has all the axes, and repeats nothing."""
    if type(value) is np.ndarray:
        value = unbroadcast(value)
        value = value.flat[0] if value.size == 1 else as_symbol(value)
    if type(value) is not Symbol:
        return value
    value, missing = unbroadcast(value), ndim - value.ndim
    if not missing:
        return value
    return Symbol(
        value.root, value.offset, (1,) * missing + value.shape, (0,) * missing + value.strides
    )


def _in_order(x: Symbol, order: Shape) -> Tensor:
    turned = Symbol(x.root, x.offset, picked(x.shape, order), picked(x.strides, order))
    if turned.size >= LEAST_TRANSPOSED_ELEMENTS and turned.size == turned.root.size:
        is_across = turned.shape[-1] > 1 and turned.strides[-1] > 1
        turned = turned.dense() if is_across else turned
    return turned.tensor()


def elementwise(definition: Callable[..., Tensor], *operands: Any) -> Symbol:
    """Call a definition on tensors and numbers, with the axes in the largest operand's order."""
    shapes = [getattr(each, "shape", ()) for each in operands]
    shape = broadcast_shapes(shapes)
    if shape is None:
        raise ValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast")
    given = [_operand(each, len(shape)) for each in operands]
    symbols = [each for each in given if type(each) is Symbol]
    order = max(symbols, key=lambda each: (each.size, not each.root.constant)).order
    made = definition(*[_in_order(each, order) if type(each) is Symbol else each for each in given])
    result = Symbol.of(made).transpose(inverse(order))
    return result if result.shape == shape else broadcast_to(result, shape)


@implements(np.ufunc)
def ufunc(name: str, *operands: Any) -> Symbol:
    """One of NumPy's by name, or `erf` or `expit`."""
    return elementwise(partial(definitions.ufunc, name), *operands)


@implements(np.where)
def _where(condition: Any, x: Any, y: Any) -> Symbol:
    return elementwise(definitions.where, condition, x, y)


@implements(np.clip)
def _clip(x: Array, least: Any, most: Any) -> Array:
    x = x if least is None else np.maximum(x, least)
    return x if most is None else np.minimum(x, most)


@implements("astype")
def _astype(x: Symbol, dtype: DType) -> Symbol:
    return elementwise(partial(definitions.astype, dtype=dtype), x)
