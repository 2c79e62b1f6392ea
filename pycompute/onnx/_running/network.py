"""A graph as the parts that run in turn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pycompute._pycompute import run_unrecorded
from pycompute.onnx._reading.nodes import OnnxGraph, OnnxNode
from pycompute.onnx._running.order import Order, values_needed
from pycompute.onnx._running.segments import Segment, Traces, describe
from pycompute.onnx._running.stretching import ON_SYMBOLS
from pycompute.onnx._running.tracing import Script
from pycompute.onnx._running.weights import Weights
from pycompute.onnx._types import widened
from pycompute.onnx._values import Device, Value, fetched, held

LONGEST_KNOWN_LIST = 16  # of integers; other constants are weights, unless they are one number


class Body:
    """A subgraph, with the values around it."""

    def __init__(self, network: Network, outer: dict[str, Value], device: Device | None) -> None:
        self._network, self._outer, self._device = network, outer, device
        self.output_dtypes = network.output_dtypes

    def __call__(self, *inputs: Value) -> list[Value]:
        return self._network.run(self._outer, self._device, *inputs)


class EagerNode:
    """`fixed` has its constant inputs."""

    def __init__(self, node: OnnxNode, fixed: dict[str, Value], bodies: dict[str, Network]) -> None:
        self._node, self._fixed, self._bodies = node, fixed, bodies

    def run(self, values: dict[str, Value], device: Device | None) -> None:
        node = self._node
        given = [self._fixed[name] if name in self._fixed else values[name] for name in node.inputs]
        if node.operator.has_subgraphs:
            bodies = {name: Body(each, values, device) for name, each in self._bodies.items()}
            results = node.translate(given, **bodies)
        else:
            with np.errstate(all="ignore"):
                results = [*map(held, run_unrecorded(node.translate, [*map(fetched, given)]))]
        values.update(zip(node.outputs, results, strict=False))


class Network:
    def __init__(self, graph: OnnxGraph, builder: Builder) -> None:
        self._inputs, self._outputs, self._outer = graph.inputs, graph.outputs, graph.outer_names
        self._fixed, self.output_dtypes = builder.fixed(graph, graph.outputs), graph.output_dtypes
        order = Order(graph)
        runs = list(order.runs(builder.by_layer))
        readers = {name: node for node in reversed(order.nodes) for name in node.inputs}
        self._parts: list[tuple[Segment | EagerNode, set[str]]] = []
        later = set(graph.outputs)
        for run in reversed(runs):
            part = builder.part(run, graph, order, later, readers)
            needs = {name for node in run for name in node.needs}
            self._parts.append((part, needs - later - graph.constants.keys()))
            later |= needs
        self._parts.reverse()

    def run(self, outer: dict[str, Value], device: Device | None, *inputs: Value) -> list[Value]:
        if len(inputs) != len(self._inputs):
            raise ValueError(f"a subgraph takes {len(self._inputs)} inputs; got {len(inputs)}")
        values = {name: outer[name] for name in self._outer} | self._fixed
        values.update(zip(self._inputs, inputs, strict=True))
        for part, finished in self._parts:
            part.run(values, device)
            for name in finished:
                values.pop(name, None)
        return [values[name] for name in self._outputs]


class Builder:
    """What the graphs of one model share while it is loaded."""

    def __init__(self, weights: Weights, by_layer: bool) -> None:
        self._weights, self.by_layer = weights, by_layer
        self._traces: dict[Any, Traces] = {}

    def fixed(self, graph: OnnxGraph, names: Sequence[str]) -> dict[str, Value]:
        constants = {name: graph.constants[name] for name in names if name in graph.constants}
        return {"": None} | {name: self._value(array, None, 0) for name, array in constants.items()}

    def part(
        self,
        run: list[OnnxNode],
        graph: OnnxGraph,
        order: Order,
        later: set[str],
        readers: dict[str, OnnxNode],
    ) -> Segment | EagerNode:
        if run[0].operator.is_eager:
            (node,) = run
            graphs = {k: v for k, v in node.attributes.items() if type(v) is OnnxGraph}
            node.attributes = node.attributes | dict.fromkeys(graphs)  # they hold views of the file
            bodies = {name: Network(each, self) for name, each in graphs.items()}
            return EagerNode(node, self.fixed(graph, node.inputs), bodies)
        made = [name for node in run for name in node.outputs if name]
        own = set(made)
        fixed: dict[Any, Value] = {"": None}
        inputs = [list(self._inputs(node, graph, order, readers, fixed)) for node in run]
        read = dict.fromkeys(name for each in inputs for name in each)
        names = [name for name in read if name not in own and name not in fixed]
        looked_at = {name for node in run for name in values_needed(node)}.intersection(names)
        by_value = order.by_value.intersection(made)
        script = Script(run, inputs, [*names, *fixed], [n for n in made if n in later], by_value)
        signature = _signature(script, made), *map(describe, fixed.values())
        traces = self._traces.setdefault(signature, Traces(self.by_layer and _may_stretch(run)))
        return Segment(script, names, looked_at, list(fixed.values()), traces)

    def _inputs(
        self,
        node: OnnxNode,
        graph: OnnxGraph,
        order: Order,
        readers: dict[str, OnnxNode],
        fixed: dict[Any, Value],
    ) -> Iterator[Any]:
        """A constant is added to `fixed`, under a name for its value, since a weight has forms."""
        for position, name in enumerate(node.inputs):
            array = graph.constants.get(name)
            if array is None:
                yield name
                continue
            if position in node.operator.by_value or node.outputs[0] in order.by_value:
                value: Value = np.array(widened(array))
            elif node.operator.stores_for_reader and not position:
                reader = readers.get(node.outputs[0], node)
                value = self._value(
                    array, reader, (*reader.inputs, *node.outputs).index(node.outputs[0])
                )
            else:
                value = self._value(array, node, position)
            key = describe(value) if type(value) is np.ndarray else id(value)
            fixed[key] = value
            yield key

    def _value(self, array: Any, reader: OnnxNode | None, position: int) -> Value:
        if array.size <= (1 if array.dtype.kind == "f" else LONGEST_KNOWN_LIST):
            return np.array(widened(array))
        if reader is None:
            return self._weights.stored(array, None, {})
        # Language models share their embeddings with their last product, which is stored first.
        shares = reader.operator.shares_panels
        if shares and not position and shares(reader.attributes):
            return self._weights.panels_of(array) or self._weights.stored(array, None, {})
        return self._weights.stored(array, reader.operator.stores.get(position), reader.attributes)


def _may_stretch(run: list[OnnxNode]) -> bool:
    """A quick test, which spares the others the collecting of margins."""
    return not any(node.operator.stores and node.operator.name not in ON_SYMBOLS for node in run)


def _signature(script: Script, made: list[str]) -> tuple[Any, ...]:
    """The same for scripts that differ only in their names."""
    numbers = {name: number for number, name in enumerate([*script.arguments, *made])}
    nodes = [
        (
            node.operator,
            id(node.attributes),  # which equal nodes share
            tuple([numbers[name] for name in inputs]),
            tuple([(numbers[name], name in script.by_value) for name in node.outputs]),
        )
        for node, inputs in zip(script.nodes, script.inputs, strict=True)
    ]
    return *nodes, tuple([numbers[name] for name in script.results])
