"""Scales, biases, batch norms, residuals and activations move into the layer before them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, Tensor
from pycompute._ops.nn.functions import Activation, activation_attributes
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.linear import LAYERS, Layer, layer_of
from pycompute._rewrites.layers.viewed import Viewed, read_in_place
from pycompute._symbols.strides import is_dense, reshaped_strides
from pycompute._symbols.symbol import Symbol

STEPS: dict[str, Callable[[Layer, Any], None]] = {
    "add": Layer.shift,
    "subtract": lambda layer, values: layer.shift(-values),
    "multiply": Layer.scale,
    "divide": lambda layer, values: layer.scale(1 / values),
}
CURVES = {"expit": "sigmoid", "tanh": "tanh"}
BOUNDS = ("maximum", "minimum")
# The numbers in a scale stay this close to 1, so that merging them overflows nothing.
FURTHEST_SCALE = 2.0**32


def _normalize(layer: Layer, attributes: dict[str, Any], numbers: list[Any]) -> None:
    mean, variance, *others = numbers
    gamma = others[0] if attributes["has_gamma"] else 1
    layer.shift(-mean)
    layer.scale(gamma / np.sqrt(variance + attributes["epsilon"]))
    if attributes["has_beta"]:
        layer.shift(others[-1])


class Ending:
    """Takes in the readers of a layer's result for as long as the layer can do their work."""

    def __init__(self, flow: Flow, layer: Layer) -> None:
        self.flow, self.layer, self.result = flow, layer, layer.node.outputs[0]
        self.steps: list[Callable[[], None]] = []  # which change the scale and the bias
        self.bounds: tuple[Any, Any] | None = None  # of the clip that is its activation
        self.scale: Any = layer.attributes.get("alpha", 1)
        while (reader := flow.only_reader(self.result)) and self._takes(reader):
            self.result = reader.outputs[0]

    def made(self) -> Tensor:
        for step in self.steps:
            step()
        return self.layer.made()

    @property
    def _is_linear(self) -> bool:
        return not self.layer.activation["activation"]

    def _is_result(self, x: Symbol | None) -> bool:
        return x is not None and x.root is self.result and x.is_whole

    def _takes(self, reader: Node) -> bool:
        made, attributes = reader.outputs[0], reader.attributes
        if len(reader.outputs) > 1 or (made.size, made.dtype) != (self.result.size, F32):
            return False
        if reader.primitive == "expression":
            return self._takes_term(read_in_place(self.flow, made))
        if reader.primitive in ("add", "subtract", "multiply") and attributes.get("scale", 1) == 1:
            return self._takes_arithmetic(reader.primitive, read_in_place(self.flow, made).inputs)
        if reader.primitive not in ("activation", "batch_norm") or not self._is_linear:
            return False
        first, *others = (Symbol.of(read.tensor) for read in reader.reads)
        if not self._is_result(first) or (others and not self._takes_norm(reader, others)):
            return False
        self.layer.activation = {name: attributes[name] for name in self.layer.activation}
        return True

    def _takes_norm(self, reader: Node, numbers: list[Symbol]) -> bool:
        fits = reader.outputs[0].shape[-1] == self.layer.shape[-1] and self.layer.residual is None
        if fits := fits and all(self.layer.can_scale(self.flow, each) for each in numbers):
            self.steps.append(partial(_normalize, self.layer, reader.attributes, numbers))
        return fits

    def _takes_term(self, piece: Viewed) -> bool:
        if piece.function in BOUNDS:
            return self._takes_bounds(piece)
        if piece.function not in CURVES:
            return self._takes_arithmetic(piece.function, piece.arguments)
        if fits := self._is_linear and self._is_result(piece.arguments[0].symbol):
            self.layer.activation = activation_attributes("activation", CURVES[piece.function])
        return fits

    def _takes_bounds(self, piece: Viewed) -> bool:
        bounds = self._bounds_after(piece) if self._is_linear or self.bounds else None
        if bounds is not None:
            clip = "relu" if bounds == (0, math.inf) else Activation("clip", *bounds)
            self.bounds, self.layer.activation = bounds, activation_attributes("activation", clip)
        return bounds is not None

    def _bounds_after(self, piece: Viewed) -> tuple[Any, Any] | None:
        """None unless the piece only clips the result, to within its present bounds."""
        if self._is_result(piece.symbol):
            return self.bounds or (-math.inf, math.inf)
        if piece.function not in BOUNDS:
            return None
        inner, bound = sorted(piece.arguments, key=lambda each: each.function == "number")
        before = self._bounds_after(inner) if bound.function == "number" else None
        if before is None or not before[0] <= bound.varying <= before[1]:
            return None
        is_low = piece.function == "maximum"
        return (bound.varying, before[1]) if is_low else (before[0], bound.varying)

    def _takes_arithmetic(self, function: str, pair: list[Viewed]) -> bool:
        if function not in STEPS or not self._is_linear:
            return False
        if function in ("add", "multiply") and not self._is_result(pair[0].symbol):
            pair = pair[::-1]
        ours, other = pair
        if not self._is_result(ours.symbol):
            return False
        if other.function == "number":
            return self._takes_number(function, other.varying)
        x = other.symbol
        if x is None or x.dtype != F32 or x.root is self.result:
            return False
        channels = self.layer.shape[-1]
        strides = reshaped_strides(x.shape, x.strides, (x.size // channels, channels))
        is_per_channel = strides is not None and (not strides[0] or x.size == channels)
        is_residual = function == "add" and not (is_per_channel and self.flow.is_constant(x))
        if is_residual and self.layer.residual is None and is_dense(x.shape, x.strides):
            self.layer.residual = x.reshape(self.layer.shape).tensor()
            return True
        if strides is None or not is_per_channel:
            return False
        return self._takes_channels(function, Symbol(x.root, x.offset, (channels,), strides[1:]))

    def _takes_number(self, function: str, number: Any) -> bool:
        if function in ("multiply", "divide"):
            if not 1 / FURTHEST_SCALE <= abs(number) <= FURTHEST_SCALE:
                return False
            self.scale = self.scale * (number if function == "multiply" else 1 / number)
            if not 1 / FURTHEST_SCALE <= abs(self.scale) <= FURTHEST_SCALE:
                return False
        return self._takes_channels(function, number)

    def _takes_channels(self, function: str, values: Any) -> bool:
        """For a number, or a symbol with one for each channel."""
        layer = self.layer
        scales = function in ("multiply", "divide")
        if scales and (layer.residual is not None or not layer.can_scale(self.flow, values)):
            return False
        self.steps.append(partial(STEPS[function], layer, values))
        return True


@layer_rule(Phase.ENDINGS, *LAYERS)
def ending(flow: Flow, node: Node) -> None:
    """A product with constant weights changes even without one, since panels are quicker."""
    layer = layer_of(flow, node)
    if layer is None:
        return
    found = Ending(flow, layer)
    is_plain = (
        node.primitive in ("gemm", "fully_connected") and "shares_weights" not in node.attributes
    )
    if is_plain or found.result is not node.outputs[0]:
        flow.replace(found.result, found.made)
