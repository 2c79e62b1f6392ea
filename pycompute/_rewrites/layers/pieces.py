"""Reading arithmetic as a tree, across the expression nodes that compute it."""

from __future__ import annotations

import math
from typing import Any

from pycompute._graph.expressions import Reduction, Term
from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, Tensor
from pycompute._rewrites.layers.flow import Flow
from pycompute._symbols.symbol import Symbol

ARRAY = Term("array", F32)
MOST_DEPTH = 8  # of a tree that is worth reading
SAME_NUMBER = 2e-5  # relative; models give constants such as the root of 2 to five digits or more


class Piece:
    """A term, whose `function` may also be "number", or "array" for anything but arithmetic.

    `tensor` holds its values, unless it lies inside a node. The tensors of one tree broadcast
    together, so a view of an expression's result is an "array" too.
    """

    __slots__ = ("_flow", "_node", "_term", "function", "number", "tensor")

    def __init__(self, flow: Flow, tensor: Tensor | None, node: Node | None, position: int) -> None:
        self._flow, self.tensor, self._node = flow, tensor, node
        self._term: Term = ARRAY if node is None else node.attributes["terms"][position]
        self.function = self._term.function
        self.number: Any = None
        if node is not None and self.function == "number":
            self.number = node.attributes["numbers"][self._term.arguments[0]]

    @staticmethod
    def of(flow: Flow, tensor: Tensor) -> Piece:
        node = flow.producer(tensor) if tensor.base is None else None
        if node is None or node.primitive != "expression" or node.attributes["reduction"]:
            return Piece(flow, tensor, None, 0)
        position = node.attributes["results"][0]
        if node.attributes["terms"][position].function == "input":
            return Piece(flow, tensor, None, 0)
        return Piece(flow, tensor, node, position)

    @property
    def symbol(self) -> Symbol | None:
        return None if self.tensor is None else Symbol.of(self.tensor)

    @property
    def arguments(self) -> list[Piece]:
        if self._node is None or self.function in ("number", "place"):
            return []
        return [_term_of(self._flow, self._node, each) for each in self._term.arguments]

    def is_same(self, other: Piece) -> bool:
        ours, theirs = self.tensor, other.tensor
        if ours is None or theirs is None:
            return ours is theirs and self._node is other._node and self._term is other._term
        if ours is theirs or ours.root() is not theirs.root():
            return ours is theirs
        a, b = Symbol.of(ours), Symbol.of(theirs)
        return (a.offset, a.shape, a.strides) == (b.offset, b.shape, b.strides)

    def beside(self, number: float) -> Piece | None:
        """Of two arguments, the one that is not this number."""
        pair = self.arguments
        for one, other in (pair, pair[::-1]) if len(pair) == 2 else ():
            if one.function == "number" and is_near(one.number, number):
                return other
        return None


def _term_of(flow: Flow, node: Node, position: int) -> Piece:
    term = node.attributes["terms"][position]
    if term.function == "input":
        return Piece.of(flow, node.reads[term.arguments[0]].tensor)
    return Piece(flow, None, node, position)


def reduction_of(flow: Flow, tensor: Tensor) -> tuple[Reduction, Piece] | None:
    """How the memory behind a tensor was reduced, and from what."""
    node = flow.producer(tensor)
    if node is None or node.primitive != "expression" or not node.attributes["reduction"]:
        return None
    return node.attributes["reduction"], _term_of(flow, node, node.attributes["results"][0])


def is_near(number: float, expected: float) -> bool:
    return math.isclose(number, expected, rel_tol=SAME_NUMBER)


def factors(piece: Piece, depth: int = MOST_DEPTH) -> tuple[float, list[Piece]]:
    """A product as a number, and the factors that are none."""
    if piece.function == "number":
        return float(piece.number), []
    if depth and piece.function in ("multiply", "divide"):
        (a, left), (b, right) = (factors(each, depth - 1) for each in piece.arguments)
        if piece.function == "multiply":
            return a * b, left + right
        if b and not right and piece._term.dtype.kind == "f":
            return a / b, left
    return 1.0, [piece]


def polynomial(piece: Piece, x: Piece, depth: int = MOST_DEPTH) -> dict[int, float] | None:
    """The coefficient of each power of `x`, if the piece holds nothing else."""
    if piece.is_same(x):
        return {1: 1.0}
    if piece.function == "number":
        return {0: float(piece.number)}
    if not depth or piece.function not in ("add", "multiply", "divide"):
        return None
    a, b = (polynomial(each, x, depth - 1) for each in piece.arguments)
    if a is None or b is None:
        return None
    if piece.function == "add":
        return {power: a.get(power, 0) + b.get(power, 0) for power in a.keys() | b.keys()}
    if piece.function == "divide":
        return {p: a[p] / b[0] for p in a} if b.keys() == {0} and b[0] else None
    product: dict[int, float] = {}
    for p in a:
        for q in b:
            product[p + q] = product.get(p + q, 0) + a[p] * b[q]
    return product
