"""Softmax and its logarithm."""

import math
from collections.abc import Callable

import numpy as np

from pycompute._graph.tensors import F32, Shape, Tensor
from pycompute._ops.nn import activations
from pycompute._symbols.strides import inverse
from pycompute._symbols.symbol import Array, Symbol, as_symbol


def along_lines(x: Symbol, axes: Shape, layer: Callable[..., Tensor]) -> Symbol:
    """Call a definition that takes an `axis`, for which these axes become one."""
    order = [axis for axis in x.order if axis not in axes]
    at = min(map(x.order.index, axes))
    order[at:at] = [axis for axis in x.order if axis in axes]
    turned = x.transpose(order)
    lines = turned.reshape(*turned.shape[:at], -1, *turned.shape[at + len(axes) :])
    # An axis of length 1 after it would only keep the kernel from running along rows.
    lines = lines.reshape(lines.shape[: at + 1]) if math.prod(lines.shape[at + 1 :]) == 1 else lines
    made = Symbol.of(layer(lines.tensor(), axis=at))
    return made.reshape(turned.shape).transpose(inverse(order))


def softmax(x: Array, axes: Shape) -> Array:
    if not x.size:
        return x
    if x.dtype == F32:
        return along_lines(as_symbol(x), axes, activations.softmax)
    powers = np.exp(x - x.max(axes, keepdims=True))
    return powers / powers.sum(axes, keepdims=True)


def log_softmax(x: Array, axes: Shape) -> Array:
    """The peak's own 1 is left out of the sum, so that a result near 0 keeps its digits."""
    if not x.size:
        return x
    peak = x.max(axes, keepdims=True)
    others = np.where(x - peak == 0, 0, np.exp(x - peak)).sum(axes, keepdims=True)
    ties = (x == peak).astype(x.dtype).sum(axes, keepdims=True) - 1
    return x - peak - np.log1p(others + ties)
