"""NumPy's reductions. Each takes the axis by position, and the other options only by name."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pycompute._graph.expressions import Expression, Reduction, Term
from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Layout, Read, Write, node, typed
from pycompute._graph.tensors import BOOL, F16, F64, I32, I64, U64, DType, Tensor
from pycompute._ops.expressions.ufuncs import UFUNCS
from pycompute._ops.expressions.values import Value, computed, numpy_operation, value_of

NO_PLACE = 2**31 - 1
MOST_COUNTED_IN_FLOAT32 = 2**24


class Reducer:
    """Reduces values that have the shape of one array, along the same axes."""

    def __init__(self, x: Tensor, axis: Any, keepdims: bool) -> None:
        given = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
        axes = [operator.index(each) for each in given if not isinstance(each, bool)]
        self.axes = tuple(sorted({each % x.ndim for each in axes if -x.ndim <= each < x.ndim}))
        if len(self.axes) != len(given):
            raise ValueError(f"axis {axis} does not fit an array of {x.ndim} axes")
        if not x.size or not self.axes or not isinstance(keepdims, bool):
            raise NotImplementedError("it has no kernel for such axes")
        self.x, self.keepdims = x, keepdims
        self.count = math.prod([x.shape[each] for each in self.axes])

    def elements(self, dtype: DType | None = None) -> Value:
        return value_of(Expression(), self.x, dtype).computable()

    def reduced(self, function: str, value: Value, keeps_axes: bool = False) -> Tensor:
        reduction = Reduction(function, self.axes, keeps_axes or self.keepdims)
        return computed(value, self.x.shape, reduction)

    def averaged(self, value: Value, count: float, keeps_axes: bool = False) -> Tensor:
        total = self.reduced("add", value, keeps_axes)
        dtype = total.dtype if self.count <= MOST_COUNTED_IN_FLOAT32 else F64
        quotient = value_of(Expression(), total, dtype).then("divide", count)
        return computed(quotient.cast(total.dtype), total.shape)

    def float_dtype(self, dtype: DTypeLike | None) -> DType:
        natural = self.x.dtype if self.x.dtype.kind == "f" else F64
        chosen = natural if dtype is None else np.dtype(dtype)
        if chosen.kind != "f":
            raise NotImplementedError(f"it has no kernel for {chosen}")
        return chosen


def _as(dtype: DType, x: Tensor) -> Tensor:
    return x if x.dtype == dtype else computed(value_of(Expression(), x, dtype), x.shape)


def _sum(along: Reducer, dtype: DTypeLike | None = None) -> Tensor:
    natural = {"b": I64, "i": I64, "u": U64}.get(along.x.dtype.kind, along.x.dtype)
    chosen = natural if dtype is None else np.dtype(dtype)
    function = "bitwise_or" if chosen == BOOL else "add"
    return _as(chosen, along.reduced(function, along.elements(chosen)))


def _mean(along: Reducer, dtype: DTypeLike | None = None) -> Tensor:
    chosen = along.float_dtype(dtype)
    return _as(chosen, along.averaged(along.elements(chosen), along.count))


def _var(along: Reducer, dtype: DTypeLike | None = None, ddof: float = 0) -> Tensor:
    chosen = along.float_dtype(dtype)
    if chosen == F16 or chosen != np.result_type(chosen, along.x.dtype) or ddof >= along.count:
        raise NotImplementedError("it has no kernel for these options")
    mean = along.averaged(along.elements(chosen), along.count, keeps_axes=True)
    x = along.elements(chosen)
    deviation = x.then("subtract", value_of(x.expression, mean))
    return along.averaged(deviation.then("multiply", deviation), along.count - ddof)


def _std(along: Reducer, **options: Any) -> Tensor:
    variance = _var(along, **options)
    return computed(value_of(Expression(), variance).then("sqrt"), variance.shape)


def _extreme(along: Reducer, function: str) -> Tensor:
    return _as(along.x.dtype, along.reduced(function, along.elements()))


def _first_place(along: Reducer, function: str) -> Tensor:
    """A NaN counts as the extreme."""
    if along.count >= NO_PLACE:
        raise NotImplementedError("it has no kernel for so many elements")
    extreme = along.reduced(function, along.elements(), keeps_axes=True)
    x = along.elements()
    is_found = x.test("equal", value_of(x.expression, extreme))
    if x.dtype.kind == "f":
        is_found = is_found.then("bitwise_or", UFUNCS["isnan"](x))
    place = Value(x.expression, x.expression.add(Term("place", I32)))
    return _as(I64, along.reduced("minimum", is_found.choose(place, place.like(NO_PLACE))))


REDUCTIONS: dict[str, Any] = {
    "sum": _sum,
    "mean": _mean,
    "var": _var,
    "std": _std,
    "min": lambda along: _extreme(along, "minimum"),
    "max": lambda along: _extreme(along, "maximum"),
    "argmin": lambda along: _first_place(along, "minimum"),
    "argmax": lambda along: _first_place(along, "maximum"),
    "any": lambda along: along.reduced("bitwise_or", along.elements(BOOL)),
    "all": lambda along: along.reduced("bitwise_and", along.elements(BOOL)),
    "count_nonzero": lambda along: along.reduced("add", along.elements(BOOL).cast(I64)),
}


@numpy_operation
def reduction(
    name: str, x: Tensor, /, axis: Any = None, *, keepdims: bool = False, **options: Any
) -> Any:
    if name.startswith("arg") and isinstance(axis, tuple):
        raise TypeError(f"{name} takes one axis")
    return REDUCTIONS[name](Reducer(x, axis, keepdims), **options)


@numpy_operation
def scatter(x: Tensor) -> Tensor:
    """The sum of the squared distances from the mean, in one pass over floats on the host."""
    reads, cost = [Read(x, layout=Layout.DENSE)], 2 * x.nbytes * NANOSECONDS_PER_BYTE
    writes = [Write((), F64)]
    return node(typed("scatter", x.dtype), reads, writes, cost=cost, cuts=None, forks=True)[0]
