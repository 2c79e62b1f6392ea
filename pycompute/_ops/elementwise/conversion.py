"""Changing an array's type."""

from __future__ import annotations

from numpy.typing import DTypeLike

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F64, DType, Input, Output, Tensor, as_tensor
from pycompute._ops.elementwise.common import FLOATS, NUMBERS, map_elements
from pycompute._ops.elementwise.stored_types import WORKING_TYPES, cast, takes_stored_types
from pycompute._ops.options import (
    ConvertPolicy,
    RoundingPolicy,
    as_choice,
    as_dtype,
    as_finite,
    code_of,
)

FLOAT64_WORK = 0.25
CONVERTIBLE = (*NUMBERS, *WORKING_TYPES)


def wraps(overflow: object) -> bool:
    return as_choice("overflow", overflow, ConvertPolicy) == "wrap"


def scale_and_offset(
    x: Tensor,
    dtype: DType,
    scale: float,
    offset: float,
    *,
    wrap: bool,
    rounding: RoundingPolicy = RoundingPolicy.NEAREST_EVEN,
) -> Tensor:
    work = FLOAT64_WORK if dtype.kind != "f" and (scale, offset) != (1, 0) else 0
    return map_elements(
        "convert",
        [x],
        dtype,
        work,
        scale=scale,
        offset=offset,
        wrap=wrap,
        rounding=code_of(rounding),
    )


@operation
def convert(
    x: Input,
    dtype: DTypeLike,
    *,
    scale: float = 1,
    offset: float = 0,
    overflow: str = "saturate",
    rounding: str = "nearest_even",
    out: Output = None,
) -> Tensor:
    """x·scale + offset, as `dtype`.

    It is computed in float64 and then rounded, except that a float32 result is computed in float32
    if there is no offset and x is not float64. NaN becomes the integer 0. `overflow="wrap"` is for
    integer inputs. A bool is 0 or 1, and whatever is not 0 becomes true.
    """
    source = as_tensor("x", x, CONVERTIBLE)
    target = as_dtype("dtype", dtype, CONVERTIBLE)
    wrap = wraps(overflow)
    if wrap and source.dtype.kind == "f":
        raise ValueError(f"overflow must be 'saturate' when x is {source.dtype}; got 'wrap'")
    policy = as_choice("rounding", rounding, RoundingPolicy)
    factor, term = as_finite("scale", scale), as_finite("offset", offset)
    if target in WORKING_TYPES and factor == 1 and term == 0:
        return cast(source, target)
    source = cast(source, WORKING_TYPES.get(source.dtype, source.dtype))
    working = F64 if target in WORKING_TYPES else target
    return cast(scale_and_offset(source, working, factor, term, wrap=wrap, rounding=policy), target)


@operation
@takes_stored_types
def floor(x: Input, *, out: Output = None) -> Tensor:
    """The largest whole number that is not above x, for floats."""
    source = as_tensor("x", x, FLOATS, prefer=FLOATS[1])
    return map_elements(typed("floor", source.dtype), [source], source.dtype)
