"""Weights in panels, which the CPU multiplies where they lie, so that no other copy is needed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    Attribute,
    Layout,
    Read,
    Write,
    broadcast_read,
    local,
    node,
    typed,
)
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import F32, U8, Input, Output, Shape, Tensor, as_tensor
from pycompute._ops.dense.common import NANOSECONDS_PER_FLOP_BYTE
from pycompute._ops.nn.common import as_shaped
from pycompute._ops.nn.functions import activation_attributes

PANEL_WIDTH = 16  # as in csrc/nn/panels/panels.h
LEAST_OUTPUTS = 8  # fewer would leave most of a panel empty
NANOSECONDS_PER_STORED_BYTE = 0.5  # most of which is the first touch of new memory


class Panels(NamedTuple):
    """Float32 weights `(out, in)`, as `values` of shape `(ceil(out / 16), in, 16)`.

    The weight [o, i] is at [o // 16, i, o % 16]. What the last panel lacks is 0. For a device the
    values are what `from_panels` gives.
    """

    values: Any
    outputs: int


def _shape_in_panels(shape: Shape) -> Shape:
    return -(-shape[0] // PANEL_WIDTH), shape[1], PANEL_WIDTH


@Operation
def _store(weights: Input, *, out: Output = None) -> Tensor:
    matrix = as_tensor("weights", weights, (U8,))
    return node(
        "panels",
        [Read(matrix, layout=Layout.ANY)],
        [Write(_shape_in_panels(matrix.shape), F32, Layout.DENSE)],
        cost=matrix.nbytes * NANOSECONDS_PER_STORED_BYTE,
        cuts=(1,),
    )[0]


def in_panels(weights: NDArray[np.float32], empty: Callable[..., Any] = np.empty) -> Panels:
    """From `(out, in)` with any strides and alignment. `empty` should align to a cache line."""
    values = empty(_shape_in_panels(weights.shape), F32)
    if weights.dtype != F32 or any(stride % F32.itemsize for stride in weights.strides):
        weights = weights.astype(F32)
    _store(weights[..., None].view(U8), out=values)
    return Panels(values, len(weights))


def from_panels(panels: Panels) -> NDArray[np.float32]:
    """The weights as `(out, in)`."""
    count, terms, _ = panels.values.shape
    rows = np.asarray(panels.values).transpose(0, 2, 1).reshape(count * PANEL_WIDTH, terms)
    return np.ascontiguousarray(rows[: panels.outputs])


def panel_product(x: Tensor, panels: Panels, bias: Tensor | None = None) -> Tensor:
    """x @ weightsᵀ + bias, for `x` of shape `(..., in)`."""
    shape = panels.outputs, panels.values.shape[1]
    if x.dtype != F32 or x.shape[-1:] != shape[1:]:
        raise ValueError(f"{x!r} cannot be multiplied by float32 weights of shape {shape[::-1]}")
    offsets = None if bias is None else as_shaped("bias", bias, shape[:1], "one for each output")
    attributes = activation_attributes("activation", None)
    return shared_layer(x, panels.values, panels.outputs, offsets, None, alpha=1, **attributes)


def shared_layer(
    x: Tensor,
    weights: Tensor,
    outputs: int,
    bias: Tensor | None,
    residual: Tensor | None,
    scales: Tensor | None = None,
    /,
    **attributes: Attribute,
) -> Tensor:
    """A `fully_connected` node whose rows all share the weights and the bias. Nothing is checked.

    The weights are `(out, in)`, or on the CPU the values of `Panels`. Only the CPU takes `scales`,
    which multiply each output's sum. The attributes are `alpha`, those of an activation, and
    perhaps `transpose`, for weights `(in, out)`.
    """
    leading, shape = x.shape[:-1], (*x.shape[:-1], outputs)
    layout = Layout.DENSE if weights.ndim > 2 else Layout.ROWS_OR_COLUMNS
    reads = [
        broadcast_read(x, leading, Layout.ROWS, False, 1, (None,)),
        local(Read(weights, layout=layout), (None,) * weights.ndim),
    ]
    reads += [local(Read(each), (None,)) for each in (scales, bias) if each is not None]
    if residual is not None:
        reads.append(broadcast_read(residual, leading, Layout.ROWS, False, 1, (None,)))
    arithmetic = 2 * x.size * outputs * NANOSECONDS_PER_FLOP_BYTE
    moved = (x.size + weights.size + math.prod(shape)) * NANOSECONDS_PER_BYTE
    return node(
        typed("fully_connected", F32),
        reads,
        [Write(shape, F32)],
        cost=(arithmetic + moved) * F32.itemsize,
        cuts=(1,) * len(leading) + (PANEL_WIDTH,),
        forks=True,
        shares_weights=True,
        batch_axes=len(leading),
        axes=(1, weights.ndim, *[1] * (len(reads) - 1)),
        has_scales=scales is not None,
        has_bias=bias is not None,
        has_residual=residual is not None,
        **attributes,
    )[0]
