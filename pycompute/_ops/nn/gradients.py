"""The gradients of activations and normalisations."""

from __future__ import annotations

from typing import NamedTuple

from pycompute._graph.nodes import Attribute, Primitive, Read, Write, node
from pycompute._graph.operation import operation, public
from pycompute._graph.tensors import F32, Input, Output, Tensor
from pycompute._ops.nn.common import as_float32, as_shaped
from pycompute._ops.nn.functions import Activation, activation_attributes, slopes_of
from pycompute._ops.nn.lines import (
    as_epsilon,
    as_rows,
    cost_of,
    exps_of,
    function_attributes,
    given,
    per_channel,
    rescale_lines,
)


@public
class ActivationGradients(NamedTuple):
    """What `activation_gradient` returns."""

    x: Output
    bias: Output


@public
class BatchNormGradients(NamedTuple):
    """What `batch_norm_gradient` returns."""

    x: Output
    gamma: Output
    beta: Output


def _channel_gradients(
    primitive: Primitive,
    gradient: Input,
    x: Tensor,
    numbers: list[Read],
    sums: int,
    function: object,
    attributes: dict[str, Attribute],
) -> tuple[Tensor, ...]:
    slopes = per_channel(x, **given(slopes=slopes_of(function)))
    return node(
        primitive,
        [Read(as_shaped("gradient", gradient, x.shape, "that of x")), Read(x), *numbers, *slopes],
        [Write(x.shape, F32), *[Write(x.shape[-1:], F32)] * sums],
        cost=cost_of(x, 1 + 2 * sums, exps_of(attributes)),
        cuts=None,
        forks=True,
        has_slopes=len(slopes),
        **attributes,
    )


@operation
def activation_gradient(
    gradient: Input,
    x: Input,
    function: Activation | str,
    bias: Input | None = None,
    *,
    alpha: float = 1,
    out: Output = None,
) -> ActivationGradients:
    """The gradients `(x, bias)` of function(alpha·x + bias), given that of its result.

    `bias` has one value for each channel, which is the last axis. Its gradient sums over all other
    axes, and is returned without a `bias` too. Where a function clamps, a corner's slope is 0.
    """
    source = as_rows("x", x)
    attributes = function_attributes(function) | {"number": as_float32("alpha", alpha)}
    attributes |= {"has_gamma": False, "has_shift": bias is not None}
    numbers = per_channel(source, **given(bias=bias))
    return ActivationGradients(
        *_channel_gradients(
            "activation_gradient", gradient, source, numbers, 1, function, attributes
        )
    )


@operation
def softmax_gradient(
    gradient: Input, y: Input, *, axis: int = -1, beta: float = 1, out: Output = None
) -> Tensor:
    """The gradient of the input of `softmax`, given its result `y` and the gradient of that."""
    result = as_rows("y", y)
    inputs = [as_shaped("gradient", gradient, result.shape, "that of y"), result]
    return rescale_lines("softmax_gradient", inputs, axis, as_float32("beta", beta))


@operation
def batch_norm_gradient(
    gradient: Input,
    x: Input,
    mean: Input,
    variance: Input,
    gamma: Input | None = None,
    beta: Input | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | str | None = None,
    out: Output = None,
) -> BatchNormGradients:
    """The gradients `(x, gamma, beta)` of `batch_norm`, given that of its result.

    As in training, `mean` and `variance` are those of `x` itself over all axes but the last, with
    no correction for bias. The other arguments are those that `batch_norm` had; `beta` matters
    only through the `activation`.
    """
    source = as_rows("x", x)
    attributes = activation_attributes("activation", activation) | {"number": as_epsilon(epsilon)}
    attributes |= {"has_gamma": gamma is not None, "has_shift": beta is not None}
    numbers = per_channel(source, mean=mean, variance=variance, **given(gamma=gamma, beta=beta))
    return BatchNormGradients(
        *_channel_gradients(
            "batch_norm_gradient", gradient, source, numbers, 2, activation, attributes
        )
    )
