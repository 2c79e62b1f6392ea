"""Activation functions and softmax."""

from __future__ import annotations

from pycompute._core.graph import Write, launch
from pycompute._core.operation import operation
from pycompute._core.options import as_finite
from pycompute._core.reach import local
from pycompute._core.tensor import F32, Input, Output, Tensor
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.lines import (
    as_floats,
    as_rows,
    cost_of,
    exps_of,
    function_params,
    read_lines,
    rescale_lines,
)


@operation
def activation(x: Input, function: Activation | str, *, out: Output = None) -> Tensor:
    """An activation function of each element of a float32 array. `out` may be `x`.

    `function` is an `Activation`, or the name of one: `relu`, `relu6`, `leaky_relu`, `clip`,
    `sigmoid`, `tanh`, `softplus`, `softsign`, `elu`, `gelu`, `silu`, `hard_sigmoid`, `hard_swish`,
    `abs`, `square`, `sqrt` or `linear`. NaN stays NaN, and an infinity gives the function's limit.
    """
    source, params = as_floats("x", x), function_params(function)
    return launch(
        "activation",
        [local(read_lines(source, None))],
        [Write(source.shape, F32)],
        cost=cost_of(source, 2, exps_of(params)),
        cuts=(1,) * source.ndim,
        forks=False,
        **params,
    )[0]


@operation
def softmax(x: Input, *, axis: int = -1, beta: float = 1, out: Output = None) -> Tensor:
    """exp(beta·x), divided by its sum along an axis. `out` may be `x`.

    Large values do not overflow, and -inf gives 0. A line that holds NaN or +inf, or nothing but
    -inf, becomes NaN.
    """
    return rescale_lines("softmax", [as_rows("x", x)], axis, as_finite("beta", beta))
