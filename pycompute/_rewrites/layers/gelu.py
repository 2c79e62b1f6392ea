"""GELU, from its formula with `erf` or with `tanh`."""

import math
from functools import partial

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, Tensor
from pycompute._ops.nn.activations import activation
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.viewed import MOST_DEPTH, Viewed, is_near, read_in_place

# Each is x/2 · (1 + function(polynomial)).
FORMS = {
    "erf": ("gelu", {1: math.sqrt(0.5)}),
    "tanh": ("gelu_tanh", {1: math.sqrt(2 / math.pi), 3: 0.044715 * math.sqrt(2 / math.pi)}),
}
MOST_STEPS_AFTER = 3  # the function: adding 1, and multiplying twice


def _polynomial(piece: Viewed, x: Viewed, depth: int = MOST_DEPTH) -> dict[int, float] | None:
    """The coefficient of each power of `x`, if the piece holds nothing else."""
    if piece.is_same(x):
        return {1: 1.0}
    if piece.function == "number":
        return {0: piece.number}
    if not depth or piece.function not in ("add", "multiply", "divide"):
        return None
    a, b = (_polynomial(each, x, depth - 1) for each in piece.arguments)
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


def _as_gelu(piece: Viewed) -> tuple[Tensor, str] | None:
    scale, pair = piece.factors()
    if len(pair) != 2 or not is_near(scale, 0.5):
        return None
    for x, total in (pair, pair[::-1]):
        curve = total.beside("add", 1)
        if curve is None or curve.function not in FORMS or x.symbol is None:
            continue
        name, expected = FORMS[curve.function]
        found = _polynomial(curve.arguments[0], x) or {}
        if found.keys() == expected.keys() and all(is_near(found[p], expected[p]) for p in found):
            return x.symbol.tensor(), name
    return None


@layer_rule(Phase.PIECES, *FORMS)
def gelu(flow: Flow, node: Node) -> None:
    for _ in range(MOST_STEPS_AFTER):
        reader = flow.only_reader(node.outputs[0])
        if reader is None or reader.outputs[0].dtype != F32:
            return
        node, result = reader, reader.outputs[0]
        if found := _as_gelu(read_in_place(flow, result)):
            flow.replace(result, partial(activation, *found))
            return
