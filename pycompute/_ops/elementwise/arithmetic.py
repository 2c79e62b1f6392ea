"""Sums and differences."""

from __future__ import annotations

from numpy.typing import DTypeLike

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F64, DType, Input, Output, Tensor
from pycompute._ops.elementwise.common import (
    NUMBERS,
    Term,
    as_terms,
    fits,
    floats_for_channels,
    in_dtype,
    map_elements,
    number_among,
    widened,
    working_float,
    wrapped,
)
from pycompute._ops.elementwise.conversion import FLOAT64_WORK, scale_and_offset, wraps
from pycompute._ops.elementwise.stored_types import takes_stored_types
from pycompute._ops.options import RoundingPolicy, code_of, to_float
from pycompute._pycompute import to_int

NEAREST_EVEN = code_of(RoundingPolicy.NEAREST_EVEN)


def _simplest(term: Term, dtype: DType, wrap: bool) -> Term:
    """A number that gives the same integers, and fits their dtype more often."""
    if isinstance(term, Tensor) or dtype.kind == "f":
        return term
    if isinstance(term, float) and term.is_integer() and abs(term) < 2**52:
        term = to_int(term)
    return wrapped(term, dtype) if wrap and isinstance(term, int) else term


def _is_native(a: Term, b: Term, dtype: DType) -> bool:
    number = number_among(a, b)
    return number is None or dtype.kind == "f" or fits(number, dtype)


def _sum(
    left: Input, sign: int, right: Input, overflow: str, wanted: object, out: Output
) -> Tensor:
    """left + sign·right."""
    if offsets := floats_for_channels(left, right):
        dtype, inputs = (
            widened(offsets[0].dtype, wanted, out),
            offsets[:: 1 if offsets[0] is left else -1],
        )
        policies = {"wrap": wraps(overflow), "rounding": NEAREST_EVEN}
        return map_elements(
            typed("add" if sign > 0 else "subtract", F64), inputs, dtype, FLOAT64_WORK, **policies
        )
    a, b, natural = as_terms(("a", "b"), left, right, NUMBERS)
    dtype, wrap = widened(natural, wanted, out), wraps(overflow)
    is_wide = working_float(dtype, left, right) is not dtype
    a, b = _simplest(a, dtype, wrap), _simplest(b, dtype, wrap)
    if sign > 0 and not isinstance(a, Tensor):
        a, b = b, a
    is_native = _is_native(a, b, dtype)
    if not is_native and not isinstance(b, Tensor):
        sign, b = -sign, -b
        is_native = _is_native(a, b, dtype)
    if is_native and not is_wide:
        primitive = typed("add" if sign > 0 else "subtract", dtype)
        return map_elements(primitive, [in_dtype(a, dtype), in_dtype(b, dtype)], dtype, wrap=wrap)
    # An integer that float64 cannot hold saturates the result, so this is exact for all of them.
    if isinstance(b, Tensor):
        return scale_and_offset(b, dtype, sign, to_float(a), wrap=wrap)
    return scale_and_offset(in_dtype(a, dtype), dtype, 1, sign * to_float(b), wrap=wrap)


@operation
@takes_stored_types
def add(
    a: Input,
    b: Input,
    *,
    overflow: str = "saturate",
    dtype: DTypeLike | None = None,
    out: Output = None,
) -> Tensor:
    """a + b, broadcast. Integers saturate, or wrap with `overflow="wrap"`.

    Both are uint8, uint16, int16, int32 or floats alike, or uint8 and int16. One may be a bool
    array, a number, or a float for each channel. Numbers need not fit the dtype. `dtype=int16`
    widens uint8 operands.
    """
    return _sum(a, 1, b, overflow, dtype, out)


@operation
@takes_stored_types
def subtract(
    a: Input,
    b: Input,
    *,
    overflow: str = "saturate",
    dtype: DTypeLike | None = None,
    out: Output = None,
) -> Tensor:
    """a - b, broadcast, and saturated or wrapped. Operands and options are as for `add`."""
    return _sum(a, -1, b, overflow, dtype, out)


@operation
@takes_stored_types
def absdiff(a: Input, b: Input, *, dtype: DTypeLike | None = None, out: Output = None) -> Tensor:
    """|a - b|, broadcast and saturated. Operands and `dtype` are as for `add`."""
    first, second, natural = as_terms(("a", "b"), a, b, NUMBERS)
    result = widened(natural, dtype, out)
    first, second = _simplest(first, result, False), _simplest(second, result, False)
    working = working_float(result, a, b) if _is_native(first, second, result) else F64
    work = 0.0 if working == result else FLOAT64_WORK
    inputs = [in_dtype(first, working), in_dtype(second, working)]
    return map_elements(typed("absdiff", working), inputs, result, work, rounding=NEAREST_EVEN)
