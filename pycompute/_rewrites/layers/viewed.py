"""Reading arithmetic as a tree, across its nodes and the views and copies between them."""

from __future__ import annotations

import math
from typing import Any

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import Shape, Tensor
from pycompute._rewrites.layers.flow import Flow
from pycompute._symbols.strides import is_dense, runs_of
from pycompute._symbols.symbol import Symbol

COPIES = ("copy", "reshape", "permute")
MOST_DEPTH = 8  # of a tree that is worth reading
SAME_NUMBER = 2e-5  # relative; models give constants such as the root of 2 to five digits or more


def copied_by(node: Node) -> Symbol:
    """What one of the `COPIES` writes, in its order."""
    source = Symbol.of(node.reads[0].tensor)
    return source.transpose(node.attributes["axes"]) if node.primitive == "permute" else source


def spread(x: Symbol, shape: Shape) -> Symbol:
    """Broadcast to a shape that is known to fit."""
    if x.shape == shape:
        return x
    own = [0 if length == 1 else step for length, step in zip(x.shape, x.strides, strict=True)]
    return Symbol(x.root, x.offset, shape, (0,) * (len(shape) - x.ndim) + tuple(own))


def are_same(a: Symbol, b: Symbol) -> bool:
    """For two of one shape."""
    return (a.root, a.offset) == (b.root, b.offset) and all(
        ours == theirs or length == 1
        for length, ours, theirs in zip(a.shape, a.strides, b.strides, strict=True)
    )


class Reading:
    """The reading of one pattern, all of whose arrays are seen in one shape.

    If an axis would have to be two for a view to be followed, `split` has it and the inner length.
    A reading that `stops_at_moves` takes a view or a copy for an "array", whatever lies behind it.
    """

    def __init__(self, flow: Flow, *, stops_at_moves: bool = False) -> None:
        self.flow, self._stops_at_moves = flow, stops_at_moves
        self.split: tuple[int, int] | None = None
        self._read: dict[tuple[Any, ...], Viewed] = {}

    def through(self, view: Symbol, source: Symbol) -> Symbol | None:
        """What a view of a dense copy of the source has of the source itself."""
        runs = runs_of(source.shape, source.strides)
        if len(runs) < 2:
            step = runs[0][1] if runs else 0
            steps = tuple([step * each for each in view.strides])
            return Symbol(source.root, source.offset + step * view.offset, view.shape, steps)
        offset, strides, unit = source.offset, [0] * view.ndim, 1
        for length, step in reversed(runs):
            last = view.offset // unit % length
            offset += last * step
            for axis, (count, stride) in enumerate(zip(view.shape, view.strides, strict=True)):
                if count > 1 and stride < 0:
                    return None
                if count == 1 or not unit <= stride < unit * length:
                    continue
                inner, rest = divmod(unit * length, stride)
                if not rest and count > inner and not count % inner:
                    self.split = self.split or (axis, inner)
                last += (count - 1) * stride // unit
                if stride % unit or last >= length:
                    return None
                strides[axis] = stride // unit * step
            unit *= length
        return Symbol(source.root, offset, view.shape, tuple(strides))

    def of(self, symbol: Symbol) -> Viewed:
        """The arithmetic behind a symbol, or behind what it is a copy of."""
        key = symbol.root, symbol.offset, symbol.shape, symbol.strides
        if key not in self._read:
            self._read[key] = self._behind(symbol)
        return self._read[key]

    def _behind(self, symbol: Symbol) -> Viewed:
        node, copies = self.flow.producer(symbol), []
        while node is not None and node.primitive in COPIES and not self._stops_at_moves:
            source = self.through(symbol, copied_by(node))
            if source is None:
                break
            copies.append(node)
            symbol, node = source, self.flow.producer(source)
        if node is None or node.primitive != "expression" or node.attributes["reduction"]:
            return Viewed(self, symbol, node, copies)
        viewed = Viewed(self, symbol, node, copies, symbol, node.attributes["results"][0])
        if viewed.function == "input":  # a broadcast
            return Viewed(self, symbol, node, copies)
        return viewed

    def term(self, node: Node, frame: Symbol, position: int) -> Viewed:
        """`frame` is a view of a dense array that has the shape of the node's terms."""
        term = node.attributes["terms"][position]
        if term.function != "input":
            return Viewed(self, None, node, [], frame, position)
        return self.input(node.reads[term.arguments[0]].tensor, node.attributes["shape"], frame)

    def input(self, tensor: Tensor, shape: Shape, frame: Symbol) -> Viewed:
        """One that broadcasts to `shape`, as the frame sees a dense array of that shape."""
        seen: Symbol | None
        if tensor.base is None and tensor.shape == shape:
            seen = Symbol(tensor, frame.offset, frame.shape, frame.strides)
        else:
            seen = spread(Symbol.of(tensor), shape)
            if frame.shape != shape or not is_dense(shape, frame.strides):
                seen = self.through(frame, seen)
        if seen is None or (self._stops_at_moves and tensor.base is not None):
            return Viewed(self, seen, None, [])
        return self.of(seen)


class Viewed:
    """A term, whose `function` may also be "number", or "array" for anything but arithmetic.

    `symbol` has its values, unless they lie inside a node or no view reaches them. `node` makes
    them, and `copies` were passed on the way there. `varying` is a "number" that is not pinned.
    """

    __slots__ = (
        *("_arguments", "_frame", "_reading", "_term"),
        *("copies", "function", "node", "symbol", "varying"),
    )

    def __init__(
        self,
        reading: Reading,
        symbol: Symbol | None,
        node: Node | None,
        copies: list[Node],
        frame: Symbol | None = None,
        position: int = 0,
    ) -> None:
        self._reading, self.symbol, self.node, self.copies = reading, symbol, node, copies
        self._frame = frame
        self._arguments: list[Viewed] | None = None
        self.function = "array"
        self.varying: Any = math.nan
        if node is not None and frame is not None:
            self._term: Any = node.attributes["terms"][position]
            self.function = self._term.function
            if self.function == "number":
                self.varying = node.attributes["numbers"][self._term.arguments[0]]

    @property
    def number(self) -> float:
        """NaN unless it is one."""
        return float(self.varying)

    @property
    def arguments(self) -> list[Viewed]:
        node, frame = self.node, self._frame
        if node is None or frame is None or self.function in ("array", "number", "place"):
            return []
        if self._arguments is None:
            found = {at: self._reading.term(node, frame, at) for at in set(self._term.arguments)}
            self._arguments = [found[at] for at in self._term.arguments]
        return self._arguments

    @property
    def inputs(self) -> list[Viewed]:
        """The reads of its node, if that works on corresponding elements."""
        node, frame = self.node, self.symbol
        if node is None or frame is None:
            return []
        return [self._reading.input(x.tensor, node.outputs[0].shape, frame) for x in node.reads]

    def pairs(self, function: str) -> list[list[Viewed]]:
        """Its two arguments in both orders, if it is this function."""
        return [self.arguments, self.arguments[::-1]] if self.function == function else []

    def is_same(self, other: Viewed) -> bool:
        if self is other or self.symbol is None or other.symbol is None:
            return self is other
        return are_same(self.symbol, other.symbol)

    def beside(self, function: str, number: float) -> Viewed | None:
        """Its other argument, if it is this function of about this number."""
        return next(
            (rest for one, rest in self.pairs(function) if is_near(one.number, number)), None
        )

    def factors(self, depth: int = MOST_DEPTH) -> tuple[float, list[Viewed]]:
        """A product as a number, and the factors that are none."""
        if self.function == "number":
            return self.number, []
        if depth and self.function in ("multiply", "divide"):
            (a, left), (b, right) = (each.factors(depth - 1) for each in self.arguments)
            if self.function == "multiply":
                return a * b, left + right
            if b and not right and self._term.dtype.kind == "f":
                return a / b, left
        return 1.0, [self]

    def scaled(self) -> tuple[float, Viewed] | None:
        """The number and the rest, if it multiplies or divides by a finite number that is not 0."""
        for number, rest in self.pairs("multiply") or self.pairs("divide")[1:]:
            if 0 < abs(number.number) < math.inf:
                return number.number ** (1 if self.function == "multiply" else -1), rest
        return None

    def reduced(self, function: str) -> Viewed | None:
        """What it reduces along the last axis, if it repeats that result along the last axis."""
        node, view = self.node, self.symbol
        reduction = None if node is None else node.attributes.get("reduction")
        if node is None or view is None or not reduction or reduction.function != function:
            return None
        shape, length = node.attributes["shape"], view.shape[-1]
        axes = [axis for axis in reduction.axes if shape[axis] > 1]
        if not axes or view.strides[-1] or view.root.size * length != math.prod(shape):
            return None
        if math.prod(shape[axes[0] : axes[-1] + 1]) != length:
            return None
        step = math.prod(shape[axes[-1] + 1 :])
        starts = Symbol(view.root, 0, (view.root.size // step, step), (length * step, 1))
        seen = self._reading.through(view, starts)
        if seen is None:
            return None
        frame = Symbol(view.root, seen.offset, view.shape, (*seen.strides[:-1], step))
        return self._reading.term(node, frame, node.attributes["results"][0])


def read_in_place(flow: Flow, tensor: Tensor) -> Viewed:
    """The arithmetic behind a node's output, up to any view or copy."""
    return Reading(flow, stops_at_moves=True).of(Symbol.of(tensor))


def is_near(number: float, expected: float) -> bool:
    return math.isclose(number, expected, rel_tol=SAME_NUMBER)


def is_private(flow: Flow, nodes: set[Node], reader: Node) -> bool:
    """Whether the nodes' results serve only each other and the reader."""
    return not any(
        flow.is_output(tensor)
        or any(n is not reader and n not in nodes for n in flow.readers(tensor))
        for node in nodes
        for tensor in node.outputs
    )
