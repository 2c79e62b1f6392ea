"""Exact products and convolutions of 8-bit arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Attribute,
    Layout,
    Read,
    Write,
    local,
    node,
)
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, I32, I64, RANGES, Input, Output, Tensor, to_array
from pycompute._ops.nn.activations import apply_slopes, fused_attributes
from pycompute._ops.nn.common import (
    Geometry,
    as_nhwc,
    as_shaped,
    mismatch,
    read_nhwc,
    read_pixels,
    write_nhwc,
)
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.lines import read_lines
from pycompute._ops.nn.quantization import (
    INT32_MAX,
    LEVELS,
    as_levels,
    as_parameter,
    as_result_zero,
    check_divisor,
    clamp_attributes,
)
from pycompute._ops.options import as_within, result_dtype

NANOSECONDS_PER_PRODUCT = 0.008
NANOSECONDS_PER_RESULT = 0.3
MAX_TERMS = 1 << 23  # so that the sum of a row or a column fits int32
INT32_TERMS = INT32_MAX // 255**2  # so many products always fit
FILTERS = "(out, kh, kw, in / groups)"


def _cost(shape: Sequence[int], terms: int, weights: Tensor) -> float:
    each = terms * NANOSECONDS_PER_PRODUCT + NANOSECONDS_PER_RESULT
    return math.prod(shape) * each + 4 * weights.size * NANOSECONDS_PER_BYTE


def _check_terms(terms: int) -> None:
    if terms > MAX_TERMS:
        raise ValueError(f"a sum of 8-bit products has at most {MAX_TERMS} terms; got {terms}")


def _farthest(levels: Tensor, zero_point: Tensor, given: object) -> int:
    """How far a level can be from the zero point. One that has a dtype may be any of its values."""
    least, most = RANGES[zero_point.dtype]
    if isinstance(given, int):
        least = most = given
    elif zero_point.size and not hasattr(given, "dtype"):
        values = to_array("a zero point", given)
        least, most = int(values.min()), int(values.max())
    lowest, highest = RANGES[levels.dtype]
    farthest: int = max(highest - least, most - lowest)
    return farthest


@operation
def gemmlowp(
    a: Input, b: Input, *, a_zero_point: Input = 0, b_zero_point: Input = 0, out: Output = None
) -> Tensor:
    """(a - a_zero_point) @ (b - b_zero_point), exactly, for matrices of uint8 or int8.

    The result is int32, or int64 if it could overflow: for over 33,025 terms, or far zero points.
    Zero points are int32, uint8 or int8 scalars; b's may have an entry for each column. An int32
    array or NumPy scalar may hold any value, so it counts as far. A `constant` b is packed once.
    """
    left, right = as_levels("a", a), as_levels("b", b)
    if (left.ndim, right.ndim) != (2, 2) or left.shape[1] != right.shape[0]:
        raise ValueError(
            f"a and b must have shapes (m, k) and (k, n); got {left.shape} and {right.shape}"
        )
    shape = left.shape[0], right.shape[1]
    a_zero = as_parameter("a_zero_point", a_zero_point, [I32, *LEVELS])
    b_zero = as_parameter("b_zero_point", b_zero_point, [I32, *LEVELS], shape[1])
    _check_terms(len(right))
    largest = (
        len(right) * _farthest(left, a_zero, a_zero_point) * _farthest(right, b_zero, b_zero_point)
    )
    if largest >= 2.0**63:
        raise ValueError(
            f"{len(right)} terms could overflow int64 with these zero points; pass one of them as"
            " uint8, int8 or a small Python integer"
        )
    dtype = result_dtype([I32, I64] if largest <= INT32_MAX else [I64], None, out)
    reads = [Read(left, SAME), Read(right), Read(a_zero), Read(b_zero)]
    cost = _cost(shape, left.shape[1], right)
    return node("gemmlowp", reads, [Write(shape, dtype)], cost=cost, cuts=(1, 1), forks=True)[0]


def scaled_product(
    x: Tensor,
    weights: Tensor,
    parameters: Sequence[Tensor],
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    *,
    transposed: bool = False,
    **activation: Attribute,
) -> Tensor:
    """A `quantized_fully_connected` node. Nothing is checked.

    `parameters` are the scale and the zero point of x, and then of the weights, which are
    `(in, out)` if `transposed`.
    """
    shape, last = (*x.shape[:-1], weights.shape[transposed]), x.ndim - 1
    weights_axes = (None, last) if transposed else (last, None)
    reads = [
        local(read_lines(x, last, in_place=False), (*range(last), None)),
        local(Read(weights, WHOLE, WHOLE, Layout.ROWS_OR_COLUMNS), weights_axes),
        *[local(Read(each)) for each in (*parameters, bias) if each is not None],
    ]
    if residual is not None:
        reads.append(local(read_lines(residual, None, in_place=False)))
    return node(
        "quantized_fully_connected",
        reads,
        [Write(shape, F32)],
        cost=_cost(shape, x.shape[-1], weights),
        cuts=(1,) * x.ndim,
        forks=True,
        transposed=transposed,
        has_bias=bias is not None,
        has_residual=residual is not None,
        **activation or fused_attributes(None),
    )[0]


@operation
def quantized_fully_connected(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    residual: Input | None = None,
    *,
    x_scale: Input,
    x_zero_point: Input,
    w_scale: Input,
    w_zero_point: Input = 0,
    activation: str | Activation | None = None,
    out: Output = None,
) -> Tensor:
    """`fully_connected` of uint8 or int8 `(..., in)` and `(out, in)` weights, giving float32.

    The exact sums are multiplied by x_scale·w_scale, and then get the float32 `bias`, the
    `residual` of the result's shape, and the activation. Zero points have their arrays' dtypes. The
    weights' scale and zero point may have an entry for each output. `constant` weights are packed
    once.
    """
    source, filters = as_levels("x", x), as_levels("weights", weights)
    if source.ndim < 1 or filters.ndim != 2 or source.shape[-1] != filters.shape[1]:
        raise ValueError(
            f"x of shape {source.shape} and weights of shape {filters.shape} do not match;"
            " x must be (..., in) and weights (out, in)"
        )
    outputs, terms = filters.shape
    _check_terms(terms)
    others = [
        as_parameter("x_scale", x_scale, [F32]),
        as_parameter("x_zero_point", x_zero_point, [source.dtype]),
        as_parameter("w_scale", w_scale, [F32], outputs),
        as_parameter("w_zero_point", w_zero_point, [filters.dtype], outputs),
    ]
    if bias is not None:
        bias = as_shaped("bias", bias, (outputs,), "one for each row of weights")
    if residual is not None:
        residual = as_shaped(
            "residual", residual, (*source.shape[:-1], outputs), "that of the result"
        )
    layer = scaled_product(
        source, filters, others, bias, residual, transposed=False, **fused_attributes(activation)
    )
    return apply_slopes(layer, activation)


@operation
def quantized_conv2d(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    *,
    x_scale: Input | None = None,
    x_zero_point: Input,
    w_scale: Input | None = None,
    w_zero_point: Input,
    y_scale: Input | None = None,
    y_zero_point: Input | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    activation: str | Activation | None = None,
    out: Output = None,
) -> Tensor:
    """ONNX's QLinearConv of uint8 or int8 `(N, H, W, C)` with `(out, kh, kw, in / groups)` weights.

    The exact sums, with `bias`, are multiplied in float32 by x_scale·w_scale / y_scale,
    rounded half to even, moved by `y_zero_point` and saturated. Zero points have their arrays'
    dtypes; the result has that of `y_zero_point`, or of `x` if that is a Python integer. The
    weights' scale and zero point may have an entry for each output channel. `activation` is
    `relu`, `relu6` or `clip`, of the numbers that the result stands for. A float32 `bias` is
    added to those numbers too, instead of to the sums.

    Without the scales and `y_zero_point` this is ConvInteger: int32 sums of up to 33,025 terms.
    """
    images, filters = as_nhwc("x", as_levels("x", x), LEVELS), as_levels("weights", weights)
    groups = as_within("groups", groups, 1, INT32_MAX)
    if filters.ndim != 4 or filters.shape[3] * groups != images.shape[3]:
        raise mismatch(images, filters, f"{FILTERS}, with groups={groups}")
    terms = math.prod(filters.shape[1:])
    _check_terms(terms)
    channels = filters.shape[0]
    if channels % groups:
        raise ValueError(f"groups must divide the {channels} output channels; got {groups}")
    geometry = Geometry(filters.shape[1:3], stride, padding, dilation)
    shape = (images.shape[0], *geometry.output_size(images.shape), channels)
    missing = [each is None for each in (x_scale, w_scale, y_scale, y_zero_point)]
    if keeps_sums := any(missing):
        if not all(missing) or bias is not None or activation is not None:
            raise TypeError(
                "give all of x_scale, w_scale, y_scale and y_zero_point; or, for int32 sums, none"
                " of them and no bias or activation"
            )
        if terms > INT32_TERMS:
            raise ValueError(f"an int32 sum has at most {INT32_TERMS} terms; got {terms}")
        x_scale, w_scale, y_scale, y_zero_point = 1, 1, 1, 0
    check_divisor("y_scale", y_scale)
    y_zero = as_result_zero("y_zero_point", y_zero_point, images)
    others = [
        as_parameter("x_scale", x_scale, [F32]),
        as_parameter("x_zero_point", x_zero_point, [images.dtype]),
        as_parameter("w_scale", w_scale, [F32], channels),
        as_parameter("w_zero_point", w_zero_point, [filters.dtype], channels),
        as_parameter("y_scale", y_scale, [F32]),
        y_zero,
    ]
    if bias is not None:
        dtype = F32 if getattr(bias, "dtype", I32) == F32 else I32
        others.append(as_shaped("bias", bias, (channels,), "one for each output channel", dtype))
    return node(
        "quantized_conv2d",
        [read_nhwc(images), read_pixels(filters), *map(Read, others)],
        [write_nhwc(shape, I32 if keeps_sums else y_zero.dtype)],
        cost=_cost(shape, terms, filters),
        cuts=(1, 1),
        forks=True,
        groups=groups,
        **geometry.attributes,
        **clamp_attributes(activation),
    )[0]
