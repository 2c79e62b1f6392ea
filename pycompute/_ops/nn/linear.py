"""The fully connected layer and its gradients."""

from __future__ import annotations

import math
from typing import Generic, NamedTuple, TypeVar

from pycompute._graph.operation import operation
from pycompute._graph.tensors import F32, Input, Output, Tensor, as_tensor
from pycompute._ops.dense.common import Batched, batch_of, batched_node
from pycompute._ops.dense.product import gemm
from pycompute._ops.dense.reduction import reduce
from pycompute._ops.elementwise.arithmetic import add
from pycompute._ops.nn import activations
from pycompute._ops.nn.activations import apply_slopes, fused_attributes
from pycompute._ops.nn.common import as_float32, as_shaped
from pycompute._ops.nn.copies import reshape
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.panels import shared_layer

LEAST_ROWS_FOR_PANELS = 16  # fewer do not repay the packing of plain weights

Array = TypeVar("Array")


class FullyConnectedGradients(NamedTuple, Generic[Array]):
    """What `fully_connected_gradient` returns."""

    x: Array
    weights: Array
    bias: Array


def _as_factors(x: Input, weights: Input) -> tuple[Batched, Batched]:
    source = as_tensor("x", x, (F32,), prefer=F32)
    filters = as_tensor("weights", weights, (F32,), prefer=F32)
    if source.ndim < 1 or filters.ndim < 2 or source.shape[-1] != filters.shape[-1]:
        raise ValueError(
            f"x of shape {source.shape} and weights of shape {filters.shape} do not match;"
            " x must be (..., in) and weights (out, in)"
        )
    rows = (-2, None) if source.ndim > 1 else ()
    return Batched("x", source, min(source.ndim, 2), follows=rows), Batched("weights", filters, 2)


@operation
def fully_connected(
    x: Input,
    weights: Input,
    bias: Input | None = None,
    residual: Input | None = None,
    *,
    alpha: float = 1,
    activation: Activation | str | None = None,
    out: Output = None,
) -> Tensor:
    """activation(alpha·x@weightsᵀ + bias + residual), in float32.

    `x` is `(rows, in)` or `(in,)`, `weights` is `(out, in)` and `bias` is `(out,)`. Further leading
    axes are a batch, and broadcast. `residual` has the result's shape. `constant` weights are
    packed once.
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
    core, scale = (*source.core[:-1], outputs), as_float32("alpha", alpha)
    attributes = fused_attributes(activation)
    if residual is not None:
        added = as_shaped("residual", residual, batch_of(inputs) + core, "that of the result")
        has_many_rows = math.prod(added.shape[:-1]) >= LEAST_ROWS_FOR_PANELS
        if has_many_rows and not any(each.batch for each in inputs[1:]):
            offsets = None if bias is None else inputs[-1].tensor
            layer = shared_layer(
                source.tensor, filters.tensor, outputs, offsets, added, alpha=scale, **attributes
            )
            return apply_slopes(layer, activation)
        total: Tensor = add(fully_connected(x, weights, bias, alpha=alpha), added)
        return total if activation is None else activations.activation(total, activation)
    (layer,) = batched_node(
        "fully_connected",
        inputs,
        [(core, F32)],
        flops=2 * math.prod(core) * terms,
        cuts_core=True,
        forks=True,
        alpha=scale,
        has_bias=bias is not None,
        has_residual=False,
        **attributes,
    )
    return apply_slopes(layer, activation)


def _as_one_matrix(tensor: Tensor) -> Tensor:
    shape = math.prod(tensor.shape[:-1]), tensor.shape[-1]
    return tensor if tensor.shape == shape else reshape(tensor, shape)


@operation
def fully_connected_gradient(
    gradient: Input, x: Input, weights: Input, *, alpha: float = 1, out: Output = None
) -> FullyConnectedGradients[Tensor]:
    """The gradients of `fully_connected` for `(x, weights, bias)`, from that for its result.

    Weights `(out, in)` serve every row of `x`, so their gradient and the bias's are summed over all
    of them. Weights with the batch axes of `x` get one gradient for each matrix.
    """
    source, filters = _as_factors(x, weights)
    if filters.batch not in ((), source.batch):
        raise ValueError(
            f"weights must have no batch axes, or those of x of shape {source.tensor.shape}; got"
            f" {filters.tensor.shape}"
        )
    shape = (*source.tensor.shape[:-1], filters.core[0])
    slopes = as_shaped("gradient", gradient, shape, "that of the layer's result")
    rows, values = (
        each if filters.batch else _as_one_matrix(each) for each in (slopes, source.tensor)
    )
    (for_weights,) = batched_node(
        "gemm",
        [Batched("gradient", rows, 2), Batched("x", values, 2)],
        [(filters.core, F32)],
        flops=2 * rows.shape[-2] * math.prod(filters.core),
        cuts_core=True,
        forks=True,
        transpose=True,
        alpha=as_float32("alpha", alpha),
        beta=0,
    )
    for_x = gemm(rows, filters.tensor, alpha=alpha)
    if for_x.shape != source.tensor.shape:
        for_x = reshape(for_x, source.tensor.shape)
    return FullyConnectedGradients(for_x, for_weights, reduce(rows, "sum", axis=-2))
