"""Softmax and its logarithm, from their arithmetic."""

from __future__ import annotations

from collections.abc import Callable

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, Shape
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.viewed import Reading, Viewed
from pycompute._symbols.softmaxes import log_softmax, softmax
from pycompute._symbols.symbol import Array, Symbol


def _below_peak(piece: Viewed) -> Symbol | None:
    """x, of x - max(x)."""
    if piece.function != "subtract":
        return None
    x, peak = piece.arguments
    searched = peak.reduced("maximum")
    return x.symbol if searched is not None and searched.is_same(x) else None


def _as_softmax(piece: Viewed) -> Symbol | None:
    if piece.function != "divide" or piece.arguments[0].function != "exp":
        return None
    power, summed = piece.arguments[0], piece.arguments[1].reduced("add")
    return _below_peak(power.arguments[0]) if summed and summed.is_same(power) else None


def _as_log_softmax(piece: Viewed) -> Symbol | None:
    if piece.function != "subtract" or piece.arguments[1].function != "log":
        return None
    below, summed = piece.arguments[0], piece.arguments[1].arguments[0].reduced("add")
    is_power = summed and summed.function == "exp" and summed.arguments[0].is_same(below)
    return _below_peak(below) if is_power else None


def _replace(
    flow: Flow,
    last: Node | None,
    total: Node | None,
    read: Callable[[Viewed], Symbol | None],
    layer: Callable[[Array, Shape], Array],
) -> None:
    """`total` would be the sum of the powers, and `last` the pattern's end."""
    if last is None or total is None or not (reduction := total.attributes.get("reduction")):
        return
    result, shape = last.outputs[0], total.attributes["shape"]
    axes = [axis for axis in reduction.axes if shape[axis] > 1]
    if len(axes) == 1 and result.size == total.outputs[0].size * shape[axes[0]]:
        x = read(Reading(flow).of(Symbol.of(result).reshape(shape).swapaxes(axes[0], -1)))
        if x is not None:
            flow.replace(result, lambda: layer(x.swapaxes(axes[0], -1), tuple(axes)))


@layer_rule(Phase.PIECES, "exp")
def softmax_of_pieces(flow: Flow, node: Node) -> None:
    power = node.outputs[0]
    if len(flow.readers(power)) == 2 and not flow.is_output(power) and power.dtype == F32:
        total, last = flow.readers(power)
        _replace(flow, last, total, _as_softmax, softmax)


@layer_rule(Phase.PIECES, "log")
def log_softmax_of_pieces(flow: Flow, node: Node) -> None:
    """This one gains accuracy near 0, and no speed."""
    total = flow.producer(node.reads[0].tensor)
    _replace(flow, flow.only_reader(node.outputs[0]), total, _as_log_softmax, log_softmax)
