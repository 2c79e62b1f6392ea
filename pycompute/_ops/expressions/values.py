"""Writing an expression: values with a dtype, and the node that computes one."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ParamSpec

import numpy as np

from pycompute._graph.expressions import Expression, Reduction, Term
from pycompute._graph.nodes import Layout, Write, node
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import BOOL, F16, F32, F64, RANGES, DType, Shape, Tensor
from pycompute._pycompute import Number, numpy_operations, pinned

P = ParamSpec("P")

LARGEST_EXACT = 2**53 - 1  # numbers travel as float64
# As floats that a formula can hold, so that comparing a number with them does not pin it.
INTEGER_BOUNDS = {
    dtype: (max(least, -LARGEST_EXACT), min(most, LARGEST_EXACT))
    for dtype, (least, most) in RANGES.items()
    if dtype.kind in "biu"
}
FEWEST_SHARED_RESULTS = 16  # with fewer, threads share the reduced axes instead
SHORTEST_SHARED_ROW = 256  # of results that are accumulated side by side


def numpy_operation(definition: Callable[P, object]) -> Operation[P]:
    """Make an operation that only traced arrays call."""
    made = numpy_operations[definition.__name__] = Operation(definition)
    return made


def check_dtype(dtype: DType) -> DType:
    if dtype not in RANGES or dtype.kind == "c":
        raise NotImplementedError(f"it has no kernel for {dtype}")
    return dtype


class Value:
    __slots__ = ("dtype", "expression", "position")

    def __init__(self, expression: Expression, position: int) -> None:
        self.expression, self.position = expression, position
        self.dtype = expression.terms[position].dtype

    def then(self, function: str, *others: Any, dtype: DType | None = None) -> Value:
        """`function(self, *others)`. Numbers take this value's dtype, and so does the result."""
        values = [each if type(each) is Value else self.like(each) for each in others]
        arguments = (self.position, *[value.position for value in values])
        term = Term(function, self.dtype if dtype is None else dtype, arguments)
        return Value(self.expression, self.expression.add(term))

    def test(self, comparison: str, other: Any) -> Value:
        return self.then(comparison, other, dtype=BOOL)

    def choose(self, if_true: Value, if_false: Value) -> Value:
        return self.then("where", if_true, if_false, dtype=if_true.dtype)

    def like(self, number: float) -> Value:
        return Value(self.expression, self.expression.add_number(number, self.dtype))

    def cast(self, dtype: DType) -> Value:
        if dtype == self.dtype:
            return self
        if dtype == BOOL:
            return self.computable().test("not_equal", 0)
        if self.dtype == F64 and dtype == F16:
            return self._rounded_as_half().cast(F32).cast(F16)
        return self.then("cast", dtype=check_dtype(dtype))

    def _rounded_as_half(self) -> Value:
        """So that the way through float32 does not round a second time."""
        size, scaled = self.then("absolute"), self.then("multiply", 2.0**42 + 1)
        normal = scaled.then("subtract", scaled.then("subtract", self))  # Veltkamp's splitting
        large = self.like(1.5 * 2**28)  # whose last place is the least float16
        subnormal = self.then("add", large).then("subtract", large)
        rounded = size.test("less", 2.0**-14).choose(subnormal, normal)
        # Zeros keep their signs, and infinities would not survive the splitting.
        is_inside = (
            size.like(2.0**-25).test("less", size).then("bitwise_and", size.test("less", 2.0**16))
        )
        return is_inside.choose(rounded, self)

    def computable(self) -> Value:
        """As NumPy does, we work on float16 in float32."""
        if self.dtype != F16:
            return self
        function, _, (source, *_) = self.expression.terms[self.position]
        is_number = function == "cast" and self.expression.terms[source].function == "number"
        return Value(self.expression, source) if is_number else self.cast(F32)


def value_of(expression: Expression, operand: Any, dtype: DType | None = None) -> Value:
    """An array or a number, as NumPy converts it for a loop of this dtype."""
    if type(operand) is Tensor:
        check_dtype(operand.dtype)
        value = Value(expression, expression.add_input(operand))
        return value if dtype is None else value.cast(dtype)
    dtype = check_dtype(promoted(operand) if dtype is None else dtype)
    if dtype == F16:
        with np.errstate(over="ignore"):
            return value_of(expression, float(np.float16(pinned(operand))), F32).cast(F16)
    if dtype == BOOL:
        operand = int(bool(operand))
    elif type(operand) is not Number:
        operand = operand.item() if isinstance(operand, np.generic) else operand
    if type(operand) is int and abs(operand) > LARGEST_EXACT:
        return _large_integer(expression, operand, dtype)
    least, most = INTEGER_BOUNDS.get(dtype, (-LARGEST_EXACT, LARGEST_EXACT))
    is_float = isinstance(operand, float | np.floating)
    if dtype.kind != "f" if is_float else not least <= operand <= most:
        raise NotImplementedError(f"a number does not fit {dtype} exactly")
    return Value(expression, expression.add_number(operand, dtype))


def _large_integer(expression: Expression, integer: int, dtype: DType) -> Value:
    """One that a number could not hold."""
    if dtype.kind == "f":
        return value_of(expression, float(integer), dtype)
    least, most = RANGES[dtype]
    if not least <= integer <= most:
        raise NotImplementedError(f"a number does not fit {dtype} exactly")
    high, low = divmod(integer, 2**32)
    return value_of(expression, high, dtype).then("left_shift", 32).then("bitwise_or", low)


def kind_of(operand: Any) -> Any:
    """Its dtype; or `int` or `float` for Python's own numbers, which adapt to the arrays."""
    if type(operand) is Tensor:
        return operand.dtype
    kind = operand.__class__
    return kind if kind is int or kind is float else np.dtype(kind)


def promoted(*operands: Any) -> DType:
    kinds = map(kind_of, operands)
    return np.result_type(*[kind() if isinstance(kind, type) else kind for kind in kinds])


def computed(value: Value, shape: Shape, reduction: Reduction | None = None) -> Tensor:
    """Adds the node that computes the value for each element, and perhaps reduces them."""
    expression = value.expression
    made = shape if reduction is None else reduction.shape_from(shape)
    size, cuts = math.prod(made), [1] * len(made)
    if reduction is not None and made and len(shape) - 1 not in reduction.axes:
        cuts[-1] = min(SHORTEST_SHARED_ROW, made[-1] or 1)
    return node(
        "expression",
        expression.reads(shape, reduction),
        [Write(made, value.dtype, Layout.ANY)],
        cost=expression.cost(shape, size * value.dtype.itemsize),
        cuts=tuple(cuts),
        forks=reduction is not None and size < FEWEST_SHARED_RESULTS,
        terms=tuple(expression.terms),
        numbers=tuple(expression.numbers),
        results=(value.position,),
        shape=shape,
        reduction=reduction,
    )[0]
