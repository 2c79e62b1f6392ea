"""Arrays as definitions see them: a shape and a dtype, without values."""

import math
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pycompute._pycompute import (
    DTYPES,
    Description,
    Number,
    constant,
    plain_values,
    to_float32,
)
from pycompute._pycompute import MAX_DIMS as MAX_DIMS
from pycompute._pycompute import Tensor as Tensor
from pycompute._pycompute import as_integers as as_integers
from pycompute._pycompute import broadcast_shapes as broadcast_shapes
from pycompute._pycompute import capture as capture
from pycompute._pycompute import literal as literal

DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

U8, U16, I16, I32, F32, F64, BOOL, I8, U32, I64, U64, F16, C64, C128 = DTYPES

# The least and the greatest value of each integer type, and normal magnitude of each float type.
RANGES: dict[DType, tuple[Any, Any]] = {
    BOOL: (0, 1),
    **{each: (np.iinfo(each).min, np.iinfo(each).max) for each in DTYPES if each.kind in "iu"},
    F16: (2.0**-14, 65504.0),
    **dict.fromkeys((F32, C64), (2.0**-126, (2 - 2.0**-23) * 2.0**127)),
    **dict.fromkeys((F64, C128), (sys.float_info.min, sys.float_info.max)),
}
# As floats, since a comparison with an integer beyond 2**53 would pin a number.
_INTEGER_BOUNDS = {
    each: (float(least), float(most + 1))
    for each, (least, most) in RANGES.items()
    if each.kind in "biu"
}
_FLOAT_BOUNDS = {
    each: (float(np.finfo(each).smallest_subnormal), RANGES[each][1])
    for each in DTYPES
    if each.kind in "fc"
}


@dataclass(frozen=True, init=False)
class TensorInfo(Description):
    """The shape and dtype of an array. `validate` takes it in place of one, and returns it."""

    shape: Shape
    dtype: DType

    def __init__(self, shape: SupportsIndex | Iterable[SupportsIndex], dtype: DTypeLike) -> None:
        lengths = as_integers("shape", shape)
        if any(length < 0 for length in lengths):
            raise ValueError(f"shape must have no negative length; got {lengths}")
        object.__setattr__(self, "shape", lengths)
        object.__setattr__(self, "dtype", np.dtype(dtype).newbyteorder("="))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)


Input: TypeAlias = ArrayLike | Tensor | TensorInfo
Output: TypeAlias = Any


def list_dtypes(dtypes: Collection[DType]) -> str:
    *others, last = map(str, dtypes)
    return f"{', '.join(others)} or {last}" if others else last


def as_tensor(
    name: str,
    value: object,
    dtypes: Collection[DType] = DTYPES,
    *,
    prefer: DType | None = None,
) -> Tensor:
    """Check an input's kind and dtype.

    A list takes the preferred dtype where its values fit; failing that, NumPy's choice if it is
    accepted, and then the first of int32, float64 and float32 that is accepted and holds them.
    """
    tensor: Tensor | None
    if type(value) is Tensor:
        if value.dtype in dtypes:
            return value
        tensor, found = None, value.dtype
    elif type(value) is Number or (type(value) is int and -(2**31) <= value < 2**31):
        found = _dtype_of_number(value, dtypes, prefer)
        tensor = literal(name, value, found)
    elif isinstance(value, TensorInfo) and value.dtype not in DTYPES:
        tensor, found = None, value.dtype
    elif isinstance(value, TensorInfo):
        raise TypeError(f"{name} must be an array; only validate() takes a TensorInfo")
    elif prefer is F64 and F64 in dtypes and (table := _as_table(value)):
        tensor, found = literal(name, table[0], F64, table[1]), F64
        tensor.copy_of = value
    else:
        array = to_array(name, value)
        if not hasattr(value, "dtype"):
            choices = _choices(array.dtype, dtypes, prefer)
            array = next((array.astype(each) for each in choices if _fits(array, each)), array)
        found = array.dtype
        if array.ndim > MAX_DIMS:
            raise ValueError(f"{name} has {array.ndim} axes; the most is {MAX_DIMS}")
        copied = None if array.ndim == 0 else value
        tensor = capture(name, constant(array), copy_of=copied) if found in dtypes else None
    if tensor is None or found not in dtypes:
        is_no_array = found.kind in "OU" and not isinstance(value, np.ndarray)
        kind = type(value).__name__ if is_no_array else f"dtype {found}"
        accepted = "numbers" if dtypes is DTYPES else list_dtypes(dtypes)
        if isinstance(value, (list, tuple)) and found.kind in "iuf":
            kind = f"a {type(value).__name__} of {found} values that do not all fit"
        raise TypeError(f"{name} must be an array of {accepted}; got {kind}")
    return tensor


def _choices(natural: DType, dtypes: Collection[DType], prefer: DType | None) -> list[DType]:
    fallbacks = [] if natural in dtypes else [I32, F64, F32]
    return [each for each in [prefer, *fallbacks] if each is not None and each in dtypes]


def _dtype_of_number(number: Any, dtypes: Collection[DType], prefer: DType | None) -> DType:
    if isinstance(number, np.generic):
        return number.dtype
    if prefer is not None and prefer in dtypes and holds(prefer, number):
        return prefer
    natural = F64 if isinstance(number, float) else I64
    for each in _choices(natural, dtypes, None):
        if holds(each, number):
            return each
    return natural


def _as_table(value: object) -> tuple[list[object], Shape] | None:
    """The numbers and the shape of a vector or a matrix, all of whose entries may vary."""
    if not isinstance(value, (list, tuple)) or not value:
        return None
    is_matrix = all(isinstance(row, (list, tuple)) and len(row) == len(value[0]) for row in value)
    entries = [entry for row in value for entry in row] if is_matrix else list(value)
    if set(map(type, entries)) != {Number}:
        return None
    return entries, (len(value), len(value[0])) if is_matrix else (len(value),)


def to_array(name: str, value: object) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(plain_values(value))
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from None
    except TypeError as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from None


def is_normal(number: float, dtype: DType) -> bool:
    """Whether a float type holds the number to its full precision."""
    least, most = RANGES[dtype]
    return bool(least <= abs(number) <= most)


def holds(dtype: DType, number: float) -> bool:
    """`_fits`, for one number."""
    if dtype.kind in "biu":
        least, end = _INTEGER_BOUNDS[dtype]
        return least <= number < end and (isinstance(number, int) or number % 1 == 0)
    if isinstance(number, float):
        return _is_in_range(abs(number), dtype)
    return dtype in (F64, C128) or (dtype != F16 and to_float32(number) == number)


def keeps_values(array: np.ndarray[Any, Any], dtype: DType) -> bool:
    """Whether converting a real array would change none of its values."""
    if array.dtype.kind not in "biuf":
        return False
    with np.errstate(all="ignore"):
        narrowed = array.astype(dtype)
        # The first comparison may itself round, and the second may wrap back.
        compared = narrowed, narrowed.real.astype(array.dtype)
    # Arm casts a float that is just too large to the greatest integer, which rounds back to it.
    for floats, integers in (array, narrowed), (narrowed.real, array):
        is_wide = integers.dtype in (I64, U64) and floats.dtype.kind == "f"
        if is_wide and (floats >= np.float64(_INTEGER_BOUNDS[integers.dtype][1])).any():
            return False
    return all(np.array_equal(each, array, equal_nan=True) for each in compared)


def _fits(array: np.ndarray[Any, Any], dtype: DType) -> bool:
    """Integers must keep their values. Floats may be rounded, but not out of the type's range."""
    if dtype.kind + array.dtype.kind not in ("ff", "cf", "cc"):
        return keeps_values(array, dtype)
    largest = float(abs(array[np.isfinite(array)]).max(initial=0))
    return _is_in_range(largest, dtype)


def _is_in_range(magnitude: float, dtype: DType) -> bool:
    """Whether rounding to a float type would neither overflow nor leave a 0."""
    least, most = _FLOAT_BOUNDS[dtype]
    return least <= magnitude <= most or not 0 < magnitude < math.inf
