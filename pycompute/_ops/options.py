"""The options that operations share, and the checks of option values."""

import math
import numbers
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np

from pycompute._graph.operation import public
from pycompute._graph.tensors import DType, Tensor, list_dtypes
from pycompute._pycompute import DTYPES, as_integer
from pycompute._pycompute import BorderSize as BorderSize
from pycompute._pycompute import to_float as to_float

Choice = TypeVar("Choice", bound=StrEnum)


@public
class ConvertPolicy(StrEnum):
    """What becomes of an integer result that does not fit its type."""

    WRAP = "wrap"
    SATURATE = "saturate"


@public
class RoundingPolicy(StrEnum):
    """How a value becomes an integer. `nearest_up` sends ties towards plus infinity."""

    TO_ZERO = "to_zero"
    FLOOR = "floor"
    NEAREST_UP = "nearest_up"
    NEAREST_EVEN = "nearest_even"


@public
class BorderMode(StrEnum):
    """What lies beyond an image's edge: `cb|abc`, `aa|abc`, or the border value."""

    REFLECT101 = "reflect101"
    REPLICATE = "replicate"
    CONSTANT = "constant"


@public
class Norm(StrEnum):
    """How the length of a vector is measured."""

    L1 = "l1"
    L2 = "l2"


def as_choice(name: str, value: object, choices: type[Choice]) -> Choice:
    if isinstance(value, str) and value in choices._value2member_map_:
        return choices._value2member_map_[value]  # type: ignore[return-value]
    error = ValueError if isinstance(value, str) else TypeError
    accepted = ", ".join(repr(choice.value) for choice in choices)
    raise error(f"{name} must be one of {accepted}; got {value!r}")


def code_of(choice: StrEnum) -> int:
    """The value of the matching C enum, which lists its members in the same order."""
    return type(choice)._member_names_.index(choice._name_)


def as_flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_) or (isinstance(value, int) and 0 <= value <= 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False; got {value!r}")


def _as_real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number; got {value!r}")
    return to_float(value)


def as_threshold(name: str, value: object) -> float:
    number = _as_real(name, value)
    if number != number:
        raise ValueError(f"{name} must be a number or an infinity; got {number!r}")
    return number


def as_within(name: str, value: object, least: int, most: int) -> int:
    number = as_integer(name, value)
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}; got {number}")
    return number


def as_finite(name: str, value: object, *, positive: bool = False) -> float:
    number = _as_real(name, value)
    if not (0 if positive else -math.inf) < number < math.inf:
        kind = "positive and finite" if positive else "finite"
        raise ValueError(f"{name} must be {kind}; got {number!r}")
    return number


def as_dtype(name: str, value: Any, accepted: Collection[DType]) -> DType:
    try:
        dtype = None if value is None else np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is None or dtype not in accepted:
        found = repr(value) if dtype is None else dtype
        raise TypeError(f"{name} must be {list_dtypes(accepted)}; got {found}")
    return DTYPES[DTYPES.index(dtype)]


def result_dtype(accepted: Sequence[DType], dtype: object, out: object) -> DType:
    """The `dtype` option; without it, the dtype of `out` if that is accepted, or else the first."""
    if dtype is not None:
        return as_dtype("dtype", dtype, accepted)
    if isinstance(out, list | tuple) and len(out) == 1:
        out = out[0]
    return out.dtype if isinstance(out, Tensor) and out.dtype in accepted else accepted[0]
