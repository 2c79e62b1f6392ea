"""Activation functions and softmax."""

from __future__ import annotations

from pycompute._graph.nodes import Attribute, Write, local, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, Input, Output, Tensor
from pycompute._ops.nn.common import as_float32
from pycompute._ops.nn.functions import Activation, activation_attributes, slopes_of
from pycompute._ops.nn.lines import (
    as_floats,
    as_rows,
    cost_of,
    exps_of,
    function_attributes,
    per_channel,
    read_lines,
    rescale_lines,
)


def fused_attributes(function: object) -> dict[str, Attribute]:
    """What a layer's own primitive applies. It leaves a PReLU to `apply_slopes`."""
    attributes = activation_attributes("activation", function)
    return attributes if slopes_of(function) is None else activation_attributes("activation", None)


def apply_slopes(x: Tensor, function: object) -> Tensor:
    """The function of `x` if it is a PReLU, and else `x`."""
    if (slopes := slopes_of(function)) is None:
        return x
    (read,) = per_channel(as_rows("x", x), slopes=slopes, in_place=True)
    return node(
        "prelu",
        [local(read_lines(x, x.ndim - 1)), local(read)],
        [Write(x.shape, F32)],
        cost=cost_of(x, 2),
        cuts=(1,) * (x.ndim - 1),
    )[0]


@operation
def activation(x: Input, function: Activation | str, *, out: Output = None) -> Tensor:
    """An activation function of each element of a float32 array. `out` may be `x`.

    `function` is an `Activation`, or the name of one: `relu`, `relu6`, `leaky_relu`, `clip`,
    `sigmoid`, `tanh`, `softplus`, `softsign`, `elu`, `gelu`, `gelu_tanh`, `silu`, `hard_sigmoid`,
    `hard_swish`, `abs`, `square`, `sqrt` or `linear`. NaN stays NaN, and an infinity gives the
    function's limit. The slopes of a PReLU lie along the last axis.
    """
    source, attributes = as_floats("x", x), function_attributes(function)
    if slopes_of(function) is not None:
        return apply_slopes(source, function)
    return node(
        "activation",
        [local(read_lines(source, None))],
        [Write(source.shape, F32)],
        cost=cost_of(source, 2, exps_of(attributes)),
        cuts=(1,) * source.ndim,
        **attributes,
    )[0]


@operation
def softmax(x: Input, *, axis: int = -1, beta: float = 1, out: Output = None) -> Tensor:
    """exp(beta·x), divided by its sum along an axis. `out` may be `x`.

    Large values do not overflow, and -inf gives 0. A line that holds NaN or +inf, or nothing but
    -inf, becomes NaN.
    """
    return rescale_lines("softmax", [as_rows("x", x)], axis, as_float32("beta", beta))
