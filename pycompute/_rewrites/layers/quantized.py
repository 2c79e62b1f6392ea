"""Work between `dequantize` and `quantize` is done on the levels.

On a device the float layers are the faster ones, so only moves and sums are changed there.
"""

from __future__ import annotations

import math
from typing import Any

from pycompute._graph.nodes import Layout, Node, copy
from pycompute._graph.nodes import node as new_node
from pycompute._graph.tensors import F32, I32, U8, Tensor, literal
from pycompute._ops.expressions.indexing import take
from pycompute._ops.nn.activations import activation
from pycompute._ops.nn.common import read_nhwc, write_nhwc
from pycompute._ops.nn.copies import concatenate
from pycompute._ops.nn.lines import exps_of
from pycompute._ops.nn.quantization import NO_AXIS, dequantize, quantize, quantized_add
from pycompute._ops.nn.quantized_products import (
    INT32_TERMS,
    MAX_TERMS,
    quantized_conv2d,
    scaled_product,
)
from pycompute._rewrites.layers.flow import Flow, Phase, layer_rule
from pycompute._rewrites.layers.levels import (
    Levels,
    clamp_of,
    evenly_scaled,
    known_number,
    levels_behind,
    target_of,
)
from pycompute._rewrites.layers.viewed import Viewed, read_in_place
from pycompute._symbols.symbol import Symbol, unbroadcast

# With a scale in this range, no level's number is rounded to another's.
LEAST_SCALE, MOST_SCALE = 2.0**-120, 2.0**120
MOST_STEPS_AFTER_SUMS = 3  # a cast, and two products


def _inputs(node: Node) -> list[Tensor]:
    return [read.tensor for read in node.reads]


def _has_an_ordinary_scale(levels: Levels) -> bool:
    return LEAST_SCALE <= (known_number(levels.scale) or 0) <= MOST_SCALE


def _are_alike(levels: Levels, scale: Tensor, zero_point: Tensor) -> bool:
    """Whether quantising their numbers in this way gives them back."""
    ours = known_number(levels.scale), known_number(levels.zero_point), levels.zero_point.dtype
    theirs = known_number(scale), known_number(zero_point), zero_point.dtype
    return ours == theirs and ours[1] is not None and _has_an_ordinary_scale(levels)


@layer_rule(Phase.QUANTIZED, "take")
def take_levels(flow: Flow, node: Node) -> None:
    """Only what is taken from a table is dequantised."""
    (table, places), axis = _inputs(node), node.attributes["axis"]
    levels = levels_behind(flow, table)
    if levels is None or not (flow.is_constant(table) or node.outputs[0].size <= table.size):
        return
    mode = "checked" if node.attributes["is_in_range"] else "raise"

    def make() -> Any:
        flat = Symbol.of(places).reshape(-1).tensor()
        parameters = [
            take(each, flat, 0, mode) if each.ndim and levels.axis == axis else each
            for each in (levels.scale, levels.zero_point)
        ]
        return dequantize(take(levels.tensor(), flat, axis, mode), *parameters, axis=levels.axis)

    flow.replace(node.outputs[0], make)


@layer_rule(Phase.QUANTIZED, "pool")
def pool_levels(flow: Flow, node: Node) -> None:
    """The largest level has the largest number."""
    levels = evenly_scaled(flow, node.reads[0].tensor)
    if levels is None or node.attributes["kind"] or not _has_an_ordinary_scale(levels):
        return

    def make() -> Any:
        x = levels.symbol()
        unsigned = x if x.dtype == U8 else x.astype(U8) ^ 128
        reads, writes = [read_nhwc(unsigned.tensor())], [write_nhwc(node.outputs[0].shape, U8)]
        (pooled,) = new_node(
            "pool", reads, writes, cost=node.cost / 4, cuts=node.cuts, **node.attributes
        )
        most = Symbol.of(pooled)
        most = most if x.dtype == U8 else (most ^ 128).astype(x.dtype)
        return dequantize(most.tensor(), levels.scale, levels.zero_point)

    flow.replace(node.outputs[0], make)


@layer_rule(Phase.QUANTIZED, "concatenate")
def join_levels(flow: Flow, node: Node) -> None:
    target = target_of(flow, node)
    if target is None or target.activation is not None:
        return
    how = target.y_scale, target.y_zero_point

    def make() -> Any:
        parts = [quantize(each, *how, dtype=target.levels.dtype) for each in _inputs(node)]
        return concatenate(parts, axis=node.attributes["axis"])

    if any(evenly_scaled(flow, each) for each in _inputs(node)):
        flow.replace(target.levels, make)


@layer_rule(Phase.QUANTIZED, "quantize")
def keep_levels(flow: Flow, node: Node) -> None:
    x, scale, zero_point = _inputs(node)
    levels, result = evenly_scaled(flow, x), node.outputs[0]
    if levels is None or not _are_alike(levels, scale, zero_point):
        return
    if flow.is_output(result):  # which needs memory of its own
        flow.replace(result, lambda: copy(levels.tensor(), Layout.ANY))
    else:
        flow.replace(result, levels.symbol)


@layer_rule(Phase.QUANTIZED, "add")
def add_levels(flow: Flow, node: Node) -> None:
    result = node.outputs[0]
    target = target_of(flow, node) if result.dtype == F32 and len(node.reads) == 2 else None
    if target is None or any(each.shape != result.shape for each in _inputs(node)):
        return
    if node.primitive == "expression":
        total = read_in_place(flow, result)
        if not any(all(map(Viewed.is_same, pair, total.inputs)) for pair in total.pairs("add")):
            return
    a, b = [evenly_scaled(flow, each) for each in _inputs(node)]
    if a is not None and b is not None:
        options = a.named("a") | b.named("b") | target.options
        flow.replace(target.levels, lambda: quantized_add(a.tensor(), b.tensor(), **options))


def _factors_of(flow: Flow, node: Node, outputs_axis: int) -> tuple[Levels, Levels] | None:
    """The levels of a layer's x and weights."""
    x = None if flow.on_device else evenly_scaled(flow, node.reads[0].tensor)
    weights = x and levels_behind(flow, node.reads[1].tensor)
    if x is None or weights is None or weights.axis not in (NO_AXIS, outputs_axis):
        return None
    return x, weights


def _addends(node: Node) -> tuple[Tensor | None, Tensor | None]:
    """The bias and the residual."""
    others = _inputs(node)[2:]
    residual = others.pop() if node.attributes.get("has_residual") else None
    return others[0] if others else None, residual


@layer_rule(Phase.QUANTIZED, "conv2d", "depthwise_conv2d")
def convolve_levels(flow: Flow, node: Node) -> None:
    is_depthwise, attributes = node.primitive == "depthwise_conv2d", node.attributes
    found = _factors_of(flow, node, 2 if is_depthwise else 0)
    result, (bias, residual) = node.outputs[0], _addends(node)
    if (
        found is None
        or exps_of(attributes)
        or node.reads[1].tensor.size > INT32_TERMS * result.shape[3]
    ):
        return
    x, weights = found

    def convolved(*bias: Tensor | None, **options: Any) -> Any:
        filters = weights.symbol()
        filters = filters.transpose(2, 0, 1)[..., None] if is_depthwise else filters
        options |= {name: attributes[name] for name in ("stride", "padding", "dilation")}
        groups = result.shape[3] if is_depthwise else attributes["groups"]
        return quantized_conv2d(x.tensor(), filters.own_tensor(), *bias, groups=groups, **options)

    def floats() -> Any:
        sums = Symbol.of(convolved(x_zero_point=x.zero_point, w_zero_point=weights.zero_point))
        y = sums.astype(F32) * (Symbol.of(x.scale) * Symbol.of(weights.scale))
        for addend in (bias, residual):
            y = y if addend is None else y + Symbol.of(addend)
        return activation(y.tensor(), clamp) if (clamp := clamp_of(node)) else y

    if residual is None and (target := target_of(flow, node)):
        options = x.named("x") | weights.named("w") | target.options
        flow.replace(target.levels, lambda: convolved(bias, **options))
    else:
        flow.replace(result, floats)


def _product(
    x: Symbol, weights: Symbol, parameters: list[Tensor], *addends: Any, **activation: Any
) -> Tensor:
    """The weights are `(out, in)`. They are read as they lie, since a view is not packed once."""
    transposed = weights.T.is_whole and not weights.is_whole
    stored = (weights.T if transposed else weights).own_tensor()
    return scaled_product(
        x.tensor(), stored, parameters, *addends, transposed=transposed, **activation
    )


def _is_one(number: object) -> bool:
    return type(number) in (int, float) and number == 1


@layer_rule(Phase.QUANTIZED, "gemm", "fully_connected")
def multiply_levels(flow: Flow, node: Node) -> None:
    is_gemm, attributes, matrix = node.primitive == "gemm", node.attributes, node.reads[1].tensor
    found = _factors_of(flow, node, int(is_gemm)) if matrix.ndim == 2 else None
    (bias, residual), result = _addends(node), node.outputs[0]
    if found is None or attributes.get("transpose") or not _is_one(attributes["alpha"]):
        return
    if bias is not None and (
        bias.shape != result.shape[-1:] or not _is_one(attributes.get("beta", 1))
    ):
        return
    (x, weights), shape = found, node.reads[0].tensor.shape
    if shape[:-1] != result.shape[:-1] or shape[-1] > MAX_TERMS:
        return
    parameters = [x.scale, x.zero_point, weights.scale, weights.zero_point]
    function = {name: value for name, value in attributes.items() if name.startswith("activation")}

    def make() -> Tensor:
        filters = weights.symbol().T if is_gemm else weights.symbol()
        return _product(x.symbol(), filters, parameters, bias, residual, **function)

    flow.replace(result, make)


def _arrays_of(pieces: list[Viewed]) -> list[Symbol] | None:
    """Each without what only repeats it. None unless they all are float32 arrays."""
    arrays = [unbroadcast(each.symbol) for each in pieces if each.symbol is not None]
    return arrays if len(arrays) == len(pieces) and all(x.dtype == F32 for x in arrays) else None


def _scales_of(flow: Flow, result: Tensor, sums: Tensor) -> list[Symbol] | None:
    """If the result is the sums times at most one number and one row, these in that order."""
    number, pieces = read_in_place(flow, result).factors()
    casts = [each for each in pieces if each.function == "cast"]
    source = casts[0].arguments[0].symbol if len(casts) == 1 else None
    if source is None or source.root is not sums or not source.is_whole:
        return None
    scales = _arrays_of([each for each in pieces if each is not casts[0]])
    if scales is None or result.shape[-1:] != sums.shape[1:]:
        return None
    if any(math.prod(each.shape[:-1]) != 1 for each in scales):
        return None
    if len(scales) == 1 and scales[0].is_whole:  # a view hides that it is a product
        more, pieces = read_in_place(flow, scales[0].root).factors()
        parts = _arrays_of(pieces) or []
        sizes = sorted([each.size for each in parts] + [1] * (more * number != 1))
        if parts and sizes == [1, scales[0].size]:
            number, scales = more * number, parts
    scales.sort(key=lambda each: each.size)
    if number != 1 or not scales:
        scales.insert(0, Symbol.of(literal("a scale", number, F32)))
    if len(scales) == 1:
        scales.insert(0, Symbol.of(literal("a scale", 1, F32)))
    return scales if len(scales) == 2 and scales[0].size == 1 else None


@layer_rule(Phase.QUANTIZED, "gemmlowp")
def scale_sums(flow: Flow, node: Node) -> None:
    (a, b, a_zero, b_zero), sums = _inputs(node), node.outputs[0]
    found, last = None, sums
    for _ in range(MOST_STEPS_AFTER_SUMS if sums.dtype == I32 and sums.size else 0):
        reader = flow.only_reader(last)
        if reader is None or reader.primitive != "expression" or reader.outputs[0].dtype != F32:
            break
        last = reader.outputs[0]
        if (scales := _scales_of(flow, last, sums)) is None:
            break
        found = last, scales
    if found is None:
        return
    result, scales = found

    def make() -> Tensor:
        first, second = [each.reshape(-1 if each.size > 1 else ()).tensor() for each in scales]
        rows = Symbol.of(a).reshape(*result.shape[:-1], a.shape[1])
        return _product(rows, Symbol.of(b).T, [first, a_zero, second, b_zero])

    flow.replace(result, make)
