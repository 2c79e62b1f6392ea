"""A graph whose parts can be replaced, and the running of the rules on it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import Tensor
from pycompute._pycompute import collect_nodes, merges_layers
from pycompute._symbols.symbol import Symbol


class Phase(IntEnum):
    PIECES = 0  # become layers
    QUANTIZED = 1  # layers between conversions become 8-bit ones
    ENDINGS = 2  # move into the layer before them


Rule = Callable[["Flow", Node], object]
_rules: list[tuple[Phase, frozenset[str], Rule]] = []


def layer_rule(phase: Phase, *names: str) -> Callable[[Rule], Rule]:
    """Register a function to be called with each node that has one of these names.

    A node is named for its primitive, and an expression for each of its functions too. The nodes
    that a rule adds are seen by later rules.
    """

    def register(rule: Rule) -> Rule:
        _rules.append((phase, frozenset(names), rule))
        _rules.sort(key=lambda each: each[0])
        return rule

    return register


def _root(value: Tensor | Symbol) -> Tensor:
    return value.root if isinstance(value, Symbol) else value.root()


class Flow:
    """Its questions are about the memory behind a tensor or a symbol, whatever the view."""

    def __init__(self, nodes: list[Node], outputs: list[Tensor], on_device: bool) -> None:
        self.outputs, self.on_device = list(outputs), on_device
        self._output_roots = {tensor.root() for tensor in outputs}
        self._places: dict[Node, tuple[int, ...]] = {}  # which sort the nodes into an order to run
        self._named: dict[str, list[Node]] = defaultdict(list)
        self._producers: dict[Tensor, Node] = {}
        self._readers: dict[Tensor, list[Node]] = defaultdict(list)
        self._constants: dict[Tensor, bool] = {}
        self._add(nodes, ())
        self._drop_unread(nodes)

    def nodes(self, names: frozenset[str] | None = None) -> list[Node]:
        """In order: all, or those that have one of the names."""
        found = self._places.keys()
        if names is not None:
            return sorted(found & {n for name in names for n in self._named[name]}, key=self._place)
        return sorted(found, key=self._place)

    def __contains__(self, node: Node) -> bool:
        return node in self._places

    def producer(self, value: Tensor | Symbol) -> Node | None:
        return self._producers.get(_root(value))

    def readers(self, value: Tensor | Symbol) -> list[Node]:
        return self._readers[_root(value)]

    def is_output(self, value: Tensor | Symbol) -> bool:
        return _root(value) in self._output_roots

    def only_reader(self, value: Tensor | Symbol) -> Node | None:
        """None if anything else needs it."""
        readers = self.readers(value)
        return readers[0] if len(readers) == 1 and not self.is_output(value) else None

    def is_constant(self, value: Tensor | Symbol) -> bool:
        """Whether it follows from constants alone, so that work on it is done only once."""
        root = _root(value)
        return root.constant or self._constants.get(root, False)

    def replace(self, old: Tensor, make: Callable[[], Tensor | Symbol]) -> Tensor:
        """`make` calls definitions, and gives the elements of a node's output in any shape.

        It may read whatever that node could. Nodes that nothing needs any more are dropped.
        Returns the new tensor.
        """

        def whole() -> Tensor:
            made = make()
            return (made if isinstance(made, Symbol) else Symbol.of(made)).dense().root

        producer, (new, nodes) = self._producers[old], collect_nodes(whole)
        assert (new.size, new.dtype) == (old.size, old.dtype), "a rule changed a result's type"
        readers = self._readers.pop(old, [])
        self._add(nodes, self._place(producer))

        def moved(tensor: Tensor) -> Tensor:
            if tensor.root() is not old:
                return tensor
            view = Symbol.of(tensor)
            return Symbol(new, view.offset, view.shape, view.strides).tensor()

        for reader in readers:
            reader.reads = [read.of(moved(read.tensor)) for read in reader.reads]
            if reader not in self._readers[new]:
                self._readers[new].append(reader)
        if old in self._output_roots:
            self.outputs = list(map(moved, self.outputs))
            self._output_roots = self._output_roots - {old} | {new}
        dropped = self._drop_unread([producer, *nodes])
        if producer.lines is not None:
            lines = producer.lines.union(*[each.lines or () for each in dropped])
            for node in nodes:
                node.lines = lines
        return new

    def _place(self, node: Node) -> tuple[int, ...]:
        return self._places[node]

    def _add(self, nodes: list[Node], after: tuple[int, ...]) -> None:
        for index, node in enumerate(nodes):
            self._places[node] = (*after, index)
            self._named[node.primitive].append(node)
            for term in node.attributes.get("terms", ()):
                self._named[term.function].append(node)
            roots = {read.tensor.root() for read in node.reads}
            for root in roots:
                self._readers[root].append(node)
            is_constant = all(map(self.is_constant, roots))
            for tensor in node.outputs:
                self._producers[tensor], self._constants[tensor] = node, is_constant

    def _drop_unread(self, nodes: list[Node]) -> list[Node]:
        pending, dropped = list(nodes), []
        while pending:
            node = pending.pop()
            if node not in self._places or any(
                self._readers[each] or each in self._output_roots for each in node.outputs
            ):
                continue
            del self._places[node]
            dropped.append(node)
            for root in {read.tensor.root() for read in node.reads}:
                self._readers[root].remove(node)
                if root in self._producers:
                    pending.append(self._producers[root])
        return dropped


@merges_layers
def merge_layers(
    nodes: list[Node], outputs: list[Tensor], on_device: bool
) -> tuple[list[Node], list[Tensor]]:
    """An output may come back as a reshape of another tensor."""
    tensors = [*outputs, *[read.tensor for node in nodes for read in node.reads]]
    if any(each.dtype != each.root().dtype for each in tensors):  # no symbol is such a view
        return nodes, outputs
    flow = Flow(nodes, outputs, on_device)
    for _, names, rule in _rules:
        for node in flow.nodes(names):
            if node in flow:
                rule(flow, node)
    return flow.nodes(), flow.outputs
