"""Finding the levels that a float tensor comes from, and those that it goes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import Tensor
from pycompute._ops.nn.functions import Activation, Function
from pycompute._ops.nn.lines import exps_of
from pycompute._ops.nn.quantization import NO_AXIS
from pycompute._rewrites.layers.flow import Flow
from pycompute._symbols.strides import dense_strides
from pycompute._symbols.symbol import Symbol

MOVES = "copy", "reshape", "permute"


class Levels(NamedTuple):
    """What a tensor is the dequantised form of."""

    symbol: Callable[[], Symbol]  # in that tensor's shape; it may add nodes
    scale: Tensor
    zero_point: Tensor
    axis: int  # of the channels, or NO_AXIS

    def tensor(self) -> Tensor:
        return self.symbol().tensor()

    def named(self, prefix: str) -> dict[str, Any]:
        return {f"{prefix}_scale": self.scale, f"{prefix}_zero_point": self.zero_point}


def known_number(tensor: Tensor) -> float | None:
    """None unless it is one number, and the same at each run."""
    return tensor.numbers[0] if tensor.constant and tensor.size == 1 and tensor.numbers else None


def _channel_axis(view: Symbol, axis: int) -> int | None:
    """Which axis of a view is all of this one of its root, if the view moves no element."""
    if axis == NO_AXIS:
        return axis
    wanted = view.root.shape[axis], dense_strides(view.root.shape)[axis]
    axes = list(zip(view.shape, view.strides, strict=True))
    is_all = view.size == view.root.size and not view.offset and axes.count(wanted) == 1
    return axes.index(wanted) if is_all else None


def _made_by(flow: Flow, node: Node) -> Levels | None:
    source, shape = node.reads[0].tensor, node.outputs[0].shape
    if node.primitive == "dequantize":
        scale, zero_point = [read.tensor for read in node.reads[1:]]
        return Levels(lambda: Symbol.of(source), scale, zero_point, node.attributes["axis"])
    inner = levels_behind(flow, source)
    if inner is None:
        return None
    if node.primitive == "permute":
        order = node.attributes["axes"]
        axis = inner.axis if inner.axis == NO_AXIS else order.index(inner.axis)
        return inner._replace(symbol=lambda: inner.symbol().transpose(order), axis=axis)
    outline = Symbol(Tensor(source.shape, source.dtype), 0, shape, dense_strides(shape))
    if (kept := _channel_axis(outline, inner.axis)) is None:
        return None
    return inner._replace(symbol=lambda: inner.symbol().reshape(shape), axis=kept)


def levels_behind(flow: Flow, tensor: Tensor) -> Levels | None:
    """It sees through views and copies."""
    node = flow.producer(tensor)
    if node is None or node.primitive not in ("dequantize", *MOVES) or not tensor.size:
        return None
    whole, view = _made_by(flow, node), Symbol.of(tensor)
    if whole is None or (axis := _channel_axis(view, whole.axis)) is None:
        return None

    def symbol() -> Symbol:
        return Symbol(whole.symbol().dense().root, view.offset, view.shape, view.strides)

    return whole._replace(symbol=symbol, axis=axis)


def evenly_scaled(flow: Flow, tensor: Tensor) -> Levels | None:
    """Levels that share one scale and zero point."""
    found = levels_behind(flow, tensor)
    return found if found is not None and found.axis == NO_AXIS else None


def next_in_order(flow: Flow, result: Tensor, primitive: str) -> Node | None:
    """The only reader, if it is such a node and takes the elements in their order."""
    reader = flow.only_reader(result)
    if reader is None or reader.primitive != primitive:
        return None
    source = Symbol.of(reader.reads[0].tensor)
    return reader if source.root is result and source.is_whole else None


def clamp_of(node: Node) -> Activation | None:
    """The activation of a node that has none, or one that only clamps."""
    if not (code := node.attributes.get("activation")):
        return None
    function = list(Function)[code - 1]
    return Activation(function, *(node.attributes["activation_ab"] if function == "clip" else ()))


class Target(NamedTuple):
    """The levels that a result becomes, perhaps after a clamp."""

    levels: Tensor
    y_scale: Tensor
    y_zero_point: Tensor
    activation: Activation | None

    @property
    def options(self) -> dict[str, Any]:
        return dict(zip(self._fields[1:], self[1:], strict=True))


def target_of(flow: Flow, node: Node) -> Target | None:
    """The node may have an activation of its own."""
    if not node.attributes.get("activation"):
        node = next_in_order(flow, node.outputs[0], "activation") or node
    last = next_in_order(flow, node.outputs[0], "quantize")
    if last is None or last.attributes["axis"] != NO_AXIS:
        return None
    if "activation" in node.attributes and exps_of(node.attributes):
        return None
    return Target(last.outputs[0], last.reads[1].tensor, last.reads[2].tensor, clamp_of(node))
