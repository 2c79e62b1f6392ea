"""Logic on the bits of integers."""

from __future__ import annotations

import numpy as np

from pycompute._graph.operation import operation
from pycompute._graph.tensors import BOOL, DType, Input, Output, Tensor, as_tensor
from pycompute._ops.elementwise.common import (
    INTEGERS,
    Term,
    as_terms,
    in_dtype,
    map_elements,
    wrapped,
)
from pycompute._ops.expressions.elementwise import ufunc


def _as_bits(name: str, term: Term, dtype: DType) -> Tensor:
    if isinstance(term, Tensor):
        return term
    if isinstance(term, float):
        raise TypeError(f"{name} must be an integer or an array of them; got {term!r}")
    return in_dtype(wrapped(term, dtype), dtype)


def _is_boolean(value: Input) -> bool:
    return value.dtype == BOOL if isinstance(value, Tensor) else isinstance(value, (bool, np.bool_))


def _combine(primitive: str, a: Input, b: Input) -> Tensor:
    if _is_boolean(a) and _is_boolean(b):
        logic: Tensor = ufunc(primitive, as_tensor("a", a), b)
        return logic
    first, second, dtype = as_terms(("a", "b"), a, b, INTEGERS)
    inputs = [_as_bits("a", first, dtype), _as_bits("b", second, dtype)]
    return map_elements(primitive, inputs, dtype)


@operation
def bitwise_and(a: Input, b: Input, *, out: Output = None) -> Tensor:
    """a & b, broadcast, for bool, uint8, uint16, int16 or int32.

    A Python integer is cut to the low bits of its two's complement.
    """
    return _combine("bitwise_and", a, b)


@operation
def bitwise_or(a: Input, b: Input, *, out: Output = None) -> Tensor:
    """a | b, with operands as for `bitwise_and`."""
    return _combine("bitwise_or", a, b)


@operation
def bitwise_xor(a: Input, b: Input, *, out: Output = None) -> Tensor:
    """a ^ b, with operands as for `bitwise_and`."""
    return _combine("bitwise_xor", a, b)


@operation
def bitwise_not(a: Input, *, out: Output = None) -> Tensor:
    """~a, for bool, uint8, uint16, int16 or int32."""
    source = as_tensor("a", a, (*INTEGERS, BOOL))
    if source.dtype == BOOL:
        logic: Tensor = ufunc("logical_not", source)
        return logic
    return map_elements("bitwise_not", [source], source.dtype)
