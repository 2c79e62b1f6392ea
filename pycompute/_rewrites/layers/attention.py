"""Attention from two products with a softmax between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, MAX_DIMS, Shape, Tensor, is_normal
from pycompute._ops.nn.attention import CLEARS_ALL, CLEARS_NONE, MOST_MASKS, Mask, attention_node
from pycompute._rewrites.layers import softmax  # noqa: F401 (its rules must come first)
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.viewed import COPIES, Reading, Viewed, copied_by, is_private, spread
from pycompute._symbols.strides import reshaped_strides, runs_of
from pycompute._symbols.symbol import Symbol, unbroadcast

MOST_STEPS = 6  # between the first product and the softmax
MOST_STEPS_AFTER = 3  # the softmax, and before the second product
MOST_SPLITS = 2  # of batch axes: into batch and heads, and into groups of heads


class Product(NamedTuple):
    """scale·a@b."""

    a: Symbol
    b: Symbol
    scale: float


def _as_product(node: Node | None, batch: Shape) -> Product | None:
    """With the batch axes in this shape, unless that would take a copy."""
    if node is None or node.primitive not in ("gemm", "fully_connected") or len(node.reads) != 2:
        return None
    attributes, result = node.attributes, node.outputs[0]
    a, b = (Symbol.of(read.tensor) for read in node.reads)
    if a.dtype != F32 or min(a.ndim, b.ndim) < 2 or not (a.size and b.size):
        return None
    is_in_panels = attributes.get("shares_weights") and b.ndim > 2
    if is_in_panels or attributes.get("activation") or attributes.get("transpose"):
        return None
    if math.prod(result.shape[:-2]) != math.prod(batch):
        return None
    factors = []
    for factor in a, b if node.primitive == "gemm" else b.swapaxes(-1, -2):
        whole, shape = result.shape[:-2] + factor.shape[-2:], batch + factor.shape[-2:]
        own = spread(factor, whole).strides
        strides = own if whole == shape else reshaped_strides(whole, own, shape)
        if strides is None:
            return None
        factors.append(Symbol(factor.root, factor.offset, shape, strides))
    return Product(factors[0], factors[1], float(attributes["alpha"]))


class SeenMask(NamedTuple):
    """Floats are added after a multiplication by the number. For booleans that is the fill."""

    symbol: Symbol
    number: float
    hides_where: bool = False

    def make(self) -> Mask:
        symbol = unbroadcast(self.symbol)
        if symbol.dtype != F32:
            return Mask(symbol.tensor(), self.number, self.hides_where)
        return Mask((symbol if self.number == 1 else symbol * self.number).tensor())


@dataclass
class Scores:
    product: Product
    scale: float
    masks: list[SeenMask] = field(default_factory=list)
    nodes: set[Node] = field(default_factory=set)


def _steps_back(piece: Viewed, scale: float) -> list[tuple[Viewed, float, SeenMask | None]]:
    """The ways in which it may come from earlier scores: those, their scale, and a mask."""
    if scaled := piece.scaled():
        return [(scaled[1], scale * scaled[0], None)]
    if piece.function == "where":
        condition, a, b = piece.arguments
        return [
            (scores, scale, SeenMask(condition.symbol, fill.number * scale, hides_where))
            for scores, fill, hides_where in ((a, b, False), (b, a, True))
            if fill.function == "number" and condition.symbol is not None
        ]
    sign = -1 if piece.function == "subtract" else 1
    return [
        (scores, scale, SeenMask(mask.symbol, sign * scale))
        for scores, mask in piece.pairs("add") or piece.pairs("subtract")[:1]
        if mask.symbol is not None
    ]


def _as_scores(piece: Viewed, scale: float, steps: int = MOST_STEPS) -> Scores | None:
    symbol, node, found = piece.symbol, piece.node, None
    if symbol is None or node is None or symbol.dtype != F32:
        return None
    if piece.function == "array":
        is_plain = symbol.is_whole and symbol.root.shape[-2:] == symbol.shape[-2:]
        product = _as_product(node, symbol.shape[:-2]) if is_plain else None
        found = None if product is None else Scores(product, scale * product.scale)
    for earlier, its_scale, mask in _steps_back(piece, scale) if steps else ():
        if found := _as_scores(earlier, its_scale, steps - 1):
            found.masks += [] if mask is None else [mask]
            break
    if found is not None:
        found.nodes.update(piece.copies, [node])
    return found


def _without_nans(piece: Viewed) -> tuple[Viewed, set[Node]] | None:
    """x, of where(isnan(x), 0, x), and the nodes of that."""
    if piece.function != "where" or piece.node is None:
        return None
    test, zero, x = piece.arguments
    if test.function != "not_equal" or test.node is None or zero.number != 0:
        return None
    if not all(each.is_same(x) for each in test.arguments):
        return None
    return x, {piece.node, test.node, *piece.copies, *test.copies}


def _source(reading: Reading, symbol: Symbol, *, scales: bool) -> tuple[Symbol, float]:
    """The earliest array with dense rows that it is a copy or a multiple of, and the multiplier."""
    best, scale, piece = (symbol, 1.0), 1.0, reading.of(symbol)
    while piece.symbol is not None:
        if piece.symbol.strides[-1] == 1 or piece.symbol.shape[-1] == 1:
            best = piece.symbol, scale
        scaled = piece.scaled() if scales else None
        if scaled is None:
            break
        scale, piece = scale * scaled[0], scaled[1]
    return best


def _shared(x: Symbol) -> Tensor:
    """With length 1 for each batch axis that only repeats it."""
    batch = [n if step else 1 for n, step in zip(x.shape[:-2], x.strides, strict=False)]
    return Symbol(x.root, x.offset, (*batch, *x.shape[-2:]), x.strides).tensor()


def _as_attention(reading: Reading, node: Node, batch: Shape) -> partial[Tensor] | None:
    last = _as_product(node, batch)
    if last is None or last.scale != 1:
        return None
    weights = reading.of(last.a)
    weights, cleaning = _without_nans(weights) or (weights, set())
    soft, view = weights.node, weights.symbol
    if soft is None or view is None or soft.primitive != "softmax" or not view.is_whole:
        return None
    shape, axis = view.root.shape, soft.attributes["axis"]
    if not shape[axis] == math.prod(shape[axis:]) == view.shape[-1]:
        return None
    given = reading.through(view, Symbol.of(soft.reads[0].tensor))
    if given is None:
        return None
    scores = _as_scores(reading.of(given), float(soft.attributes["number"]))
    if scores is None or len(scores.masks) > MOST_MASKS:
        return None
    if not is_private(reading.flow, scores.nodes | cleaning | {soft, *weights.copies}, node):
        return None
    q, q_scale = _source(reading, scores.product.a, scales=True)
    k, k_scale = _source(reading, scores.product.b.swapaxes(-1, -2), scales=True)
    v, _ = _source(reading, last.b, scales=False)
    scale, clears = scores.scale * q_scale * k_scale, CLEARS_ALL if cleaning else CLEARS_NONE
    if not is_normal(scale, F32):
        return None
    return partial(_attend, q, k, v, scores.masks, scale=scale, clears=clears)


def _attend(
    q: Symbol, k: Symbol, v: Symbol, masks: list[SeenMask], *, scale: float, clears: int
) -> Tensor:
    made = [mask.make() for mask in masks]
    return attention_node(q.tensor(), _shared(k), _shared(v), made, scale=scale, clears=clears)


def _follows_a_softmax(flow: Flow, node: Node) -> bool:
    """A quick test. The last read of `where(isnan(x), 0, x)` is x."""
    before = flow.producer(node.reads[0].tensor)
    for _ in range(MOST_STEPS_AFTER):
        if before is None or before.primitive not in ("expression", *COPIES):
            break
        before = flow.producer(before.reads[-1].tensor)
    return before is not None and before.primitive == "softmax"


@layer_rule(Phase.PIECES, "gemm", "fully_connected")
def attention_of_pieces(flow: Flow, node: Node) -> None:
    """Where batch and heads are one axis, or key heads are repeated, that axis is split."""
    if not _follows_a_softmax(flow, node):
        return
    batch, best = node.outputs[0].shape[:-2], None
    for _ in range(MOST_SPLITS + 1):
        reading = Reading(flow)
        best = _as_attention(reading, node, batch) or best
        if reading.split is None or not reading.split[0] < len(batch) < MAX_DIMS - 2:
            break
        axis, inner = reading.split
        batch = (*batch[:axis], batch[axis] // inner, inner, *batch[axis + 1 :])
    if best is not None:
        flow.replace(node.outputs[0], best)


@layer_rule(Phase.PIECES, "attention")
def attention_in_its_final_order(flow: Flow, node: Node) -> None:
    """A copy that puts each query's heads side by side is left to the kernel."""
    result, attributes = Symbol.of(node.outputs[0]), node.attributes
    reader, last = flow.only_reader(result), result.ndim - 1
    if reader is None or reader.primitive not in COPIES or attributes["query_axis"] != last - 1:
        return
    wanted = copied_by(reader)
    for axis in range(last - 1) if wanted.size == result.size else ():
        turned = result.transpose(*range(axis), last - 1, *range(axis, last - 1), last)
        if runs_of(turned.shape, turned.strides) == runs_of(wanted.shape, wanted.strides):
            q, k, v, *masks = [read.tensor for read in node.reads]
            given = list(map(Mask, masks, attributes["fills"], attributes["hides_where"]))
            options = {name: attributes[name] for name in ("scale", "diagonal", "clears")}
            make = partial(attention_node, q, k, v, given, query_axis=axis, **options)
            flow.replace(reader.outputs[0], make)
            return
