"""Products and convolutions, taken apart so that a rule can put them together with more."""

from __future__ import annotations

from typing import Any

import numpy as np

from pycompute._graph.nodes import Attribute, Node, Read, Write, node, typed
from pycompute._graph.tensors import F32, Tensor, literal
from pycompute._ops.nn.common import read_nhwc
from pycompute._ops.nn.functions import activation_attributes
from pycompute._ops.nn.lines import read_lines
from pycompute._ops.nn.panels import LEAST_OUTPUTS, shared_layer
from pycompute._rewrites.layers.flow import Flow
from pycompute._symbols.symbol import Symbol

# For each primitive, the read that its sums are proportional to, and that one's axis of channels.
SCALED_READS = {
    "fully_connected": (1, 0),
    "conv2d": (1, 0),
    "deconv2d": (1, 0),
    "depthwise_conv2d": (1, 2),
    "quantized_fully_connected": (4, 0),
}
LAYERS = (*SCALED_READS, "gemm")


class Layer:
    """activation(sums + bias + residual), with the channels last.

    Its methods add nodes, so they are for the function that `Flow.replace` calls.
    """

    def __init__(self, made: Node, addends: int) -> None:
        self.node, self.shape, self.attributes = made, made.outputs[0].shape, made.attributes
        self.factors = made.reads[: len(made.reads) - addends]
        self.has_residual = bool(made.attributes.get("has_residual"))
        self.residual = made.reads[-1].tensor if self.has_residual else None
        has_bias = addends > self.has_residual
        self.bias: Any = Symbol.of(made.reads[len(self.factors)].tensor) if has_bias else None
        self.activation: dict[str, Attribute] = {
            name: made.attributes.get(name, none)
            for name, none in activation_attributes("activation", None).items()
        }

    def can_scale(self, flow: Flow, factor: Any) -> bool:
        """Whether it takes a number or a symbol of its channels, at no cost for each run."""
        scaled = self.factors[SCALED_READS[self.node.primitive][0]].tensor
        return flow.is_constant(scaled) and (type(factor) is not Symbol or flow.is_constant(factor))

    def scale(self, factor: Any) -> None:
        self.bias = None if self.bias is None else self.bias * factor
        self._scale_sums(factor)

    def shift(self, term: Any) -> None:
        self.bias = term if self.bias is None else self.bias + term

    def made(self) -> Tensor:
        old, bias, residual = self.node, self._per_channel(self.bias), self.residual
        reads = [*self.factors, *([] if bias is None else [Read(bias)])]
        if residual is not None:
            is_product = old.primitive == "quantized_fully_connected"
            reads.append(
                read_lines(residual, None, in_place=False) if is_product else read_nhwc(residual)
            )
        flags = {"has_bias": bias is not None, "has_residual": residual is not None}
        return node(
            old.primitive if old.dtype is None else typed(old.primitive, old.dtype),
            reads,
            [Write(self.shape, F32, old.outputs[0].layout)],
            cost=old.cost,
            cuts=old.cuts,
            forks=old.forks,
            **self.attributes | flags | self.activation,
        )[0]

    def _scale_sums(self, factor: Any) -> None:
        self._scale_read(*SCALED_READS[self.node.primitive], factor)

    def _scale_read(self, position: int, axis: int, factor: Any) -> None:
        read = self.factors[position]
        if type(factor) is Symbol:
            factor = factor[(..., *[None] * (read.tensor.ndim - axis - 1))]
        self.factors[position] = read.of((Symbol.of(read.tensor) * factor).own_tensor())

    def _per_channel(self, values: Any) -> Tensor | None:
        if values is None:
            return None
        if type(values) is not Symbol:
            values = Symbol.of(literal("a number", values, F32))
        spread: Any = np.broadcast_to(values, self.shape[-1:])
        return spread.dense().tensor()  # type: ignore[no-any-return]


class Product(Layer):
    """All rows share the weights. On the CPU its kernel scales the sums, so they are not copied."""

    def __init__(self, made: Node, addends: int, on_device: bool) -> None:
        super().__init__(made, addends)
        self.on_device, self.alpha = on_device, made.attributes["alpha"]
        self.transpose = made.primitive == "gemm" or bool(made.attributes.get("transpose"))
        self.scales: Any = Symbol.of(self.factors[2].tensor) if self.factors[2:] else None

    def can_scale(self, flow: Flow, factor: Any) -> bool:
        if type(factor) is not Symbol or not self.on_device:
            return True
        return flow.is_constant(self.factors[1].tensor) and flow.is_constant(factor)

    def made(self) -> Tensor:
        return shared_layer(
            self.factors[0].tensor,
            self.factors[1].tensor,
            self.shape[-1],
            self._per_channel(self.bias),
            self.residual,
            self._per_channel(self.scales),
            alpha=self.alpha,
            transpose=self.transpose,
            **self.activation,
        )

    def _scale_sums(self, factor: Any) -> None:
        if type(factor) is not Symbol:
            self.alpha = self.alpha * factor
        elif self.on_device:
            self._scale_read(1, int(self.transpose), factor)
        else:
            self.scales = factor if self.scales is None else self.scales * factor


def _suits_panels(flow: Flow, made: Node) -> bool:
    """Of a product that is not made for panels yet."""
    _, weights, *addends = (read.tensor for read in made.reads)
    columns = made.outputs[0].shape[-1:]
    if made.dtype != F32 or made.attributes.get("transpose") or columns[0] < LEAST_OUTPUTS:
        return False
    if addends and (addends[0].shape != columns or made.attributes.get("beta", 1) != 1):
        return False
    return weights.ndim == 2 and weights.base is None and flow.is_constant(weights)


def layer_of(flow: Flow, made: Node) -> Layer | None:
    """For a node whose primitive is one of `LAYERS`."""
    attributes = made.attributes
    if not made.outputs[0].size:
        return None
    if made.primitive in ("gemm", "fully_connected") and not attributes.get("shares_weights"):
        suits = _suits_panels(flow, made)
        return Product(made, len(made.reads) - 2, flow.on_device) if suits else None
    addends = attributes["has_bias"] + attributes["has_residual"]
    if made.primitive == "fully_connected":
        return Product(made, addends, flow.on_device)
    return Layer(made, addends)
