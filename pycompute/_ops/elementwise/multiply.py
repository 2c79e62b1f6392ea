"""Scaled products."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pycompute._graph.nodes import typed
from pycompute._graph.operation import operation, public
from pycompute._graph.tensors import F64, I16, I32, U8, U16, DType, Input, Output, Tensor
from pycompute._ops.elementwise.common import (
    NUMBERS,
    Term,
    as_terms,
    fits,
    floats_for_channels,
    in_dtype,
    map_elements,
    widened,
    working_float,
    wrapped,
)
from pycompute._ops.elementwise.conversion import FLOAT64_WORK, scale_and_offset, wraps
from pycompute._ops.elementwise.stored_types import takes_stored_types
from pycompute._ops.options import RoundingPolicy, as_choice, as_finite, code_of, to_float
from pycompute._pycompute import Kernel, computed

ONE_255TH = (1 / 255, float(np.float32(1 / 255)))

# Beyond these, float64 is exact too.
LONGEST_SHIFT = {U8: 15, U16: 31, I16: 31, I32: 62}


@operation
@takes_stored_types
def multiply(
    a: Input,
    b: Input,
    *,
    scale: float = 1,
    overflow: str = "saturate",
    rounding: str = "nearest_even",
    dtype: DTypeLike | None = None,
    out: Output = None,
) -> Tensor:
    """a·b·scale, rounded once and then wrapped or saturated.

    The scales 1/255 and 1/2ⁿ are exact on integers; any other positive one goes through float64.
    Floats give `(a * b) * scale`, in another order where only the product is out of range. Operands
    and `dtype` are as for `add`.
    """
    gains = floats_for_channels(a, b)
    first, second, natural = (
        (*gains, gains[0].dtype) if gains else as_terms(("a", "b"), a, b, NUMBERS)
    )
    result = widened(natural, dtype, out)
    factor = as_finite("scale", scale, positive=True)
    wrap = wraps(overflow)
    policy = as_choice("rounding", rounding, RoundingPolicy)
    if gains:
        policies = {"scale": factor, "wrap": wrap, "rounding": code_of(policy)}
        return map_elements(typed("multiply", F64), gains, result, FLOAT64_WORK, **policies)
    array, other = (
        (first, second) if isinstance(first, Tensor) else (in_dtype(second, result), first)
    )
    if result.kind == "f":
        working = working_float(result, a if first is other else b, factor)
        inputs = [array, in_dtype(other, working)]
        return map_elements(typed("multiply", working), inputs, result, scale=factor)
    return _multiply_integers(array, other, result, factor, wrap, policy)


def _shift_of(scale: float) -> int | None:
    """The n of a scale that is 1/2ⁿ."""
    if scale == 1:
        return 0
    shift: int = computed(_exact_shift, scale)
    return shift if shift > 0 else None


def _exact_shift(scale: float) -> int:
    mantissa, exponent = math.frexp(scale)
    return 1 - exponent if mantissa == 0.5 else 0


def _multiply_integers(
    a: Tensor, b: Term, dtype: DType, scale: float, wrap: bool, rounding: RoundingPolicy
) -> Tensor:
    shift = None if scale > 1 or scale in ONE_255TH else _shift_of(scale)
    exact = shift is not None or scale in ONE_255TH
    if isinstance(b, int) and wrap and scale == 1:
        b = wrapped(b, dtype)
    working = dtype if isinstance(b, Tensor) or fits(b, dtype) else I32 if fits(b, I32) else F64
    if exact and working is F64 and isinstance(b, int):
        _check_large_factor(b, scale, wrap, shift)
    if not isinstance(b, Tensor) and working != dtype and scale == 1:
        return scale_and_offset(a, dtype, to_float(b), 0, wrap=wrap, rounding=rounding)

    policies = {"wrap": wrap, "rounding": code_of(rounding)}
    if not exact or working is F64 or (shift or 0) > LONGEST_SHIFT[working]:
        # A back end can do better if it sees that both factors are short.
        inputs = [a, in_dtype(b, working if working in (U8, I16) else F64)]
        return map_elements(
            typed("multiply", F64), inputs, dtype, FLOAT64_WORK, scale=scale, **policies
        )
    primitive = "multiply_div255" if shift is None else "multiply_shift" if shift else "multiply"
    inputs = [a, in_dtype(b, working)]
    return map_elements(typed(primitive, working), inputs, dtype, shift=shift or 0, **policies)


def _check_large_factor(factor: int, scale: float, wrap: bool, shift: int | None) -> None:
    """float64 is exact for a factor beyond int32 if each product that it rounds saturates."""
    small_shift = shift is not None and shift <= 20
    if wrap or not (small_shift or abs(to_float(factor)) * scale >= 2**32):
        raise ValueError(
            f"with scale {scale!r}, an integer factor must fit int32; got {to_float(factor):g}."
            " A float factor is multiplied in float64"
        )


@public
class PixelWiseMultiplicationKernel(Kernel):
    """The `Kernel` of `multiply`, with the Arm Compute Library's signature."""

    def __init__(self) -> None:
        super().__init__(multiply)

    def configure(
        self,
        input1: Any,
        input2: Any,
        output: Any,
        scale: float,
        overflow_policy: str,
        rounding_policy: str,
    ) -> None:
        """Set up `output = input1 * input2 * scale`, and keep the arrays."""
        super().configure(
            input1,
            input2,
            out=output,
            scale=scale,
            overflow=overflow_policy,
            rounding=rounding_policy,
        )

    def bind(self, *inputs: Any, **named: Any) -> None:
        """Swap arrays by position, by the names that `configure` has, or by `multiply`'s."""
        names = {"input1": "a", "input2": "b", "output": "out"}
        super().bind(*inputs, **{names.get(name, name): value for name, value in named.items()})
