"""The fully connected layer and its gradients."""

from __future__ import annotations

import math

from pycompute._core.operation import operation
from pycompute._core.options import as_finite
from pycompute._core.tensor import F32, Input, Output, Tensor, as_tensor
from pycompute._ops.dense.common import Batched, launch_batched
from pycompute._ops.nn.functions import Activation, activation_params


def _as_factors(x: Input, weights: Input) -> tuple[Batched, Batched]:
    source = as_tensor("x", x, (F32,), prefer=F32)
    filters = as_tensor("weights", weights, (F32,), prefer=F32)
    if source.ndim < 1 or filters.ndim < 2 or source.shape[-1] != filters.shape[-1]:
        raise ValueError(
            f"x of shape {source.shape} and weights of shape {filters.shape} do not match;"
            " x must be (..., in) and weights (out, in)"
        )
    return Batched("x", source, min(source.ndim, 2)), Batched("weights", filters, 2)


@operation
def fully_connected(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    *,
    alpha: float = 1,
    activation: Activation | str | None = None,
    out: Output = None,
) -> Tensor:
    """activation(alpha·x@weightsᵀ + bias), in float32.

    `x` is `(rows, in)` or `(in,)`, `weights` is `(out, in)` and `bias` is `(out,)`. Further leading
    axes are a batch, and broadcast. `constant` weights are packed once.
    """
    source, filters = _as_factors(x, weights)
    inputs, (outputs, terms) = [source, filters], filters.core
    if bias is not None:
        inputs.append(Batched("bias", as_tensor("bias", bias, (F32,), prefer=F32), 1))
        if inputs[-1].tensor.shape[-1:] != (outputs,):
            raise ValueError(
                f"bias must have shape ({outputs},), one for each row of weights of shape"
                f" {filters.tensor.shape}; got {inputs[-1].tensor.shape}"
            )
    core = (*source.core[:-1], outputs)
    return launch_batched(
        "fully_connected",
        inputs,
        [(core, F32)],
        flops=2 * math.prod(core) * terms,
        cuts_core=True,
        forks=True,
        alpha=as_finite("alpha", alpha),
        **activation_params("activation", activation),  # type: ignore[arg-type]
    )[0]
