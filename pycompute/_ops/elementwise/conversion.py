"""Changing an array's type."""

from __future__ import annotations

from numpy.typing import DTypeLike

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import DType, Input, Output, Tensor, as_tensor
from pycompute._ops.elementwise.common import FLOATS, NUMBERS, map_elements
from pycompute._ops.options import (
    ConvertPolicy,
    RoundingPolicy,
    as_choice,
    as_dtype,
    as_finite,
    code_of,
)

FLOAT64_WORK = 0.25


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

    It is computed in float64, and then rounded. Only a float32 result without an offset, of an x
    that is not float64, is a float32 product. NaN becomes the integer 0. `overflow="wrap"` is for
    integer inputs.
    """
    source = as_tensor("x", x, NUMBERS)
    target = as_dtype("dtype", dtype, NUMBERS)
    wrap = wraps(overflow)
    if wrap and source.dtype in FLOATS:
        raise ValueError(f"overflow must be 'saturate' when x is {source.dtype}; got 'wrap'")
    policy = as_choice("rounding", rounding, RoundingPolicy)
    factor, term = as_finite("scale", scale), as_finite("offset", offset)
    return scale_and_offset(source, target, factor, term, wrap=wrap, rounding=policy)


@operation
def floor(x: Input, *, out: Output = None) -> Tensor:
    """The largest whole number that is not above x, for float32 and float64."""
    source = as_tensor("x", x, FLOATS, prefer=FLOATS[1])
    return map_elements(typed("floor", source.dtype), [source], source.dtype)
