"""Element-wise operations join their neighbours' loop, where terms give exactly their result.

One that has no such neighbour keeps its own kernel, which starts sooner.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pycompute._graph.expressions import Expression, Term
from pycompute._graph.tensors import BOOL, F32, F64, RANGES, U8, DType, Tensor, is_normal
from pycompute._pycompute import Node, rewrite


class Terms(Expression):
    """Those of one node. Each method gives the position of its result."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.node, self.result = node, node.outputs[0].dtype
        self.working = self.result if node.dtype is None else node.dtype

    def apply(self, function: str, *arguments: int, dtype: DType | None = None) -> int:
        dtype = self.terms[arguments[0]].dtype if dtype is None else dtype
        return self.add(Term(function, dtype, arguments))

    def cast(self, value: int, dtype: DType) -> int:
        return value if self.terms[value].dtype == dtype else self.apply("cast", value, dtype=dtype)

    def operand(self, tensor: Tensor) -> int:
        if tensor.numbers is not None and not tensor.ndim:
            return self.add_number(tensor.numbers[0], tensor.dtype)
        return self.add_input(tensor)

    def operands(self) -> list[int]:
        return [self.cast(self.operand(read.tensor), self.working) for read in self.node.reads]


def _direct(function: str, terms: Terms) -> int:
    return terms.apply(function, *terms.operands())


def _arithmetic(function: str, terms: Terms) -> int | None:
    """Terms wrap, so they serve only for integers that do."""
    node = terms.node
    if node.attributes.get("scale", 1) != 1:
        return None
    if terms.result.kind == "f":
        return terms.cast(_direct(function, terms), terms.result)
    has_one_dtype = {read.tensor.dtype for read in node.reads} == {terms.working} == {terms.result}
    return _direct(function, terms) if has_one_dtype and node.attributes["wrap"] else None


def _absdiff(terms: Terms) -> int | None:
    if terms.result.kind != "f":
        return None
    return terms.cast(terms.apply("absolute", _direct("subtract", terms)), terms.result)


def _magnitude_l1(terms: Terms) -> int | None:
    if terms.result.kind != "f":
        return None
    return terms.apply("add", *[terms.apply("absolute", each) for each in terms.operands()])


def _bitwise_not(terms: Terms) -> int:
    ones = RANGES[terms.result][1] if terms.result.kind == "u" else -1
    return terms.apply("bitwise_xor", *terms.operands(), terms.add_number(ones, terms.result))


def _threshold(terms: Terms) -> int:
    x, level = terms.operands()
    is_above = terms.cast(terms.apply("less", level, x, dtype=BOOL), U8)
    return terms.apply("subtract", terms.add_number(0, U8), is_above)


def _convert(terms: Terms) -> int | None:
    source, attributes = terms.node.reads[0].tensor.dtype, terms.node.attributes
    scale, offset = attributes["scale"], attributes["offset"]
    if terms.result.kind != "f":
        is_cast = source.kind != "f" and (attributes["wrap"] or np.can_cast(source, terms.result))
        return terms.operands()[0] if is_cast and scale == 1 and offset == 0 else None
    if offset == 0 and scale == 1:
        return terms.operands()[0]
    if terms.result == F32 and (offset != 0 or source == F64 or not is_normal(scale, F32)):
        return None  # its own kernel has short cuts around float64
    product = terms.apply("multiply", *terms.operands(), terms.add_number(scale, terms.result))
    return product if offset == 0 else terms.apply("add", product, terms.add_number(offset, F64))


# Each gives the position of the result, or None if terms cannot make it.
BODIES: dict[str, Callable[[Terms], int | None]] = {
    **{name: partial(_arithmetic, name) for name in ("add", "subtract", "multiply")},
    **{
        name: partial(_direct, name)
        for name in ("floor", "bitwise_and", "bitwise_or", "bitwise_xor")
    },
    "absdiff": _absdiff,
    "magnitude_l1": _magnitude_l1,
    "bitwise_not": _bitwise_not,
    "threshold": _threshold,
    "convert": _convert,
}


def _neighbours(node: Node) -> Iterator[Node]:
    (result,) = node.outputs
    for read in node.reads:
        if read.tensor.producer is not None and read.tensor.shape == result.shape:
            yield read.tensor.producer
    yield from (reader for reader, read in result.readers if read.tensor is result)


def _are_quicker_together(node: Node, other: Node) -> bool:
    shape = node.outputs[0].shape
    if other.primitive == "expression":
        return bool(other.attributes["shape"] == shape)
    # A threshold takes three terms, which pay only in a loop that exists anyway.
    if "threshold" in (node.primitive, other.primitive) or other.primitive not in BODIES:
        return False
    return other.outputs[0].shape == shape and BODIES[other.primitive](Terms(other)) is not None


@rewrite(*BODIES)
def operation_as_terms(node: Node) -> bool:
    shape = node.outputs[0].shape
    if not shape or not any(_are_quicker_together(node, each) for each in _neighbours(node)):
        return False
    terms = Terms(node)
    result = BODIES[node.primitive](terms)
    if result is None:
        return False
    node.primitive, node.dtype, node.reads = "expression", None, terms.reads(shape, None)
    node.attributes = {
        "terms": tuple(terms.terms),
        "numbers": tuple(terms.numbers),
        "results": (result,),
        "shape": shape,
        "reduction": None,
    }
    return True
