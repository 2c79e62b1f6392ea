"""Logic on the bits of integers."""

from __future__ import annotations

from pycompute._graph.nodes import Primitive
from pycompute._graph.operation import operation
from pycompute._graph.tensors import DType, Input, Output, Tensor, as_tensor
from pycompute._ops.elementwise.common import (
    INTEGERS,
    Term,
    as_terms,
    in_dtype,
    map_elements,
    wrapped,
)


def _as_bits(name: str, term: Term, dtype: DType) -> Tensor:
    if isinstance(term, Tensor):
        return term
    if isinstance(term, float):
        raise TypeError(f"{name} must be an integer or an array of them; got {term!r}")
    return in_dtype(wrapped(term, dtype), dtype)


def _combine(primitive: Primitive, a: Input, b: Input) -> Tensor:
    first, second, dtype = as_terms(("a", "b"), a, b, INTEGERS)
    inputs = [_as_bits("a", first, dtype), _as_bits("b", second, dtype)]
    return map_elements(primitive, inputs, dtype)


@operation
def bitwise_and(a: Input, b: Input, *, out: Output = None) -> Tensor:
    """a & b, broadcast, for uint8, uint16, int16 or int32.

    Of a Python integer, the low bits of its two's complement count.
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
    """~a, for uint8, uint16, int16 or int32."""
    source = as_tensor("a", a, INTEGERS)
    return map_elements("bitwise_not", [source], source.dtype)
