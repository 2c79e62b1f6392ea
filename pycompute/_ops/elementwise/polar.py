"""The length and angle of a gradient."""

from __future__ import annotations

import math

from pycompute._graph.expressions import Expression
from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, F64, I16, I32, U8, DType, Input, Output, Tensor
from pycompute._ops.elementwise.common import (
    as_terms,
    broadcast,
    fits,
    in_dtype,
    map_elements,
    number_among,
)
from pycompute._ops.expressions.values import Value, computed, value_of
from pycompute._ops.options import Norm, as_choice, as_flag


def _as_gradient(gx: Input, gy: Input) -> tuple[list[Tensor], DType]:
    x, y, dtype = as_terms(("gx", "gy"), gx, gy, (I16, I32, F32, F64))
    number = number_among(x, y)
    if number is not None and dtype.kind != "f" and not fits(number, dtype):
        name = "gx" if number is x else "gy"
        raise ValueError(f"{name} must be an integer that fits {dtype}; got {number!r}")
    return [in_dtype(x, dtype), in_dtype(y, dtype)], dtype


def _as_values(inputs: list[Tensor]) -> list[Value]:
    """For float64, whose kernels are those of NumPy's `hypot` and `arctan2`."""
    expression = Expression()
    return [value_of(expression, each) for each in inputs]


@operation
def magnitude(gx: Input, gy: Input, *, norm: str = "l2", out: Output = None) -> Tensor:
    """The `l1` or `l2` length of (gx, gy), for int16, int32, float32 or float64, in that type.

    Integers are rounded to nearest, exactly, and saturated.
    """
    inputs, dtype = _as_gradient(gx, gy)
    kind = as_choice("norm", norm, Norm)
    if dtype is F64:
        x, y = (each.then("absolute") for each in _as_values(inputs))
        return computed(x.then("hypot" if kind == "l2" else "add", y), broadcast(inputs))
    work = 0.05 * dtype.itemsize if kind == "l2" else 0
    return map_elements(typed("magnitude_" + kind, dtype), inputs, dtype, work)


@operation
def phase(gx: Input, gy: Input, *, signed: bool = True, out: Output = None) -> Tensor:
    """The angle of (gx, gy), from the x axis towards the y axis.

    int16 and int32 give uint8, within 1 of exact: 256 steps a turn, or if not `signed`, degrees
    from 0 to 180 inclusive. Floats give radians in [0, 2π), or [0, π), within 1e-6 on the circle
    for float32 and 4e-15 for float64.
    """
    inputs, dtype = _as_gradient(gx, gy)
    is_signed = as_flag("signed", signed)
    if dtype is F64:
        x, y = _as_values(inputs)
        angle, period = y.then("arctan2", x), math.tau if is_signed else math.pi
        angle = angle.test("less", 0).choose(angle.then("add", period), angle.then("absolute"))
        return computed(angle.test("equal", period).choose(angle.like(0), angle), broadcast(inputs))
    primitive = "phase_signed" if is_signed else "phase_unsigned"
    return map_elements(typed(primitive, dtype), inputs, F32 if dtype is F32 else U8, 0.3)
