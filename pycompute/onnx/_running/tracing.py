"""Translating a run of nodes for one set of shapes, into a definition."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from pycompute._graph.operation import Operation
from pycompute._graph.tensors import U8, Shape, Tensor, literal
from pycompute._ops.nn.panels import Panels
from pycompute._pycompute import Composite, add_nodes, collect_nodes
from pycompute._rewrites.layers.flow import merge_layers
from pycompute._symbols.moves import index_checks
from pycompute._symbols.symbol import Symbol, as_symbol
from pycompute.onnx._operators.registry import LARGEST_KNOWN
from pycompute.onnx._reading.errors import malformed
from pycompute.onnx._reading.nodes import OnnxNode
from pycompute.onnx._running.recipes import can_stretch, follow, recipe_of
from pycompute.onnx._running.stretching import margins_of
from pycompute.onnx._types import widened, working
from pycompute.onnx._values import Held, Value, describe_known, known_from

LARGEST_PASSED_ON = 64  # elements of a known value that becomes part of the next keys
MOST_KNOWN = 1 << 24  # elements of a value that a shape depends on


class Script(NamedTuple):
    """What a segment does. `inputs` has the name behind each argument of each node."""

    nodes: Sequence[OnnxNode]
    inputs: Sequence[Sequence[Any]]
    arguments: Sequence[Any]
    results: Sequence[str]
    by_value: Collection[str]


class Place(NamedTuple):
    """Of a result, among the arrays that go in and then those that come out."""

    position: int
    offset: int
    shape: Shape
    strides: Shape


class Trace(Composite):
    """It keeps its own program, which goes when it does."""

    script: Script
    values: list[Value]  # its arguments, without their arrays
    on_device: bool
    recipe: Any = None  # to follow instead of the script
    margins: list[Any] | None = None  # that are collected, if it may be stretched
    # Once it is defined:
    results: list[Any] | None = None  # for each, a `Place` or the known array
    checks: Sequence[tuple[int, int]]  # the position of each flag of bad indices, and their bound
    is_idle: bool  # it makes no array


def _symbol_of(value: Value, tensors: Any) -> Any:
    if type(value) is Held:
        return widened(Symbol(next(tensors), *value[1:]))
    return value._replace(values=next(tensors)) if type(value) is Panels else widened(value)


def _arguments(node: OnnxNode, given: list[Any], is_by_value: bool) -> list[Any]:
    operator = node.operator
    for at, value in enumerate(given):
        if type(value) is np.ndarray and at not in operator.by_value:
            is_large = value.size > LARGEST_KNOWN and not operator.reads_only_shapes
            if is_by_value and value.size > MOST_KNOWN:
                raise ValueError(f"{node} finds a shape from over {MOST_KNOWN} elements")
            if is_large and not is_by_value if operator.on_host else at == 0:
                given[at] = as_symbol(value)
    return given


def _checked(node: OnnxNode, result: Any, dtype: Any) -> Any:
    if dtype is not None and working(result.dtype) != dtype:
        raise malformed(f"{node} has inputs of different types, or of types that it does not take")
    return result if result.size else np.empty(result.shape, result.dtype)


def _translate(script: Script, values: dict[Any, Any], margins: list[Any] | None) -> None:
    """Adds the nodes' outputs to the values. Each of our nodes is labelled, for timings."""
    for position, (node, names) in enumerate(zip(script.nodes, script.inputs, strict=True)):
        given = _arguments(
            node, [values[name] for name in names], node.outputs[0] in script.by_value
        )
        results, nodes = collect_nodes(node.translate, given)
        for name, result, dtype in zip(node.outputs, results, node.dtypes, strict=False):
            if name:
                values[name] = _checked(node, result, dtype)
        if margins is not None:
            margins.append(margins_of(node, given, results))
        for each in nodes:
            each.lines = frozenset([(node.name, position, node.operator.name)])
        add_nodes(nodes)


def _traced(trace: Trace, tensors: Sequence[Tensor]) -> tuple[list[Tensor], list[Any]]:
    """The outputs, and the script's results."""
    script, remaining = trace.script, iter(tensors)
    checks: list[tuple[Tensor, int]] = []
    token = index_checks.set(checks if trace.on_device else None)
    try:
        pairs = zip(script.arguments, trace.values, strict=True)
        values = {name: _symbol_of(value, remaining) for name, value in pairs}
        _translate(script, values, trace.margins)
        results = _results(script, values, tensors)
        roots = [each.root for each in results if type(each) is Symbol]
        wanted = [root for root in dict.fromkeys(roots) if root not in tensors]
    finally:
        index_checks.reset(token)
    positions = {root: at for at, root in enumerate([*tensors, *wanted])}
    trace.checks = tuple([(len(positions) + at, each[1]) for at, each in enumerate(checks)])
    places = [
        Place(positions[e.root], e.offset, e.shape, e.strides) if type(e) is Symbol else e
        for e in results
    ]
    return wanted + [flag for flag, _ in checks], places


def _define(trace: Trace, *tensors: Tensor) -> tuple[Tensor, ...]:
    if trace.recipe is not None:
        steps, trace.checks, results = trace.recipe
        nodes, outputs = follow(steps, tensors)
        results = [each if type(each) is Place else known_from(each) for each in results]
    else:
        with np.errstate(all="ignore"):
            (outputs, results), nodes = collect_nodes(_traced, trace, tensors)
            nodes, outputs = merge_layers(nodes, outputs, trace.on_device)
        outputs = [each.root() for each in outputs]
        if trace.margins is not None and all(map(can_stretch, nodes)):
            described = [each if type(each) is Place else describe_known(each) for each in results]
            trace.recipe = recipe_of(nodes, tensors, outputs), trace.checks, tuple(described)
    add_nodes(nodes)
    trace.is_idle, trace.results = not outputs, results
    return tuple(outputs) or (literal("nothing", [0], U8),)


def _results(script: Script, values: dict[Any, Any], given: Sequence[Tensor]) -> list[Any]:
    """An array of no axes would pass for a number, and each output of a model is its own."""
    returned = {node.outputs[0] for node in script.nodes if node.operator.is_output}
    results, taken = [], set(given)
    for name in script.results:
        value = values[name]
        if type(value) is np.ndarray and value.size > LARGEST_PASSED_ON:
            value = value if name in script.by_value else as_symbol(value)
        if type(value) is Symbol and name in returned:
            value = value.dense()
        if type(value) is Symbol and (
            not value.root.ndim or (name in returned and value.root in taken)
        ):
            whole = Symbol.of(value.root).reshape(-1).copy()
            value = Symbol(whole.root, value.offset, value.shape, value.strides)
        if type(value) is Symbol and name in returned:
            taken.add(value.root)
        results.append(value)
    return results


run_trace: Operation[...] = Operation(_define)
run_trace.__name__, run_trace._runs_whole = "a model", True
