"""Merging expressions, so that what passes between them never reaches memory.

A node's depth counts the loops that must follow it, and only equal depths share a loop. So no loop
can come to depend on itself.
"""

from collections.abc import Collection

from pycompute._graph.expressions import (
    LEAVES,
    MOST_FUNCTIONS,
    MOST_NUMBERS,
    MOST_OPERANDS,
    Expression,
    Term,
)
from pycompute._graph.tensors import Shape, Tensor
from pycompute._pycompute import Node, rewrite_graph

MOST_CHANNELS = 4  # of a pixel that one work-item of a device makes


class Loop:
    """Nodes that become one. Any node that is no expression stays alone, and has no shape."""

    def __init__(self, node: Node, depth: int) -> None:
        attributes = node.attributes if node.primitive == "expression" else {}
        self.nodes, self.depth = {node}, depth
        self.shape: Shape | None = attributes.get("shape")
        self.reduces = attributes.get("reduction") is not None
        self.inputs, self.outputs = {read.tensor for read in node.reads}, set(node.outputs)
        self.numbers = len(attributes.get("numbers", ()))
        self.functions = sum([term.function not in LEAVES for term in attributes.get("terms", ())])


def _is_needed_outside(tensor: Tensor, nodes: Collection[Node]) -> bool:
    return tensor.is_output or any(reader not in nodes for reader, _ in tensor.readers)


def _join(first: Loop, others: Collection[Loop], loops: dict[Node, Loop]) -> bool:
    """Makes the others part of the first, unless that would be too much for one loop."""
    parts = [first, *others]
    nodes = first.nodes.union(*[each.nodes for each in others])
    made = first.outputs.union(*[each.outputs for each in others])
    inputs = first.inputs.union(*[each.inputs for each in others]) - made
    outputs = {tensor for tensor in made if _is_needed_outside(tensor, nodes)}
    numbers, functions = sum([p.numbers for p in parts]), sum([p.functions for p in parts])
    reduces = any(each.reduces for each in parts)
    if len(inputs) > MOST_OPERANDS or len(outputs) > (1 if reduces else MOST_OPERANDS):
        return False
    if numbers > MOST_NUMBERS or functions > MOST_FUNCTIONS:
        return False
    for each in others:
        loops.update(dict.fromkeys(each.nodes, first))
    first.nodes, first.inputs, first.outputs = nodes, inputs, outputs
    first.numbers, first.functions, first.reduces = numbers, functions, reduces
    return True


def _join_channels(node: Node, loops: dict[Node, Loop]) -> bool:
    """What is computed for each pixel joins its only reader, if that works on each channel.

    A device's compiler sees that it is the same for all channels, and so does it once.
    """
    loop, tensor = Loop(node, 0), node.outputs[0]
    if loop.shape is None or loop.reduces or tensor.is_output:
        return False
    other, *more = {loops[each] if read.tensor is tensor else None for each, read in tensor.readers}
    if more or other is None or other.reduces or not other.shape:
        return False
    is_wider = loop.shape == (*other.shape[:-1], 1) and 1 < other.shape[-1] <= MOST_CHANNELS
    return is_wider and _join(other, [loop], loops)


def _join_readers(node: Node, loops: dict[Node, Loop]) -> None:
    loop = loops[node] = Loop(node, 0)
    can_join = loop.shape is not None and not loop.reduces
    joinable = []
    for tensor in node.outputs:
        for reader, read in tensor.readers:
            other = loops[reader]
            is_alike = can_join and read.tensor is tensor and other.shape == loop.shape
            loop.depth = max(loop.depth, other.depth + (not is_alike))
            if is_alike and other not in joinable:
                joinable.append(other)
    joinable = [each for each in joinable if each.depth == loop.depth]
    if joinable and not _join(joinable[0], [*joinable[1:], loop], loops):
        loop.depth += 1


def _join_siblings(nodes: list[Node], loops: dict[Node, Loop]) -> None:
    """Results that share an input come from one pass over it."""
    first_readers: dict[tuple[Tensor, int, Shape], Node] = {}
    for node in nodes:
        for read in node.reads:
            loop = loops[node]
            if loop.shape is not None and not loop.reduces:
                first = loops[first_readers.setdefault((read.tensor, loop.depth, loop.shape), node)]
                if first is not loop:
                    _join(first, [loop], loops)


def _merged(members: list[Node], outputs: Collection[Tensor]) -> Node:
    """The last member takes on the work of all."""
    last, expression = members[-1], Expression()
    results: dict[Tensor, int] = {}
    for member in members:
        positions: list[int] = []
        for function, dtype, arguments in member.attributes["terms"]:
            if function == "input":
                tensor = member.reads[arguments[0]].tensor
                found = results[tensor] if tensor in results else expression.add_input(tensor)
            elif function == "number":
                found = expression.add_number(member.attributes["numbers"][arguments[0]], dtype)
            else:
                found = expression.add(
                    Term(function, dtype, tuple([positions[k] for k in arguments]))
                )
            positions.append(found)
        results[member.outputs[0]] = positions[member.attributes["results"][0]]
        last.lines = member.lines and member.lines.union(last.lines or ())
    last.outputs = tuple([tensor for tensor in reversed(results) if tensor in outputs])
    shape = last.attributes["shape"]
    last.reads = expression.reads(shape, last.attributes["reduction"])
    last.cost = expression.cost(shape, sum([tensor.nbytes for tensor in last.outputs]))
    last.attributes.update(
        terms=tuple(expression.terms),
        numbers=tuple(expression.numbers),
        results=tuple([results[tensor] for tensor in last.outputs]),
    )
    return last


@rewrite_graph("expression")
def merge_expressions(nodes: list[Node]) -> list[Node]:
    loops: dict[Node, Loop] = {}
    on_device = any(read.tensor.on_device for node in nodes for read in node.reads)
    for node in reversed(nodes):
        if not (on_device and _join_channels(node, loops)):
            _join_readers(node, loops)
    _join_siblings(nodes, loops)
    members: dict[Loop, list[Node]] = {}
    for node in sorted(nodes, key=lambda each: -loops[each].depth):
        members.setdefault(loops[node], []).append(node)
    return [
        _merged(each, loop.outputs) if len(each) > 1 else each[0] for loop, each in members.items()
    ]
