"""Arithmetic, comparisons, logic and casts."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from pycompute._graph.tensors import BOOL, F16, F32, F64, DType
from pycompute._symbols.arithmetic import ufunc
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, translates
from pycompute.onnx._types import FLOATS, INTEGERS, NUMBERS, dtype_of


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    def translate(x: Array) -> Array:
        return function(x)

    return translate


def _binary(function: Callable[..., Any]) -> Callable[..., Any]:
    def translate(a: Array, b: Array) -> Array:
        return function(a, b)

    return translate


def _variadic(function: Callable[..., Any]) -> Callable[..., Any]:
    def translate(first: Array, *others: Array) -> Array:
        return functools.reduce(function, others, first)

    return translate


def _register(arity: Any, functions: dict[str, Any], **traits: Any) -> None:
    for name, function in functions.items():
        translates(name, on_host=True, **traits)(arity(function))


def _truncated(a: Array, b: Array) -> Array:
    """The quotient of integers, towards zero."""
    quotient = a // b
    if a.dtype.kind == "u":
        return quotient
    return quotient + ((quotient < 0) & (quotient * b != a)).astype(a.dtype)


def _divide(a: Array, b: Array) -> Array:
    return a / b if a.dtype.kind == "f" else _truncated(a, b)


def _with_sign_of(x: Array, magnitude: Array) -> Array:
    return np.where(x < 0, -magnitude, np.where(x == 0, x, magnitude))


def _log_of_root(x: Array, shifted: Array, root: Array) -> Array:
    """log(x + root), where `shifted` is that sum less 1. Far out, the root would overflow."""
    return np.where(x > 1e8, np.log(x) + math.log(2), np.log1p(shifted + root))


def _asinh(x: Array) -> Array:
    size = abs(x)
    return _with_sign_of(x, _log_of_root(size, size, size * size / (1 + np.sqrt(size * size + 1))))


def _sinh(x: Array) -> Array:
    """In halves, which overflow only if the result does."""
    grown = np.expm1(abs(x) / 2)
    inverse = 1 / (grown + 1)
    return _with_sign_of(x, grown * (1 + inverse) * ((grown + 1 + inverse) / 2))


def _cosh(x: Array) -> Array:
    root = np.exp(abs(x) / 2)
    return root * (root / 2) + 0.5 / (root * root)


_register(_binary, {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}, types=NUMBERS)
_register(_binary, {"Div": _divide}, types=NUMBERS)
_register(_variadic, {"Sum": np.add, "Max": np.maximum, "Min": np.minimum})
_register(_unary, {"Abs": np.absolute, "Neg": np.negative, "Sign": np.sign}, types=NUMBERS)
_register(_unary, {"Not": np.logical_not}, types=(BOOL,))
_register(_unary, {"BitwiseNot": np.invert}, types=INTEGERS)
_register(_unary, {"IsNaN": np.isnan}, types=FLOATS, result=BOOL)
_register(
    _binary, {"And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor}, types=(BOOL,)
)
_register(
    _binary,
    {"BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or, "BitwiseXor": np.bitwise_xor},
    types=INTEGERS,
)
_register(
    _binary,
    {
        "Equal": np.equal,
        "Less": np.less,
        "LessOrEqual": np.less_equal,
        "Greater": np.greater,
        "GreaterOrEqual": np.greater_equal,
    },
    result=BOOL,
)
_register(
    _unary,
    {
        "Floor": np.floor,
        "Ceil": np.ceil,
        "Round": np.rint,
        "Reciprocal": np.reciprocal,
        "Sqrt": np.sqrt,
        "Exp": np.exp,
        "Expm1": np.expm1,
        "Log": np.log,
        "Log1p": np.log1p,
        "Sin": np.sin,
        "Cos": np.cos,
        "Tan": lambda x: np.sin(x) / np.cos(x),
        "Asin": lambda x: np.arctan2(x, np.sqrt((1 - x) * (1 + x))),
        "Acos": lambda x: np.arctan2(np.sqrt((1 - x) * (1 + x)), x),
        "Atan": np.arctan,
        "Sinh": _sinh,
        "Cosh": _cosh,
        "Tanh": np.tanh,
        "Asinh": _asinh,
        "Acosh": lambda x: _log_of_root(x, x - 1, np.sqrt(x - 1) * np.sqrt(x + 1)),
        "Atanh": lambda x: _with_sign_of(x, np.log1p(2 * abs(x) / (1 - abs(x))) / 2),
    },
    types=FLOATS,
)


@translates("Erf", types=FLOATS)
def erf(x: Symbol) -> Array:
    return ufunc("erf", x)


@translates("Mean", types=FLOATS, on_host=True)
def mean(first: Array, *others: Array) -> Array:
    return sum(others, first) / (1 + len(others))


@translates("Mod", types=NUMBERS, on_host=True)
def mod(a: Array, b: Array, *, fmod: Flag = 0) -> Array:
    if not fmod:
        return a % b
    return _with_sign_of(a, abs(a) % abs(b)) if a.dtype.kind == "f" else a - _truncated(a, b) * b


@translates("Pow", types=NUMBERS, on_host=True)
def power(x: Array, y: Array) -> Array:
    if x.dtype.kind == "f":
        return x ** y.astype(x.dtype)
    if y.dtype.kind == "f":
        exact = x.astype(F64) ** y.astype(F64)
        return np.where(y == np.floor(y), np.rint(exact), exact).astype(x.dtype)
    # Unsigned powers wrap as signed ones do. A negative exponent leaves only ±1 whole.
    wrapped = (x.astype(np.uint64) ** abs(y).astype(np.uint64)).astype(x.dtype)
    return np.where((y < 0) & (abs(x) != 1), x.dtype.type(0), wrapped)


@translates("BitShift", types=INTEGERS, on_host=True)
def bit_shift(x: Array, y: Array, *, direction: Literal["LEFT", "RIGHT"]) -> Array:
    return x << y if direction == "LEFT" else x >> y


@translates("IsInf", types=FLOATS, result=BOOL, on_host=True)
def is_inf(x: Array, *, detect_negative: Flag = 1, detect_positive: Flag = 1) -> Array:
    if detect_negative == detect_positive:
        return np.isinf(x) if detect_positive else np.broadcast_to(False, x.shape)
    return x == (math.inf if detect_positive else -math.inf)


@translates("Where", types=(BOOL,), result=lambda dtypes, _: dtypes[1], on_host=True)
def where(condition: Array, x: Array, y: Array) -> Array:
    return np.where(condition, x, y)


def _target(_: DTypes, attributes: Attributes) -> DType:
    return dtype_of(attributes["to"])


@translates("Cast", result=_target, on_host=True)
def cast(x: Array, *, to: int, saturate: Flag = 1, round_mode: str = "up") -> Array:
    """The other attributes are for 8-bit floats."""
    result = x.astype(dtype_of(to), copy=False)
    return result.astype(F32) if result.dtype == F16 else result


@translates("CastLike", result=lambda dtypes, _: dtypes[1], on_host=True)
def cast_like(x: Array, like: Array, *, saturate: Flag = 1, round_mode: str = "up") -> Array:
    return x.astype(like.dtype, copy=False)
