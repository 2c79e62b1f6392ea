"""Normalisations, and the softmaxes. Each reads its input in the order that it has in memory."""

import math
from typing import Literal

import numpy as np

from pycompute._graph.tensors import F32, Shape, Tensor
from pycompute._ops.nn.normalisation import batch_norm, l2_normalize, local_response_norm, norm_node
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.softmaxes import along_lines, log_softmax, softmax
from pycompute._symbols.strides import inverse
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, DTypes, Flag, Ints, translates
from pycompute.onnx._types import FLOATS

# Float, float16, double or bfloat16. We never work in less than the input's type or float32.
Precision = Literal[1, 10, 11, 16]


def _axes_from(x: Array, axis: int) -> Shape:
    return tuple(range(as_axes(axis, x.ndim)[0], x.ndim))


def _softmax_axes(x: Array, axis: int | None, opset: int) -> Shape:
    """Before opset 13, all the axes from the given one make a line."""
    if opset < 13:
        return _axes_from(x, min(1, x.ndim - 1) if axis is None else axis)
    return as_axes(-1 if axis is None else axis, x.ndim)


@translates("Softmax", types=FLOATS)
def shares(x: Symbol, *, axis: int | None = None, opset: int) -> Array:
    return softmax(x, _softmax_axes(x, axis, opset))


@translates("LogSoftmax", types=FLOATS)
def log_shares(x: Array, *, axis: int | None = None, opset: int) -> Array:
    return log_softmax(x, _softmax_axes(x, axis, opset))


@translates("Hardmax", types=FLOATS)
def first_peaks(x: Array, *, axis: int | None = None, opset: int) -> Array:
    axes = _softmax_axes(x, axis, opset)
    if not x.size:
        return x
    lines = x.reshape(math.prod(x.shape[: axes[0]]), -1, math.prod(x.shape[axes[-1] + 1 :]))
    is_peak = lines.argmax(1, keepdims=True) == np.arange(lines.shape[1])[:, None]
    return is_peak.astype(x.dtype).reshape(x.shape)


def _are_innermost(x: Symbol, axes: Shape) -> bool:
    kinds = [axis in axes for axis in x.order if x.shape[axis] > 1]
    return kinds == sorted(kinds)


def _moments(x: Array, axes: Shape) -> tuple[Array, Array]:
    mean = x.mean(axes, keepdims=True)
    return mean, np.square(x - mean).mean(axes, keepdims=True)


def _by_kernel(
    primitive: str, x: Symbol, axes: Shape, scale: Array, bias: Array, epsilon: float
) -> Array:
    """For the innermost axes. A scale or a bias that differs between lines comes afterwards."""
    inner = [axis for axis in x.order if axis in axes]
    order = [axis for axis in x.order if axis not in axes] + inner
    turned, outer = x.transpose(order), x.ndim - len(axes)

    def for_a_line(numbers: Array) -> Tensor | None:
        if numbers is None:
            return None
        spread = np.broadcast_to(as_symbol(numbers), x.shape).transpose(order)
        if any(spread.strides[axis] and spread.shape[axis] > 1 for axis in range(outer)):
            return None
        return as_symbol(spread[(0,) * outer].reshape(-1)).tensor()

    weight = for_a_line(scale)
    shift = None if weight is None else for_a_line(bias)
    lines = turned.reshape(*turned.shape[:outer], -1).tensor()
    made = Symbol.of(norm_node(primitive, lines, weight, shift, epsilon))
    result = made.reshape(turned.shape).transpose(inverse(order))
    result = result * scale if weight is None else result
    return result + bias if shift is None and bias is not None else result


def _normalised(
    primitive: str, x: Array, axes: Shape, scale: Array, bias: Array, epsilon: float
) -> Array:
    for numbers in scale, bias:
        if numbers is not None and np.broadcast_shapes(numbers.shape, x.shape) != x.shape:
            raise ValueError(f"a scale or a bias of shape {numbers.shape} does not fit")
    if not x.size:
        return x
    if x.dtype == scale.dtype == F32 and epsilon >= 0 and _are_innermost(x, axes):
        return _by_kernel(primitive, x, axes, scale, bias, epsilon)
    x = x - x.mean(axes, keepdims=True) if primitive == "layer_norm" else x
    result = x * (1 / np.sqrt(np.square(x).mean(axes, keepdims=True) + epsilon)) * scale
    return result if bias is None else result + bias


@translates("LayerNormalization", types=FLOATS, result=(None, F32))
def layer_normalisation(
    x: Symbol,
    scale: Array,
    bias: Array = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: Literal[1] = 1,
    outputs: int,
) -> Array:
    axes = _axes_from(x, axis)
    result = _normalised("layer_norm", x, axes, scale, bias, epsilon)
    if outputs == 1:
        return result
    mean, variance = _moments(x, axes)
    return result, mean.astype(F32), (1 / np.sqrt(variance + epsilon)).astype(F32)


def _type_of_scale(dtypes: DTypes, _: Attributes) -> object:
    return dtypes[1]


@translates("RMSNormalization", types=FLOATS, result=_type_of_scale)
def rms_normalisation(
    x: Symbol, scale: Array, *, axis: int = -1, epsilon: float = 1e-5, stash_type: Precision = 1
) -> Array:
    return _normalised("rms_norm", x, _axes_from(x, axis), scale, None, epsilon).astype(scale.dtype)


def _by_channel(x: Array, numbers: Array) -> Array:
    if numbers.shape != x.shape[1:2]:
        raise ValueError(f"numbers of shape {numbers.shape} are not one for each channel")
    return numbers.astype(x.dtype).reshape(-1, *(1,) * (x.ndim - 2))


@translates("GroupNormalization", types=FLOATS)
def group_normalisation(
    x: Array,
    scale: Array,
    bias: Array,
    *,
    epsilon: float = 1e-5,
    num_groups: int,
    stash_type: Precision = 1,
    opset: int,
) -> Array:
    """Before opset 21, the scale and the bias have a number for each group."""
    images, channels, *sides = x.shape
    if num_groups < 1 or channels % num_groups:
        raise ValueError(f"{channels} channels do not make {num_groups} groups")
    size = channels // num_groups
    if opset < 21 and scale.shape == (num_groups,):
        scale, bias = np.repeat(scale, size, 0), np.repeat(bias, size, 0)
    scale, bias = _by_channel(x, scale), _by_channel(x, bias)
    if not x.size:
        return x
    grouped, axes = x.reshape(images, num_groups, size, *sides), tuple(range(2, x.ndim + 1))
    if _are_innermost(grouped, axes):
        scale, bias = (each.reshape(num_groups, size, *each.shape[1:]) for each in (scale, bias))
        return _normalised("layer_norm", grouped, axes, scale, bias, epsilon).reshape(x.shape)
    # Each channel's own moments come from whole rows of memory, and then make those of its group.
    mean, variance = _moments(x, tuple(range(2, x.ndim)))
    if size > 1:
        means, variances = (each.reshape(images, num_groups, size) for each in (mean, variance))
        centre, spread = _moments(means, (2,))
        moments = centre, spread + variances.mean(2, keepdims=True)
        mean, variance = (np.repeat(each, size, 2).reshape(mean.shape) for each in moments)
    return (x - mean) * (scale / np.sqrt(variance + epsilon)) + bias


@translates("InstanceNormalization", types=FLOATS)
def instance_normalisation(x: Symbol, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    groups = max(x.shape[1], 1)
    return group_normalisation(x, scale, bias, epsilon=epsilon, num_groups=groups, opset=21)


def _old_training(_: DTypes, attributes: Attributes) -> str | None:
    is_old = attributes["outputs"] > 1 and not attributes["training_mode"]
    return "with several outputs and no training_mode" if is_old else None


def _types_of_moments(dtypes: DTypes, _: Attributes) -> object:
    return dtypes[0], dtypes[3]


@translates("BatchNormalization", types=FLOATS, check=_old_training, result=_types_of_moments)
def batch_normalisation(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: Literal[1] = 1,
    training_mode: Flag = 0,
    outputs: int,
) -> Array:
    images = x if x.ndim > 1 else x[:, None]
    numbers = [_by_channel(images, each) for each in (mean, variance, scale, bias)]
    if training_mode:
        numbers[:2] = _moments(images, (0, *range(2, x.ndim)))
    if x.dtype == F32 and x.size and epsilon >= 0 and _are_innermost(images, (1,)):
        order = [*[axis for axis in images.order if axis != 1], 1]
        vectors = [as_symbol(each.reshape(-1)).tensor() for each in numbers]
        made = batch_norm(images.transpose(order).tensor(), *vectors, epsilon=epsilon)
        result = Symbol.of(made).transpose(inverse(order))
    else:
        result = (images - numbers[0]) * (numbers[2] / np.sqrt(numbers[1] + epsilon)) + numbers[3]
    if not training_mode:
        return result.reshape(x.shape)
    running = [
        old * momentum + new.reshape(-1).astype(old.dtype) * (1 - momentum)
        for old, new in zip((mean, variance), numbers, strict=False)
    ]
    return result.reshape(x.shape), *running


@translates("LpNormalization", types=FLOATS)
def unit_lines(x: Array, *, axis: int = -1, p: Literal[1, 2] = 2) -> Array:
    """A line of zeros stays zeros."""
    axes = as_axes(axis, x.ndim)
    if not x.size:
        return x
    if p == 2 and x.dtype == F32:
        return along_lines(x, axes, l2_normalize)
    largest = abs(x).max(axes, keepdims=True)
    x = x / np.where(largest > 0, largest, 1)  # so that the sum stays in range
    size = abs(x).sum(axes, keepdims=True) if p == 1 else np.sqrt((x * x).sum(axes, keepdims=True))
    return x / np.where(size == 0, 1, size)


@translates("MeanVarianceNormalization", types=FLOATS)
def standardised(x: Array, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9) -> Array:
    mean, variance = _moments(x, as_axes(axes or None, x.ndim))
    return (x - mean) / (np.sqrt(variance) + epsilon)


@translates("LRN", types=(F32,))
def local_response(
    x: Symbol, *, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0, size: int
) -> Array:
    order = (0, *range(2, x.ndim), 1)
    turned = x.transpose(order)
    pixels = turned.reshape(
        len(x), math.prod(x.shape[2:-1]), math.prod(x.shape[2:][-1:]), x.shape[1]
    )
    made = local_response_norm(pixels.tensor(), size=size, alpha=alpha, beta=beta, bias=bias)
    return Symbol.of(made).reshape(turned.shape).transpose(inverse(order))
