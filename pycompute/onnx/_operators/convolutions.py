"""Convolutions."""

from typing import Literal

from pycompute._graph.tensors import F32
from pycompute._ops.nn.convolution import conv2d
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, Ints, translates


def channels_last(weights: Array, _: Attributes) -> Ints | None:
    return (0, *range(2, weights.ndim), 1) if weights.ndim > 2 else None


@translates("Conv", types=(F32,), stores={1: channels_last})
def convolution(
    x: Symbol,
    weights: Array,
    bias: Array = None,
    *,
    auto_pad: Literal["NOTSET"] = "NOTSET",
    dilations: Ints = (1, 1),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (0, 0, 0, 0),
    strides: Ints = (1, 1),
) -> Array:
    result = conv2d(
        x.transpose(0, 2, 3, 1).tensor(),
        as_symbol(weights).transpose(0, 2, 3, 1).own_tensor(),
        None if bias is None else as_symbol(bias).own_tensor(),
        stride=strides,
        padding=pads,
        dilation=dilations,
        groups=group,
    )
    return Symbol.of(result).transpose(0, 3, 1, 2)
