"""Conversions between 8-bit levels and the numbers that they stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import DTypeLike

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    Attribute,
    Primitive,
    Read,
    Write,
    local,
    node,
)
from pycompute._graph.operation import operation
from pycompute._graph.tensors import (
    F32,
    I8,
    I32,
    RANGES,
    U8,
    DType,
    Input,
    Output,
    Tensor,
    as_tensor,
)
from pycompute._ops.nn.common import FLOAT32_END, as_shaped
from pycompute._ops.nn.copies import reshape
from pycompute._ops.nn.functions import Activation, activation_attributes
from pycompute._ops.nn.lines import exps_of, read_lines
from pycompute._ops.options import as_dtype, as_flag, as_within, is_real, to_float

LEVELS = (U8, I8)
NO_AXIS = -1
INT32_MAX = 2**31 - 1
NANOSECONDS_PER_SUM = 0.2


class Quantized(NamedTuple):
    values: Output
    scale: Output
    zero_point: Output


def as_levels(name: str, value: object) -> Tensor:
    """A list is uint8 unless it has negative values."""
    try:
        return as_tensor(name, value, LEVELS, prefer=U8)
    except TypeError:
        return as_tensor(name, value, LEVELS, prefer=I8)


def as_parameter(
    name: str, value: object, dtypes: Sequence[DType], channels: int | None = None
) -> Tensor:
    """A scale or a zero point: a scalar, or if `channels` is given, one for each of them."""
    if type(value) is not Tensor and dtypes[0] is not F32 and isinstance(value, int):
        as_within(name, value, *RANGES[dtypes[0]], varies=True)
    tensor = as_tensor(name, value, dtypes, prefer=dtypes[0])
    if tensor.shape == (1,) != (channels,):  # as exporters write a scalar
        tensor = reshape(tensor, ())
    if tensor.shape not in ((), (channels,)):
        other = "" if channels is None else f" or have shape ({channels},), one for each channel"
        raise ValueError(f"{name} must be a scalar{other}; got shape {tensor.shape}")
    return tensor


def check_divisor(name: str, scale: object) -> None:
    """Only a number can be checked, since an array is read at each run."""
    if is_real(scale) and not 2.0**-150 < abs(to_float(scale)) < FLOAT32_END:
        raise ValueError(f"{name} must be finite and not 0 in float32; got {scale!r}")


def as_result_zero(name: str, value: object, source: Tensor) -> Tensor:
    """The zero point of a result, which gives it a dtype: for a Python integer, the source's."""
    return as_parameter(name, value, LEVELS if source.dtype is LEVELS[0] else LEVELS[::-1])


def clamp_attributes(activation: object) -> dict[str, Attribute]:
    """For an activation that is applied to levels."""
    attributes = activation_attributes("activation", activation)
    if exps_of(attributes):
        raise ValueError(f"activation must be relu, relu6, clip or None; got {activation!r}")
    return attributes


def _convert(
    primitive: Primitive, x: Tensor, others: Sequence[Tensor], dtype: DType, **attributes: int
) -> Tensor:
    return node(
        primitive,
        [read_lines(x, None, in_place=False), *map(Read, others)],
        [Write(x.shape, dtype)],
        cost=8 * x.size * NANOSECONDS_PER_BYTE,
        cuts=(1,) * x.ndim,
        **attributes,
    )[0]


def _rescale(
    primitive: Primitive, x: Tensor, scale: Input, zero_point: Input, axis: int, dtype: DType
) -> Tensor:
    axes = max(x.ndim, 1)
    axis = as_within("axis", axis, -axes, axes - 1) % axes
    channels = x.shape[axis] if x.ndim else None
    others = [
        as_parameter("scale", scale, [F32], channels),
        as_parameter("zero_point", zero_point, [x.dtype if dtype is F32 else dtype], channels),
    ]
    per_channel = others[0].ndim or others[1].ndim
    return _convert(primitive, x, others, dtype, axis=axis if per_channel else NO_AXIS)


@operation
def quantize(
    x: Input,
    scale: Input,
    zero_point: Input,
    *,
    dtype: DTypeLike = "uint8",
    axis: int = -1,
    out: Output = None,
) -> Tensor:
    """round(x / scale) + zero_point for float32, saturated to uint8 or int8; ties go to even.

    `scale` and `zero_point` are scalars, or have an entry for each index of `axis`. The zero point
    has the result's dtype, and is what NaN becomes.
    """
    tensor = as_tensor("x", x, [F32], prefer=F32)
    check_divisor("scale", scale)
    return _rescale("quantize", tensor, scale, zero_point, axis, as_dtype("dtype", dtype, LEVELS))


@operation
def dequantize(
    x: Input, scale: Input, zero_point: Input, *, axis: int = -1, out: Output = None
) -> Tensor:
    """(x - zero_point)·scale in float32, for uint8 or int8.

    `scale` and `zero_point` are scalars, or have an entry for each index of `axis`. The zero point
    has the dtype of `x`.
    """
    return _rescale("dequantize", as_levels("x", x), scale, zero_point, axis, F32)


@operation
def dynamic_quantize(x: Input, *, out: Output = None) -> Quantized:
    """`(values, scale, zero_point)`: float32 as uint8 levels that span its own range, and zero.

    This is ONNX's DynamicQuantizeLinear. If there is a NaN, the scale is NaN.
    """
    tensor = as_tensor("x", x, [F32], prefer=F32)
    scale, zero_point = node(
        "quantize_range",
        [Read(tensor)],
        [Write((), F32), Write((), U8)],
        cost=tensor.nbytes * NANOSECONDS_PER_BYTE,
        cuts=None,
        forks=True,
    )
    values = _convert("quantize", tensor, [scale, zero_point], U8, axis=NO_AXIS)
    return Quantized(values, scale, zero_point)


@operation
def quantized_add(
    a: Input,
    b: Input,
    *,
    a_scale: Input,
    a_zero_point: Input,
    b_scale: Input,
    b_zero_point: Input,
    y_scale: Input,
    y_zero_point: Input,
    activation: str | Activation | None = None,
    out: Output = None,
) -> Tensor:
    """quantize(activation(dequantize(a) + dequantize(b))) in one loop, for levels of one shape.

    Scales and zero points are scalars. The result has the dtype of `y_zero_point`, or of `a` if
    that is a Python integer. `activation` is `relu`, `relu6` or `clip`.
    """
    left, right = as_levels("a", a), as_levels("b", b)
    if left.shape != right.shape:
        raise ValueError(f"a and b must have one shape; got {left.shape} and {right.shape}")
    check_divisor("y_scale", y_scale)
    others = [
        as_parameter("a_scale", a_scale, [F32]),
        as_parameter("a_zero_point", a_zero_point, [left.dtype]),
        as_parameter("b_scale", b_scale, [F32]),
        as_parameter("b_zero_point", b_zero_point, [right.dtype]),
        as_parameter("y_scale", y_scale, [F32]),
        as_result_zero("y_zero_point", y_zero_point, left),
    ]
    return node(
        "quantized_add",
        [local(read_lines(left, None)), local(read_lines(right, None)), *map(Read, others)],
        [Write(left.shape, others[-1].dtype)],
        cost=left.size * NANOSECONDS_PER_SUM,
        cuts=(1,) * left.ndim,
        **clamp_attributes(activation),
    )[0]


@operation
def quantize_down(
    acc: Input,
    bias: Input | None = None,
    *,
    multiplier: int,
    shift: int,
    offset: int = 0,
    fixed_point: bool = True,
    min: int = 0,
    max: int = 255,
    out: Output = None,
) -> Tensor:
    """int32 sums as uint8 from `min` to `max`. `bias` is int32, and lies along the last axis.

    With `fixed_point`, t = ((acc + bias)·multiplier + 2³⁰) >> 31, and the result is t / 2^shift,
    rounded half away from zero, plus `offset`. Otherwise it is
    ((acc + bias + offset)·multiplier) >> shift. Sums and products are exact.
    """
    tensor = as_tensor("acc", acc, [I32], prefer=I32)
    why = "one for each index of acc's last axis"
    others = [] if bias is None else [as_shaped("bias", bias, tensor.shape[-1:], why, I32)]
    least = as_within("min", min, 0, 255, varies=True)
    return _convert(
        "quantize_down",
        tensor,
        others,
        U8,
        axis=tensor.ndim - 1 if others else NO_AXIS,
        multiplier=as_within("multiplier", multiplier, 0, INT32_MAX, varies=True),
        shift=as_within("shift", shift, 0, 31, varies=True),
        offset=as_within("offset", offset, -INT32_MAX - 1, INT32_MAX, varies=True),
        fixed_point=as_flag("fixed_point", fixed_point),
        min=least,
        max=as_within("max", max, least, 255, varies=True),
    )
