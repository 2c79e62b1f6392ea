"""Making masks, and mixing by them."""

from __future__ import annotations

import math

import numpy as np

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import (
    BOOL,
    F64,
    RANGES,
    U8,
    DType,
    Input,
    Output,
    Tensor,
    as_tensor,
    holds,
    to_array,
)
from pycompute._ops.elementwise.common import (
    FLOATS,
    NUMBERS,
    Term,
    as_terms,
    broadcast,
    fits,
    in_dtype,
    map_elements,
    number_among,
    working_float,
)
from pycompute._ops.elementwise.stored_types import takes_stored_types
from pycompute._ops.expressions.elementwise import where
from pycompute._ops.options import as_number
from pycompute._pycompute import to_int


def _as_levels(name: str, value: Input) -> Tensor:
    number = as_number(value)
    if number is None:
        return as_tensor(name, value, [U8], prefer=U8)
    if not holds(U8, number):
        raise ValueError(f"{name} must be a whole number from 0 to 255; got {value!r}")
    return in_dtype(to_int(number), U8)


@operation
def blend(a: Input, b: Input, alpha: Input, *, out: Output = None) -> Tensor:
    """a·alpha + b·(1 - alpha) for uint8, rounded once.

    A float `alpha` is one number from 0 to 1. An integer or a uint8 array runs from 0 to 255, and a
    bool array picks `a`. To blend `(H, W, C)` images by an `(H, W)` mask, pass `mask[..., None]`.
    """
    inputs = [_as_levels("a", a), _as_levels("b", b)]
    fraction = as_number(alpha)
    if isinstance(fraction, float):
        if not 0 <= fraction <= 1:
            raise ValueError(
                f"a float alpha must be from 0 to 1, and an integer from 0 to 255; got {alpha!r}"
            )
        return map_elements(typed("blend_fraction", U8), inputs, U8, 0.1, scale=fraction)
    is_list = isinstance(alpha, (list, tuple))
    values = to_array("alpha", alpha) if is_list else alpha
    if isinstance(alpha, Tensor) and alpha.dtype == BOOL:
        broadcast([*inputs, alpha])  # while it has its own name
        alpha = where(alpha, np.uint8(255), np.uint8(0))
    if isinstance(values, (Tensor, np.ndarray)) and values.dtype in FLOATS:
        raise TypeError(
            "alpha must be an array of uint8, or one number; for floats from 0 to 1, pass"
            " convert(alpha, 'uint8', scale=255)"
        )
    return map_elements(typed("blend", U8), [*inputs, _as_levels("alpha", alpha)], U8, 0.02)


def _whole_level(level: Term, dtype: DType) -> Term:
    """An integer is above a level exactly when it is above that level's floor."""
    if isinstance(level, Tensor) or dtype.kind == "f":
        return level
    top = RANGES[dtype][1]
    return top if not level < top else level if level == -math.inf else math.floor(level)


@operation
@takes_stored_types
def threshold(x: Input, level: Input, *, out: Output = None) -> Tensor:
    """uint8: 255 where x > level, and 0 elsewhere, NaN included.

    A 0-d float64 level, such as a mean, works with x of any dtype.
    """
    if isinstance(level, Tensor) and level.shape == () and level.dtype is F64:
        return map_elements(typed("threshold", F64), [as_tensor("x", x, NUMBERS), level], U8)
    values, bound, dtype = as_terms(("x", "level"), x, level, NUMBERS)
    bound = _whole_level(bound, dtype)
    number = number_among(values, bound)
    if number is not None and dtype.kind != "f" and not fits(number, dtype):
        dtype = F64
    dtype = working_float(dtype, x, level)
    inputs = [in_dtype(values, dtype), in_dtype(bound, dtype)]
    return map_elements(typed("threshold", dtype), inputs, U8)
