"""What the element-wise definitions share: operand types, broadcasting and the node."""

import math
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    Attribute,
    Layout,
    Primitive,
    Write,
    broadcast_read,
    node,
)
from pycompute._graph.tensors import (
    F32,
    F64,
    I16,
    I32,
    RANGES,
    U8,
    U16,
    DType,
    Shape,
    Tensor,
    as_tensor,
    broadcast_shapes,
    is_normal,
    literal,
)
from pycompute._ops.options import as_number, result_dtype, to_float
from pycompute._pycompute import to_float32

INTEGERS = (U8, U16, I16, I32)
FLOATS = (F32, F64)
NUMBERS = INTEGERS + FLOATS

Term: TypeAlias = Tensor | int | float


def fits(number: float, dtype: DType) -> bool:
    least, most = RANGES[dtype]
    return isinstance(number, int) and bool(least <= number <= most)


def wrapped(number: int, dtype: DType) -> int:
    least, most = RANGES[dtype]
    result: int = (number - least) % (most - least + 1) + least
    return result


def as_terms(
    names: tuple[str, str], a: object, b: object, dtypes: Collection[DType]
) -> tuple[Term, Term, DType]:
    """Two operands, of which one may stay a number, and the dtype that they give."""
    # The operand with the firmer dtype goes first, and the other follows it.
    is_array = type(a) is Tensor and a.ndim > 0
    if not is_array and _firmness(b, dtypes) > _firmness(a, dtypes):
        second, first, dtype = as_terms((names[1], names[0]), b, a, dtypes)
        return first, second, dtype
    number = as_number(b)
    # A list has no dtype of its own, so it takes one that suits the number too.
    is_wide = not is_array and number is not None and not fits(number, I32)
    leader = as_tensor(names[0], a, dtypes, prefer=F64 if is_wide else None)
    if number is not None and not (leader.dtype is U8 and isinstance(b, np.int16)):
        return leader, number, leader.dtype
    follower = as_tensor(names[1], b, dtypes, prefer=leader.dtype)
    if follower.dtype is leader.dtype:
        return leader, follower, leader.dtype
    if {leader.dtype, follower.dtype} == {U8, I16}:
        return leader, follower, I16
    if not follower.ndim and np.can_cast(follower.dtype, leader.dtype):  # as its number would
        return leader, follower, leader.dtype
    if follower.dtype != leader.dtype and not hasattr(a, "dtype"):
        leader = as_tensor(names[0], a, dtypes, prefer=follower.dtype)
    if follower.dtype != leader.dtype:
        mixed = ", or be uint8 and int16" if U8 in dtypes else ""
        raise TypeError(
            f"{names[0]} is {leader.dtype} and {names[1]} is {follower.dtype}; they must have"
            f" the same dtype{mixed}"
        )
    return leader, follower, leader.dtype


def floats_for_channels(a: object, b: object) -> tuple[Tensor, Tensor] | None:
    """An image and a vector of floats of another type, if that is what they are in either order."""
    for image, name, other in ((a, "b", b), (b, "a", a)):
        if type(image) is not Tensor or image.ndim < 2 or image.dtype not in NUMBERS:
            continue
        if isinstance(other, (list, tuple)) and image.dtype in INTEGERS:
            if any(isinstance(as_number(each), float) for each in other):
                return image, as_tensor(name, other, FLOATS, prefer=F64)
        elif type(other) is Tensor and other.ndim == 1 and other.dtype in FLOATS:
            return None if other.dtype == image.dtype else (image, other)
    return None


def _firmness(value: object, dtypes: Collection[DType]) -> int:
    if type(value) is Tensor and value.ndim:
        return 5
    if isinstance(value, (Tensor, np.generic)) and value.dtype in dtypes:  # which mean the same
        return 3 if value.dtype is U8 else 2
    number = as_number(value)
    if number is not None:
        return int(isinstance(number, float))
    return 4 if isinstance(value, (list, tuple)) else 5


def widened(natural: DType, dtype: object, out: object) -> DType:
    """The operands' dtype, unless `dtype` or `out` widens uint8 to int16."""
    return result_dtype((U8, I16) if natural is U8 else (natural,), dtype, out)


def in_dtype(term: Term, dtype: DType) -> Tensor:
    """A number as a 0-d array of the type that the primitive works in."""
    if isinstance(term, Tensor):
        return term
    return literal("a number", to_float(term) if dtype.kind == "f" else term, dtype)


def working_float(dtype: DType, *values: object) -> DType:
    """The float type in which the numbers among the values meet arrays of `dtype`.

    A Python float is rounded to float32, as in NumPy, unless it is out of that range. Integers and
    NumPy's scalars have a precision of their own, which is kept.
    """
    for value in values if dtype is F32 else ():
        number = as_number(value)
        if number is None:
            continue
        size = to_float(number)
        if not is_normal(size, F32):
            if 0 < abs(size) < math.inf:
                return F64
        elif value.__class__ is not float and to_float32(size) != number:
            return F64
    return dtype


def number_among(a: Term, b: Term) -> int | float | None:
    return a if not isinstance(a, Tensor) else None if isinstance(b, Tensor) else b


def broadcast(tensors: Sequence[Tensor]) -> Shape:
    shape = broadcast_shapes([tensor.shape for tensor in tensors])
    if shape is None:
        shapes = " and ".join(f"{each.name} of shape {each.shape}" for each in tensors if each.ndim)
        raise ValueError(
            f"{shapes} do not broadcast: from the last axis on, lengths must be equal or 1"
        )
    return shape


def map_elements(
    primitive: Primitive,
    inputs: Sequence[Tensor],
    dtype: DType,
    work: float = 0,
    /,
    **attributes: Attribute,
) -> Tensor:
    """An element-wise node. Its primitive converts its operands to and from its own types.

    `work` is the nanoseconds for each element, beyond moving it.
    """
    shape = inputs[0].shape if len(inputs) == 1 else broadcast(inputs)
    reads, size = [], math.prod(shape)
    moved = size * dtype.itemsize
    for each in inputs:
        reads.append(broadcast_read(each, shape, Layout.ROWS_OR_BROADCAST, True))
        moved += each.nbytes
    cost, cuts = moved * NANOSECONDS_PER_BYTE + size * work, (1,) * len(shape)
    return node(primitive, reads, [Write(shape, dtype)], cost=cost, cuts=cuts, **attributes)[0]
