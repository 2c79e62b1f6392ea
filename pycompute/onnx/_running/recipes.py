"""A trace's nodes as plain tuples, whose integers can be fitted to a length."""

from collections.abc import Sequence
from typing import Any

from pycompute._graph.nodes import Node, Read, Write, node
from pycompute._graph.tensors import Tensor, capture
from pycompute._pycompute import collect_nodes, constant
from pycompute._symbols.symbol import Symbol
from pycompute.onnx._values import describe_known, known_from

# Their definitions choose nothing by a length, and every number in them is a polynomial of it.
STRETCHY = frozenset(
    [
        *("expression", "activation", "softmax", "layer_norm", "rms_norm", "attention"),
        *("fully_connected", "gemm", "take", "concatenate", "copy", "permute", "reshape"),
        *("quantize", "dequantize", "quantize_range", "quantized_fully_connected"),
    ]
)


def can_stretch(made: Node) -> bool:
    return made.primitive in STRETCHY and not made.attributes.get("reduction")


def recipe_of(nodes: Sequence[Node], given: Sequence[Tensor], outputs: Sequence[Tensor]) -> Any:
    """A tensor goes by its position among those that are given and made, or else by its values."""
    made = [tensor for each in nodes for tensor in each.outputs]
    names: dict[Tensor, Any] = {tensor: at for at, tensor in enumerate([*given, *made])}

    def name_of(tensor: Tensor) -> Any:
        return names[tensor] if tensor in names else describe_known(tensor.source)

    def of_read(read: Read) -> Any:
        view = Symbol.of(read.tensor)
        place = None if read.tensor.base is None else (view.offset, view.shape, view.strides)
        return name_of(view.root), place, (read.rows, read.columns, read.layout, read.in_place)

    steps = [
        (
            each.primitive if each.dtype is None else (each.primitive, each.dtype),
            tuple(map(of_read, each.reads)),
            tuple([(tensor.shape, tensor.dtype, tensor.layout) for tensor in each.outputs]),
            (*each.attributes.items(), ("cuts", each.cuts), ("forks", each.forks)),
            Cost(each.cost),
            each.lines,
        )
        for each in nodes
    ]
    return tuple(steps), tuple(map(name_of, outputs))


class Cost(float):
    """An estimate, so it need not fit exactly."""


def follow(recipe: Any, given: Sequence[Tensor]) -> tuple[list[Node], list[Tensor]]:
    """The nodes and the outputs."""
    tensors, (steps, outputs), nodes = list(given), recipe, []

    def named(name: Any) -> Tensor:
        return (
            tensors[name]
            if type(name) is int
            else capture("a constant", constant(known_from(name)))
        )

    def as_read(root: Any, place: Any, options: Any) -> Read:
        whole = named(root)
        return Read(whole if place is None else Symbol(whole, *place).tensor(), *options)

    def add(primitive: Any, reads: Any, writes: Any, attributes: Any, cost: float) -> None:
        made = [as_read(*each) for each in reads], [Write(*each) for each in writes]
        tensors.extend(node(primitive, *made, cost=cost, **dict(attributes)))

    for *step, lines in steps:
        _, (made,) = collect_nodes(add, *step)
        made.lines = lines
        nodes.append(made)
    return nodes, list(map(named, outputs))
