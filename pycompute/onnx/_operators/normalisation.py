"""Normalisations, and the softmaxes."""

import math

from pycompute._graph.tensors import F32
from pycompute._ops.nn.activations import softmax
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import translates


@translates("Softmax", types=(F32,))
def shares(x: Symbol, *, axis: int | None = None, opset: int) -> Array:
    axis = (-1 if opset >= 13 else 1) if axis is None else axis
    if opset >= 13 or axis % x.ndim == x.ndim - 1:
        return Symbol.of(softmax(x.tensor(), axis=axis))
    lines = x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
    return Symbol.of(softmax(lines.tensor())).reshape(x.shape)
