"""NumPy's ufuncs, in the fewer functions that terms have.

Each takes values of the dtype in which NumPy's own loop works.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from pycompute._graph.expressions import TRANSCENDENTALS
from pycompute._graph.tensors import BOOL, F32, I32, I64, U32, U64
from pycompute._ops.expressions.values import Value

Body = Callable[..., Value]

HIGHEST_MULTIPLIED_POWER = 4  # of floats; the rounding errors of a higher one would add up


def _direct(function: str, first: Value, *others: Value) -> Value:
    return first.then(function, *others)


def _or_for_booleans(function: str, bitwise: str, a: Value, b: Value) -> Value:
    return a.then(bitwise if a.dtype == BOOL else function, b)


def _logical(bitwise: str, a: Value, b: Value) -> Value:
    return a.cast(BOOL).then(bitwise, b.cast(BOOL))


def _rounded(function: str, x: Value) -> Value:
    return x.then(function) if x.dtype.kind == "f" else x


def negative(x: Value) -> Value:
    return x.then("negative") if x.dtype.kind == "f" else x.like(0).then("subtract", x)


def absolute(x: Value) -> Value:
    if x.dtype.kind == "f":
        return x.then("absolute")
    return x.then("maximum", negative(x)) if x.dtype.kind == "i" else x


def sign(x: Value) -> Value:
    if x.dtype.kind == "f":
        return x.then("sign")
    return (x.then("maximum", -1) if x.dtype.kind == "i" else x).then("minimum", 1)


def reciprocal(x: Value) -> Value:
    if x.dtype.kind != "f":
        raise NotImplementedError("it has no kernel for integers")
    return x.like(1).then("divide", x)


def invert(x: Value) -> Value:
    if x.dtype.kind == "u":  # a number could not hold all the bits of the widest
        return negative(x).then("subtract", 1)
    return x.then("bitwise_xor", 1 if x.dtype == BOOL else -1)


def _number_of(x: Value) -> Any:
    """None unless it is a number."""
    term = x.expression.terms[x.position]
    return x.expression.numbers[term.arguments[0]] if term.function == "number" else None


def floor_divide(a: Value, b: Value) -> Value:
    divisor = _number_of(b)
    if a.dtype.kind != "f" and a.dtype.itemsize <= 2 and divisor is not None and divisor > 0:
        # The half keeps the quotient further from a whole number than the roundings can move it.
        near = a.cast(F32).then("add", 0.5).then("multiply", 1 / divisor)
        return (near.then("floor") if a.dtype.kind == "i" else near).cast(a.dtype)
    wide = (
        a.dtype if a.dtype.kind == "f" or a.dtype in (I64, U64) else I64 if a.dtype == U32 else I32
    )
    return a.cast(wide).then("floor_divide", b.cast(wide)).cast(a.dtype)


def remainder(a: Value, b: Value) -> Value:
    if a.dtype.kind == "f":
        return a.then("remainder", b)
    rest = a.then("subtract", floor_divide(a, b).then("multiply", b))
    divisor = _number_of(b)
    return rest if divisor is not None and divisor != 0 else b.test("equal", 0).choose(b, rest)


def _multiplied(x: Value, exponent: int) -> Value:
    if exponent < 2:
        return x if exponent else x.like(1)
    half = _multiplied(x, exponent // 2)
    square = half.then("multiply", half)
    return square.then("multiply", x) if exponent % 2 else square


def power(x: Value, y: Value) -> Value:
    """NumPy too takes a square root or a reciprocal where a number asks for one."""
    exponent = _number_of(y)
    is_float = x.dtype.kind == "f"
    most = HIGHEST_MULTIPLIED_POWER if is_float else 64
    if exponent is not None and 0 <= exponent <= most and exponent % 1 == 0:
        return _multiplied(x, int(exponent))
    if x.dtype.kind == "u":
        wide = U64 if x.dtype == U64 else U32
        return x.cast(wide).then("power", y.cast(wide)).cast(x.dtype)
    if not is_float:
        raise NotImplementedError("an exponent may be negative")
    if exponent == 0.5:
        return x.then("sqrt")
    return reciprocal(x) if exponent == -1 else x.then("power", y)


def _magnitude_is(comparison: str, x: Value) -> Value:
    if x.dtype.kind == "f":
        return x.then("absolute").test(comparison, math.inf)
    return x.test("equal" if comparison == "less" else "not_equal", x)


UFUNCS: dict[str, Body] = {
    **{
        name: partial(_direct, name)
        for name in (
            *("subtract", "divide", "sqrt", "left_shift", "right_shift"),
            *("bitwise_and", "bitwise_or", "bitwise_xor", *TRANSCENDENTALS),
        )
    },
    **{name: partial(_rounded, name) for name in ("floor", "ceil", "rint", "trunc")},
    **{
        each.__name__: each
        for each in (negative, absolute, sign, reciprocal, invert, floor_divide, remainder, power)
    },
    "add": partial(_or_for_booleans, "add", "bitwise_or"),
    "maximum": partial(_or_for_booleans, "maximum", "bitwise_or"),
    "multiply": partial(_or_for_booleans, "multiply", "bitwise_and"),
    "minimum": partial(_or_for_booleans, "minimum", "bitwise_and"),
    "positive": lambda x: x,
    "fabs": absolute,
    "square": lambda x: x.then("multiply", x),
    "less": lambda a, b: a.test("less", b),
    "less_equal": lambda a, b: a.test("less_equal", b),
    "greater": lambda a, b: b.test("less", a),
    "greater_equal": lambda a, b: b.test("less_equal", a),
    "equal": lambda a, b: a.test("equal", b),
    "not_equal": lambda a, b: a.test("not_equal", b),
    "logical_and": partial(_logical, "bitwise_and"),
    "logical_or": partial(_logical, "bitwise_or"),
    "logical_xor": partial(_logical, "bitwise_xor"),
    "logical_not": lambda x: x.test("equal", 0),
    "isnan": lambda x: x.test("not_equal", x),
    "isinf": partial(_magnitude_is, "equal"),
    "isfinite": partial(_magnitude_is, "less"),
}
