"""Conversions between numbers and levels, and the products of levels."""

import math
from typing import Any, Literal

import numpy as np

from pycompute._graph.expressions import Expression
from pycompute._graph.tensors import F32, F64, I16, I32, RANGES, U8, U16, DType, Tensor, literal
from pycompute._ops.dense.product import gemm
from pycompute._ops.expressions.values import computed, value_of
from pycompute._ops.nn.quantization import LEVELS, dequantize, dynamic_quantize, quantize
from pycompute._ops.nn.quantized_products import gemmlowp, quantized_conv2d
from pycompute._symbols.arithmetic import elementwise
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.strides import inverse
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.convolutions import channels_last
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, Ints, translates
from pycompute.onnx._operators.windows import (
    AutoPad,
    as_images,
    from_images,
    geometry_of,
    slides_of,
)
from pycompute.onnx._types import DTYPES

ALL_LEVELS = (*LEVELS, U16, I16, I32)
FLOAT32_TERMS = 2**24 // 255**2  # so many products of levels are summed exactly in float32

# ONNX's codes of types, where 0 leaves the choice to an input.
LevelsCode = Literal[0, 2, 3, 4, 5, 6]
FloatCode = Literal[0, 1, 10]


def _parameter(value: Array, dtype: DType) -> Tensor:
    """A scale or a zero point, as a scalar or a vector. The rules can read a known scalar."""
    if value is None:
        return literal("a zero point", 0, dtype)
    if value.dtype != dtype:
        raise TypeError(f"a scale or a zero point must be {dtype}; got {value.dtype}")
    if value.size == 1 and type(value) is not Symbol:
        return literal("a parameter", value.item(), dtype)
    return as_symbol(value).reshape(-1 if value.size != 1 else ()).tensor()


def _spread(value: Array, x: Symbol, axis: int, block_size: int) -> Array:
    """A scale or a zero point that broadcasts to x."""
    if value.size == 1 and not block_size:
        return value.reshape(())
    (axis,) = as_axes(axis, x.ndim)
    length, trailing = x.shape[axis], x.shape[axis + 1 :]
    expected = (*x.shape[:axis], -(-length // block_size), *trailing) if block_size else (length,)
    if block_size < 0 or value.shape != expected:
        raise ValueError(f"a scale or a zero point must have shape {expected}; got {value.shape}")
    if block_size:
        return np.take(value, np.arange(length) // block_size, axis)
    return value.reshape(length, *[1] * len(trailing))


def _converted(x: Symbol, scale: Array, zero_point: Array, axis: int, dtype: DType) -> Symbol:
    """By our 8-bit kernels, in the order in which x lies."""
    is_per_axis = scale.size != 1 or (zero_point is not None and zero_point.size != 1)
    order = x.order
    along = order.index(as_axes(axis, x.ndim)[0]) if is_per_axis else -1
    source, factor = x.transpose(order).tensor(), _parameter(scale, F32)
    if dtype == F32:
        made = dequantize(source, factor, _parameter(zero_point, x.dtype), axis=along)
    else:
        made = quantize(source, factor, _parameter(zero_point, dtype), dtype=dtype, axis=along)
    return Symbol.of(made).transpose(inverse(order))


def _levels_dtype(dtypes: DTypes, attributes: Attributes) -> Any:
    of_zero_point = dtypes[2] if len(dtypes) > 2 else None
    return DTYPES.get(attributes["output_dtype"], U8) if of_zero_point is None else of_zero_point


def _check_levels(dtypes: DTypes, attributes: Attributes) -> str | None:
    dtype = _levels_dtype(dtypes, attributes)
    return None if dtype in ALL_LEVELS else f"to {dtype}"


@translates("QuantizeLinear", types=(F32, I32), result=_levels_dtype, check=_check_levels)
def quantize_linear(
    x: Symbol,
    scale: Array,
    zero_point: Array = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: LevelsCode = 0,
    precision: FloatCode = 0,
    saturate: Flag = 1,
) -> Array:
    """The division is in float32, and `saturate` is for 8-bit floats."""
    dtype = DTYPES.get(output_dtype, U8) if zero_point is None else zero_point.dtype
    x, scale = x.astype(F32), scale.astype(F32)
    if dtype in LEVELS and not block_size:
        return _converted(x, scale, zero_point, axis, dtype)
    steps = np.rint(x / _spread(scale, x, axis, block_size))
    steps = np.where(np.isnan(steps), 0, steps).astype(F64 if dtype == I32 else F32)
    if zero_point is not None:
        steps = steps + _spread(zero_point, x, axis, block_size)
    return np.clip(steps, *RANGES[dtype]).astype(dtype)


def _numbers_of(levels: Tensor, scale: Any, zero_point: Any) -> Tensor:
    """As one node, since a network has one of these for each bias."""
    expression = Expression()
    steps = value_of(expression, levels, I32).then(
        "subtract", value_of(expression, zero_point, I32)
    )
    numbers = steps.cast(F32).then("multiply", value_of(expression, scale, F32))
    shapes = [each.shape for each in expression.tensors]
    return computed(numbers, np.broadcast_shapes(*shapes))


@translates("DequantizeLinear", types=ALL_LEVELS, result=F32, stores_for_reader=True)
def dequantize_linear(
    x: Symbol,
    scale: Array,
    zero_point: Array = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: FloatCode = 0,
) -> Array:
    if x.dtype in LEVELS and not block_size:
        return _converted(x, scale, zero_point, axis, F32)
    zero = 0 if zero_point is None else _spread(zero_point, x, axis, block_size)
    return elementwise(_numbers_of, x, _spread(scale, x, axis, block_size), zero)


@translates("DynamicQuantizeLinear", types=(F32,), result=(U8, F32, U8))
def dynamic_quantize_linear(x: Symbol) -> tuple[Symbol, ...]:
    order = x.order
    levels, scale, zero_point = map(Symbol.of, dynamic_quantize(x.transpose(order).tensor()))
    return levels.transpose(inverse(order)), scale, zero_point


def _for_each_row(value: Array) -> Array:
    return value[:, None] if value is not None and value.ndim == 1 and value.size > 1 else value


def _centred(levels: Array, zero_point: Array, dtype: DType) -> Tensor:
    numbers = as_symbol(levels).astype(dtype)
    centred: Symbol = numbers if zero_point is None else numbers - zero_point
    return centred.tensor()


@translates("MatMulInteger", types=LEVELS, result=I32)
def integer_matmul(a: Symbol, b: Array, a_zero: Array = None, b_zero: Array = None) -> Array:
    if b.dtype not in LEVELS:
        raise TypeError(f"b must be uint8 or int8; got {b.dtype}")
    if b.ndim == 1:
        return integer_matmul(a, b[:, None], a_zero, b_zero)[..., 0]
    if b.ndim == 2 and (a_zero is None or a_zero.size == 1):
        sums = gemmlowp(
            a.reshape(math.prod(a.shape[:-1]), a.shape[-1]).tensor(),
            as_symbol(b).tensor(),
            a_zero_point=_parameter(a_zero, a.dtype),
            b_zero_point=_parameter(b_zero, b.dtype),
        )
        return Symbol.of(sums).astype(I32).reshape(*a.shape[:-1], b.shape[1])
    if a.ndim == 1:
        return integer_matmul(a[None], b, a_zero, b_zero)[..., 0, :]
    exact = F32 if a.shape[-1] <= FLOAT32_TERMS else F64
    product = gemm(_centred(a, _for_each_row(a_zero), exact), _centred(b, b_zero, exact))
    return Symbol.of(product).astype(I32)


def _dtype_of_last_zero_point(dtypes: DTypes, _: Attributes) -> Any:
    return dtypes[7]


@translates("QLinearMatMul", types=LEVELS, result=_dtype_of_last_zero_point)
def quantized_matmul(
    a: Symbol,
    a_scale: Array,
    a_zero: Array,
    b: Array,
    b_scale: Array,
    b_zero: Array,
    y_scale: Array,
    y_zero: Array,
) -> Array:
    sums = integer_matmul(a, b, a_zero, b_zero)
    numbers = sums.astype(F32) * (_for_each_row(a_scale) * b_scale)
    return quantize_linear(numbers.reshape(sums.shape), y_scale, y_zero, axis=-2)


def _convolved(
    x: Symbol,
    weights: Array,
    bias: Tensor | None,
    parameters: dict[str, Any],
    group: int,
    window: tuple[Ints, Ints, Ints, Ints, AutoPad],
) -> Array:
    kernel_shape = window[0]
    if x.ndim not in (3, 4):
        raise NotImplementedError("it is supported along one or two axes")
    if kernel_shape not in ((), weights.shape[2:]):
        raise ValueError(f"kernel_shape {kernel_shape} is not that of the weights")
    slides = slides_of(x.shape[2:], weights.shape[2:], *window[1:])
    result = quantized_conv2d(
        as_images(x),
        Symbol.of(as_images(as_symbol(weights))).own_tensor(),
        bias,
        dilation=[1, *[slide.dilation for slide in slides]][-2:],
        groups=group,
        **geometry_of(slides) | parameters,
    )
    return from_images(result, x.ndim)


@translates("ConvInteger", types=LEVELS, result=I32, stores={1: channels_last})
def integer_convolution(
    x: Symbol,
    weights: Array,
    x_zero: Array = None,
    w_zero: Array = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    zero_points = {
        "x_zero_point": _parameter(x_zero, x.dtype),
        "w_zero_point": _parameter(w_zero, weights.dtype),
    }
    return _convolved(
        x, weights, None, zero_points, group, (kernel_shape, strides, dilations, pads, auto_pad)
    )


@translates(
    "QLinearConv", types=LEVELS, result=_dtype_of_last_zero_point, stores={3: channels_last}
)
def quantized_convolution(
    x: Symbol,
    x_scale: Array,
    x_zero: Array,
    weights: Array,
    w_scale: Array,
    w_zero: Array,
    y_scale: Array,
    y_zero: Array,
    bias: Array = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Array:
    parameters = {
        "x_scale": _parameter(x_scale, F32),
        "x_zero_point": _parameter(x_zero, x.dtype),
        "w_scale": _parameter(w_scale, F32),
        "w_zero_point": _parameter(w_zero, weights.dtype),
        "y_scale": _parameter(y_scale, F32),
        "y_zero_point": _parameter(y_zero, y_zero.dtype),
    }
    offsets = None if bias is None else as_symbol(bias).tensor()
    return _convolved(
        x, weights, offsets, parameters, group, (kernel_shape, strides, dilations, pads, auto_pad)
    )
