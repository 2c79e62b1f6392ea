"""GELU, from its formula with `erf` or with `tanh`."""

import math
from functools import partial

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, Tensor
from pycompute._ops.nn.activations import activation
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.pieces import Piece, factors, is_near, polynomial

# Each is x/2 · (1 + function(polynomial)).
FORMS = {
    "erf": ("gelu", {1: math.sqrt(0.5)}),
    "tanh": ("gelu_tanh", {1: math.sqrt(2 / math.pi), 3: 0.044715 * math.sqrt(2 / math.pi)}),
}
MOST_STEPS_AFTER = 3  # the function: adding 1, and multiplying twice


def _as_gelu(piece: Piece) -> tuple[Tensor, str] | None:
    scale, pair = factors(piece)
    if len(pair) != 2 or not is_near(scale, 0.5):
        return None
    for x, total in (pair, pair[::-1]):
        curve = total.beside(1) if total.function == "add" else None
        if curve is None or curve.function not in FORMS or x.tensor is None:
            continue
        name, expected = FORMS[curve.function]
        found = polynomial(curve.arguments[0], x) or {}
        if found.keys() == expected.keys() and all(is_near(found[p], expected[p]) for p in found):
            return x.tensor, name
    return None


@layer_rule(Phase.PIECES, *FORMS)
def gelu(flow: Flow, node: Node) -> None:
    for _ in range(MOST_STEPS_AFTER):
        reader = flow.only_reader(node.outputs[0])
        if reader is None or reader.outputs[0].dtype != F32:
            return
        node, result = reader, reader.outputs[0]
        found = _as_gelu(Piece.of(flow, result))
        if found is not None and found[0].shape == result.shape:
            flow.replace(result, partial(activation, *found))
            return
