"""Functions of corresponding elements, with NumPy's promotion and broadcasting."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pycompute._graph.expressions import Expression
from pycompute._graph.tensors import (
    BOOL,
    F32,
    F64,
    I64,
    RANGES,
    DType,
    Shape,
    Tensor,
    broadcast_shapes,
)
from pycompute._ops.expressions.ufuncs import UFUNCS
from pycompute._ops.expressions.values import (
    computed,
    kind_of,
    numpy_operation,
    promoted,
    value_of,
)

SCIPY_UFUNCS = ("erf", "expit")
# These take a Python integer that does not fit the array's dtype.
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")


def _shape_of(*operands: Any) -> Shape:
    shapes = [each.shape for each in operands if type(each) is Tensor]
    shape = broadcast_shapes(shapes)
    if shape is None:
        listed = " ".join(map(str, shapes))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}")
    return shape


@functools.cache
def _loop_dtypes(name: str, *kinds: Any) -> tuple[DType, DType]:
    """Those of the arguments and of the result, in the loop that NumPy would choose."""
    if name not in UFUNCS:
        raise NotImplementedError("it has no kernel")
    if name in SCIPY_UFUNCS:
        if kinds[0] not in (F32, F64):
            raise NotImplementedError(f"it has no kernel for {kinds[0]}")
        return kinds[0], kinds[0]
    *arguments, result = getattr(np, name).resolve_dtypes((*kinds, None))
    if len(set(arguments)) > 1:
        raise NotImplementedError(f"it has no kernel for {arguments[0]} with {arguments[1]}")
    return arguments[0], result


@numpy_operation
def ufunc(name: str, *operands: Any) -> Tensor:
    kinds = [kind_of(each) for each in operands]
    if name == "power" and kinds[0] is BOOL:  # as an operator it gives other dtypes
        raise NotImplementedError("it has no kernel for bool")
    dtype, result = _loop_dtypes(name, *kinds)
    if name in COMPARISONS and dtype.kind in "iu" and dtype.itemsize < I64.itemsize:
        least, most = RANGES[dtype]
        numbers = [each for each, kind in zip(operands, kinds, strict=True) if kind is int]
        dtype = dtype if all(least <= each <= most for each in numbers) else I64
    expression = Expression()
    values = [value_of(expression, each, dtype).computable() for each in operands]
    return computed(UFUNCS[name](*values).cast(result), _shape_of(*operands))


@numpy_operation
def where(condition: Any, x: Any, y: Any, /) -> Tensor:
    expression, dtype = Expression(), promoted(x, y)
    choices = value_of(expression, x, dtype), value_of(expression, y, dtype)
    return computed(
        value_of(expression, condition, BOOL).choose(*choices), _shape_of(condition, x, y)
    )


@numpy_operation
def clip(x: Tensor, least: Any, most: Any, /) -> Tensor:
    bounds = {"maximum": least, "minimum": most}
    bounds = {name: bound for name, bound in bounds.items() if bound is not None}
    if not bounds or type(x) is not Tensor:
        raise NotImplementedError("it needs an array and a bound")
    expression, dtype = Expression(), promoted(x, *bounds.values())
    value = value_of(expression, x, dtype).computable()
    # Of two zeros, NumPy keeps the array's only between two numbers.
    keeps_zeros = len(bounds) == 2 and not _shape_of(least, most)
    for name, bound in bounds.items():
        pair = value, value_of(expression, bound, dtype).computable()
        value = UFUNCS[name](*(reversed(pair) if keeps_zeros else pair))
    return computed(value.cast(dtype), _shape_of(x, least, most))


@numpy_operation
def astype(x: Tensor, /, dtype: DTypeLike) -> Tensor:
    return computed(value_of(Expression(), x, np.dtype(dtype)), x.shape)


@numpy_operation
def filled(like: Tensor, element: Any) -> Tensor:
    """It reads `like` only so that it is made in the same place."""
    expression = Expression()
    value_of(expression, like)
    return computed(value_of(expression, element), like.shape)


@numpy_operation
def assigned(x: Tensor, dtype: DType, shape: Shape, casting: Any) -> Tensor:
    """What an array of this dtype and shape holds once `x` is stored in it."""
    shape = tuple(map(operator.index, shape))
    if not np.can_cast(x.dtype, dtype, casting):
        raise TypeError(f"cannot cast {x.dtype} to {dtype} by the rule {casting!r}")
    if broadcast_shapes([x.shape, shape]) != shape:
        raise ValueError(f"could not broadcast from shape {x.shape} into shape {shape}")
    return computed(value_of(Expression(), x, dtype), shape)
