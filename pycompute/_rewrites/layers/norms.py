"""Layer and RMS normalisation along the last axis in memory, from their arithmetic."""

from __future__ import annotations

import math
from typing import NamedTuple

from pycompute._graph.nodes import Node
from pycompute._graph.tensors import F32, Tensor
from pycompute._ops.nn.normalisation import norm_node
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.viewed import Reading, Viewed
from pycompute._symbols.symbol import Symbol

MOST_STEPS_AFTER = 5  # the root
MOST_DEPTH = 4  # of a product
PRODUCTS = ("multiply", "divide")


class Norm(NamedTuple):
    primitive: str
    x: Symbol
    epsilon: float
    weight: Symbol | None = None
    bias: Symbol | None = None

    def make(self) -> Tensor:
        weight, bias = (None if each is None else each.tensor() for each in self[-2:])
        return norm_node(self.primitive, self.x.tensor(), weight, bias, self.epsilon)


def _per_channel(piece: Viewed) -> Symbol | None:
    """Its row, if that has an entry for each channel, and all rows are the same."""
    symbol = piece.symbol
    if symbol is None or not symbol.strides[-1] or symbol.dtype != F32:
        return None
    rows = zip(symbol.shape[:-1], symbol.strides, strict=False)
    if any(step and length > 1 for length, step in rows):
        return None
    return Symbol(symbol.root, symbol.offset, symbol.shape[-1:], symbol.strides[-1:])


def _averaged(piece: Viewed) -> Viewed | None:
    """What it is the mean of."""
    share, total = piece.scaled() or (0, piece)
    if total.symbol is None or not math.isclose(share * total.symbol.shape[-1], 1, rel_tol=2e-7):
        return None
    return total.reduced("add")


def _is_mean(piece: Viewed, x: Viewed) -> bool:
    source = _averaged(piece)
    return source is not None and source.is_same(x)


def _centred(piece: Viewed) -> Viewed | None:
    """x, of x - mean(x)."""
    if piece.function != "subtract":
        return None
    x, mean = piece.arguments
    return x if _is_mean(mean, x) else None


def _mean_square(piece: Viewed) -> Viewed | None:
    square = _averaged(piece)
    if square is None or square.function != "multiply":
        return None
    a, b = square.arguments
    return a if a.is_same(b) else None


def _variance_of(piece: Viewed) -> Viewed | None:
    """x, of mean(x²) - mean(x)², which may be kept from being negative."""
    piece = next((rest for zero, rest in piece.pairs("maximum") if zero.number == 0), piece)
    if piece.function != "subtract" or piece.arguments[1].function != "multiply":
        return None
    x, means = _mean_square(piece.arguments[0]), piece.arguments[1].arguments
    return x if x is not None and all(_is_mean(each, x) for each in means) else None


def _under_inverse_root(piece: Viewed, is_divisor: bool) -> Viewed | None:
    if piece.function == "sqrt" and is_divisor:
        return piece.arguments[0]
    if piece.function == "power" and piece.arguments[1].number == -0.5 and not is_divisor:
        return piece.arguments[0]
    return None


def _factors(flow: Flow, piece: Viewed, depth: int = MOST_DEPTH) -> list[tuple[Viewed, bool]]:
    """Each with whether it divides. One that is used elsewhere too, as x is, stays whole."""
    is_shared = piece.symbol is not None and flow.only_reader(piece.symbol) is None
    if not depth or (is_shared and depth < MOST_DEPTH) or piece.function not in PRODUCTS:
        return [] if piece.number == 1 else [(piece, False)]
    left, right = (_factors(flow, each, depth - 1) for each in piece.arguments)
    return left + [(each, divides != (piece.function == "divide")) for each, divides in right]


def _as_scaling(
    factors: list[tuple[Viewed, bool]], x: Viewed, scaled: Viewed | None
) -> Norm | None:
    """From an inverse root and perhaps a weight. Unless they scale x itself, x is centred."""
    spreads = [_under_inverse_root(*each) for each in factors]
    others = [each for each, spread in zip(factors, spreads, strict=True) if spread is None]
    spread = next(filter(None, spreads), None)
    weight = _per_channel(others[0][0]) if others and not others[0][1] else None
    if spread is None or x.symbol is None or len(factors) != 1 + (weight is not None):
        return None
    found = ((number.number, rest) for number, rest in spread.pairs("add") if number.number >= 0)
    epsilon, spread = next(found, (0.0, spread))
    source, centred = _mean_square(spread), scaled is not x
    if centred and (source is None or source is not scaled):
        source = _variance_of(spread) if source is None else _centred(source)
        scaled = x
    if source is None or scaled is None or not source.is_same(scaled) or x.symbol.dtype != F32:
        return None
    return Norm("layer_norm" if centred else "rms_norm", x.symbol, epsilon, weight)


def _as_product(flow: Flow, piece: Viewed) -> Norm | None:
    factors = _factors(flow, piece)
    for index, (factor, divides) in enumerate(factors if len(factors) <= 3 else ()):
        if divides:
            continue
        others, x = factors[:index] + factors[index + 1 :], _centred(factor)
        norm = None if x is None else _as_scaling(others, x, factor)
        if norm := norm or _as_scaling(others, factor, factor):
            return norm
    return None


def _as_folded(flow: Flow, product: Viewed, shift: Viewed) -> Norm | None:
    """From x·scaling + (bias - mean(x)·scaling), as TensorFlow writes it."""
    bias = _per_channel(shift.arguments[0]) if shift.function == "subtract" else None
    for mean, scaling in shift.arguments[1].pairs("multiply") if bias is not None else ():
        for x, same in product.pairs("multiply"):
            if same.is_same(scaling) and _is_mean(mean, x):
                norm = _as_scaling(_factors(flow, scaling), x, None)
                return norm and norm._replace(bias=bias)
    return None


def _as_norm(flow: Flow, piece: Viewed) -> Norm | None:
    for product, shift in piece.pairs("add"):
        if norm := _as_folded(flow, product, shift):
            return norm
    return _as_product(flow, piece)


def _next(reader: Node | None) -> Tensor | None:
    """The result of a reader that works on corresponding elements in float32."""
    if reader is None or reader.primitive != "expression" or reader.attributes["reduction"]:
        return None
    return reader.outputs[0] if reader.outputs[0].dtype == F32 else None


def _extended(reading: Reading, result: Tensor, norm: Norm) -> tuple[Tensor, Norm]:
    """With the weight and then the bias that follow it, unless something needs it without them."""
    for function, name in ("multiply", "weight"), ("add", "bias"):
        after = _next(reading.flow.only_reader(result))
        if (
            after is None
            or after.shape != result.shape
            or norm.bias is not None
            or getattr(norm, name) is not None
        ):
            continue
        for earlier, other in reading.of(Symbol.of(after)).pairs(function):
            numbers = _per_channel(other)
            if numbers is not None and earlier.is_same(reading.of(Symbol.of(result))):
                weight, bias = (numbers, None) if name == "weight" else (norm.weight, numbers)
                result, norm = after, norm._replace(weight=weight, bias=bias)
                break
    return result, norm


@layer_rule(Phase.PIECES, "sqrt", "power")
def norm(flow: Flow, node: Node) -> None:
    root, reading = node.outputs[0], Reading(flow)
    result = root
    for _ in range(MOST_STEPS_AFTER):
        after = _next(next(iter(flow.readers(result)), None))
        if after is None:
            return
        result = after
        if result.size > root.size and (found := _as_norm(flow, reading.of(Symbol.of(result)))):
            result, found = _extended(reading, result, found)
            flow.replace(result, found.make)
            return
