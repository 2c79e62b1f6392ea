"""The options that operations share, and the checks of option values."""

import functools
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any

import numpy as np

from pycompute._graph.operation import public
from pycompute._graph.tensors import DType, Tensor, list_dtypes
from pycompute._pycompute import DTYPES
from pycompute._pycompute import BorderSize as BorderSize
from pycompute._pycompute import as_choice as as_choice
from pycompute._pycompute import as_finite as as_finite
from pycompute._pycompute import as_flag as as_flag
from pycompute._pycompute import as_number as as_number
from pycompute._pycompute import as_pair as as_pair
from pycompute._pycompute import as_threshold as as_threshold
from pycompute._pycompute import as_varying_integer as as_varying_integer
from pycompute._pycompute import as_within as as_within
from pycompute._pycompute import is_real as is_real
from pycompute._pycompute import to_float as to_float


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
    """What lies beyond an edge: `cb|abc`, `aa|abc`, the border value, `ba|abc`, or `bc|abc`."""

    REFLECT101 = "reflect101"
    REPLICATE = "replicate"
    CONSTANT = "constant"
    REFLECT = "reflect"
    WRAP = "wrap"


@public
class Norm(StrEnum):
    """How the length of a vector is measured."""

    L1 = "l1"
    L2 = "l2"


@functools.lru_cache(None, typed=True)
def code_of(choice: StrEnum) -> int:
    """The value of the matching C enum, which lists its members in the same order."""
    return list(type(choice)).index(choice)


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
    if out is None:
        return accepted[0]
    if isinstance(out, (list, tuple)) and len(out) == 1:
        out = out[0]
    return out.dtype if isinstance(out, Tensor) and out.dtype in accepted else accepted[0]
