"""SiLU and hard swish, from x times a function of x."""

from functools import partial

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32
from pycompute._ops.nn.activations import activation
from pycompute._ops.nn.functions import Activation, activation_of
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.viewed import Viewed, is_near, read_in_place

MOST_STEPS_AFTER = 4  # the first piece of a gate, up to the last product


def _applied(piece: Viewed) -> tuple[Activation, Viewed] | None:
    """The function and its argument, if `activation` made the piece."""
    if piece.node is None or piece.node.primitive != "activation":
        return None
    return activation_of(piece.node.attributes), piece.inputs[0]


def _inside_relu6(piece: Viewed) -> Viewed | None:
    """What the piece clips to between 0 and 6."""
    if found := _applied(piece):
        return found[1] if found[0] in (("relu6", 0, 0), ("clip", 0, 6)) else None
    steps = {"maximum": 0, "minimum": 6}
    while steps:
        name = piece.function
        inner = piece.beside(name, steps.pop(name)) if name in steps else None
        if inner is None:
            return None
        piece = inner
    return piece


def _is_plus(piece: Viewed | None, x: Viewed, number: float) -> bool:
    other = None if piece is None else piece.beside("add", number)
    return other is not None and other.is_same(x)


def _is_sigmoid_divisor(piece: Viewed, x: Viewed) -> bool:
    """Whether it is 1 + exp(-x)."""
    power = piece.beside("add", 1)
    if power is None or power.function != "exp":
        return False
    (exponent,) = power.arguments
    return exponent.function == "negative" and exponent.arguments[0].is_same(x)


def _gated(x: Viewed, gate: Viewed, scale: float) -> str | None:
    """The name of scale·x·gate."""
    if is_near(scale, 1 / 6):
        return "hard_swish" if _is_plus(_inside_relu6(gate), x, 3) else None
    if scale != 1:
        return None
    if gate.function == "expit":
        return "silu" if gate.arguments[0].is_same(x) else None
    if gate.function == "divide":
        divisor = gate.arguments[1]
        return "silu" if gate.beside("divide", 1) and _is_sigmoid_divisor(divisor, x) else None
    found = _applied(gate)
    if found is None or not found[1].is_same(x):
        return None
    name, a, b = found[0]
    if name == "hard_sigmoid" and is_near(a, 1 / 6) and b == 0.5:  # type: ignore[arg-type]
        return "hard_swish"
    return "silu" if name == "sigmoid" else None


def _as_gated(flow: Flow, node: Node) -> tuple[Viewed, str] | None:
    piece = read_in_place(flow, node.outputs[0])
    if piece.function == "divide" and _is_sigmoid_divisor(*piece.arguments[::-1]):
        return piece.arguments[0], "silu"
    if node.primitive == "multiply":
        scale, pair = node.attributes["scale"], piece.inputs
    else:
        scale, pair = piece.factors(2)
    for x, gate in (pair, pair[::-1]) if len(pair) == 2 else ():
        if name := _gated(x, gate, scale):
            return x, name
    return None


@layer_rule(Phase.PIECES, "expit", "exp", "minimum", "activation")
def gate(flow: Flow, node: Node) -> None:
    for _ in range(MOST_STEPS_AFTER):
        reader = flow.only_reader(node.outputs[0])
        if reader is None or reader.primitive not in ("expression", "multiply"):
            return
        node, result = reader, reader.outputs[0]
        found = _as_gated(flow, node)
        x = None if found is None else found[0].symbol
        if found and x is not None and x.dtype == result.dtype == F32:
            flow.replace(result, partial(activation, x.tensor(), found[1]))
            return
