"""The order of a graph's nodes, and where one program ends and the next starts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pycompute.onnx._reading.nodes import OnnxGraph, OnnxNode, depth_first

LONGEST_BRANCH = 300  # nodes between the two ends of a residual connection
FEWEST_IN_A_LAYER = 16  # nodes; fewer are traced in less time than passing their result on takes
ENDS_OF_A_SUM = frozenset(["Relu", "Clip", "LeakyRelu", "QuantizeLinear"])


class Order:
    """Each node comes as late as it can, so equal layers become equal runs of nodes.

    `known` has the values that follow from shapes and constants alone, and `by_value` those of them
    that must stay on the host.
    """

    def __init__(self, graph: OnnxGraph) -> None:
        self._producers = {name: node for node in graph.nodes for name in node.outputs if name}
        self._depths: dict[str, int] = defaultdict(int)
        self.known = set(graph.constants)
        for node in graph.nodes:
            needs, operator = node.needs, node.operator
            depth = 1 + max([self._depths[name] for name in needs], default=0)
            self._depths.update(dict.fromkeys(node.outputs, depth))
            if operator.reads_only_shapes or (operator.on_host and self.known.issuperset(needs)):
                self.known.update(node.outputs)
        ordered = depth_first(
            self._deepest_first(graph.outputs),
            self._producers,
            lambda node: self._deepest_first(node.needs),
        )
        self.nodes = self._with_early_ends(ordered)
        self.by_value: set[str] = set()
        for node in reversed(self.nodes):
            self.by_value.update(self.known.intersection(values_needed(node)))
            if not node.operator.reads_only_shapes and not self.by_value.isdisjoint(node.outputs):
                self.by_value.update(node.needs)

    def _deepest_first(self, names: Sequence[str]) -> list[str]:
        return sorted(names, key=self._depths.__getitem__, reverse=True)

    def _with_early_ends(self, nodes: list[OnnxNode]) -> list[OnnxNode]:
        """What only asks for a value's shape, or returns it, must not keep it waiting."""
        followers: dict[OnnxNode | None, list[OnnxNode]] = defaultdict(list)
        others = []
        for node in nodes:
            if node.operator.is_early:
                followers[self._producers.get(node.inputs[0])].append(node)
            else:
                others.append(node)
        ordered, pending = [], [*reversed(others), *reversed(followers[None])]
        while pending:
            ordered.append(pending.pop())
            pending += reversed(followers.get(ordered[-1], ()))
        return ordered

    def _is_residual_sum(self, node: OnnxNode) -> bool:
        if node.operator.name != "Add" or not self.known.isdisjoint(node.inputs):
            return False
        name, skipping = self._deepest_first(node.inputs)
        has_layer = False
        for _ in range(LONGEST_BRANCH):
            producer = self._producers.get(name)
            if (
                producer is None
                or not producer.needs
                or self._depths[name] <= self._depths[skipping]
            ):
                break
            has_layer |= bool(producer.operator.stores)
            name = max(producer.needs, key=self._depths.__getitem__)
        return has_layer and name == skipping

    def runs(self, by_layer: bool) -> Iterator[list[OnnxNode]]:
        """An eager node runs alone, and a value must exist before the run that looks at it.

        Where shapes change, a run also ends with each residual block. No rule merges across that,
        and equal blocks then share the program that new shapes need.
        """
        run: list[OnnxNode] = []
        made: set[str] = set()
        is_complete = False
        for node in self.nodes:
            operator = node.operator
            is_end = operator.is_early or (
                operator.name in ENDS_OF_A_SUM and node.inputs[0] in made
            )
            looks = any(name in made and name not in self.known for name in values_needed(node))
            is_apart = operator.is_eager or (run and run[-1].operator.is_eager)
            if run and (is_apart or looks or (is_complete and not is_end)):
                yield run
                run, made, is_complete = [], set(), False
            run.append(node)
            made.update(node.outputs)
            is_complete |= (
                by_layer and len(run) >= FEWEST_IN_A_LAYER and self._is_residual_sum(node)
            )
        if run:
            yield run


def values_needed(node: OnnxNode) -> list[str]:
    inputs = node.inputs
    return [inputs[at] for at in node.operator.by_value if at < len(inputs) and inputs[at]]
