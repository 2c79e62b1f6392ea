"""Checking a graph's nodes, and folding those that need only constants."""

from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, NodeProto

from pycompute._graph.tensors import F16, F32, DType
from pycompute.onnx._operators.registry import LARGEST_KNOWN, NEWEST_OPSET, OPERATORS
from pycompute.onnx._reading.errors import malformed, quoted, refuse
from pycompute.onnx._reading.files import ModelFile
from pycompute.onnx._reading.functions import expanded
from pycompute.onnx._reading.nodes import OnnxGraph, OnnxNode, depth_first
from pycompute.onnx._reading.tensors import array_of
from pycompute.onnx._types import UnsupportedTypeError, dtype_of, widened, working

STANDARD_DOMAINS = ("", "ai.onnx")
WITH_SUBGRAPHS = frozenset(name for name, each in OPERATORS.items() if each.has_subgraphs)


class Scope(NamedTuple):
    constants: MutableMapping[str, Any]
    dtypes: MutableMapping[str, DType | None]  # of every value; None where that is unknown
    aliases: MutableMapping[str, str]  # for the outputs of nodes that change nothing


def element_type(kind: onnx.TypeProto) -> onnx.TypeProto.Tensor:
    """Sequences and optional values go by the tensors in them."""
    case = kind.WhichOneof("value")
    if case in ("sequence_type", "optional_type"):
        return element_type(getattr(kind, case).elem_type)
    if case not in ("tensor_type", None):
        raise UnsupportedTypeError(f"the type {case.removesuffix('_type')}")
    return kind.tensor_type


def _outer_names(node: NodeProto) -> Iterator[str]:
    for attribute in node.attribute:
        if attribute.type == AttributeProto.GRAPH:
            graph = attribute.g
            own = {each.name for each in (*graph.input, *graph.initializer)}
            own.update(name for each in graph.node for name in each.output)
            read = [each.name for each in graph.output]
            read += [name for each in graph.node for name in (*each.input, *_outer_names(each))]
            yield from (name for name in read if name and name not in own)


def _trimmed(names: Any) -> tuple[str, ...]:
    listed = names[:]
    while listed and not listed[-1]:
        listed.pop()
    return tuple(listed)


def _changes_nothing(node: NodeProto, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> bool:
    most_inputs = {"Identity": 1, "Dropout": 2}.get(node.op_type, 0)
    is_plain = len(outputs) == 1 and 0 < len(inputs) <= most_inputs and all(inputs)
    return is_plain and node.domain in STANDARD_DOMAINS


class Unchecked(NamedTuple):
    proto: NodeProto
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    outer_names: tuple[str, ...]


class Importer:
    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._problems: set[str] = set()
        self._checked: dict[Any, Any] = {}  # equal nodes share their attributes
        versions = [e.version for e in file.model.opset_import if e.domain in STANDARD_DOMAINS]
        self._opset = max(versions, default=NEWEST_OPSET)

    def main_graph(self) -> OnnxGraph:
        graph = self._graph(expanded(self._file.model), Scope({}, {}, {}))
        refuse(self._problems)
        return graph

    def _graph(self, proto: GraphProto, scope: Scope) -> OnnxGraph:
        stored = {each.name: each for each in proto.initializer}
        inputs = [each for each in proto.input if each.name not in stored]
        outputs = tuple([each.name for each in proto.output])
        producers = self._producers(proto, [*stored, *(each.name for each in inputs)])
        if proto.sparse_initializer:
            self._problems.add("sparse initializers")
            scope.dtypes.update({each.values.name: None for each in proto.sparse_initializer})
        for each in inputs:
            scope.dtypes[each.name] = self._declared(each)
        for each in proto.output:
            self._declared(each)
        ordered = depth_first(outputs, producers, lambda each: each.inputs + each.outer_names)
        needed = {name for each in ordered for name in each.inputs + each.outer_names}
        for name in stored.keys() & needed.union(outputs):
            try:
                self._define(scope, name, array_of(stored[name], self._file))
            except UnsupportedTypeError as error:
                self._problems.add(str(error))
                scope.dtypes[name] = None
        nodes = [node for each in ordered if (node := self._node(each, scope))]
        for name in outputs:
            if name not in scope.dtypes:
                raise malformed(f"nothing gives the output {quoted(name)}")
        outputs = tuple([scope.aliases.get(name, name) for name in outputs])
        dtypes = tuple([scope.dtypes[name] for name in outputs])
        own = {*producers, *(each.name for each in inputs), *scope.constants}
        outer = sorted({name for node in nodes for name in node.needs}.union(outputs) - own)
        names = tuple([each.name for each in inputs])
        return OnnxGraph(names, outputs, nodes, scope.constants, dtypes, tuple(outer))

    @staticmethod
    def _producers(proto: GraphProto, given: list[str]) -> dict[str, Unchecked]:
        producers: dict[str, Unchecked] = {}
        names = list(given)
        for node in proto.node:
            each = Unchecked(
                node,
                _trimmed(node.input),
                _trimmed(node.output),
                (*_outer_names(node),) if node.op_type in WITH_SUBGRAPHS else (),
            )
            for name in filter(None, each.outputs):
                producers[name] = each
                names.append(name)
        seen: set[str] = set()
        for name in names:
            if name in seen or not isinstance(name, str):
                raise malformed(f"the name {quoted(name)} is given twice, or is not text")
            seen.add(name)
        return producers

    def _declared(self, value: onnx.ValueInfoProto) -> DType | None:
        try:
            code = element_type(value.type).elem_type
            return working(dtype_of(code)) if code else None
        except UnsupportedTypeError as error:
            self._problems.add(str(error))
            return None

    @staticmethod
    def _define(scope: Scope, name: str, array: Any) -> None:
        scope.constants[name], scope.dtypes[name] = array, working(array.dtype)

    def _node(self, unchecked: Unchecked, scope: Scope) -> OnnxNode | None:
        """None if it is folded, or not supported."""
        proto, inputs, outputs, _ = unchecked
        for name in inputs:
            if name and name not in scope.dtypes:
                raise malformed(f"nothing gives {quoted(name)}, which {quoted(proto.name)} reads")
        scope.dtypes.update(dict.fromkeys(outputs))
        inputs = tuple([scope.aliases.get(name, name) for name in inputs])
        if _changes_nothing(proto, inputs, outputs):
            scope.aliases[outputs[0]] = inputs[0]
            return None
        operator = OPERATORS.get(proto.op_type) if proto.domain in STANDARD_DOMAINS else None
        if operator is None:
            name = ".".join(map(str, filter(None, (proto.domain, proto.op_type))))
            self._problems.add(f"the operator {quoted(name)}")
            return None
        node = OnnxNode(operator, proto.name or outputs[0], inputs, outputs, {})
        dtypes = [scope.dtypes[name] if name else None for name in inputs]
        key = None
        if not operator.has_subgraphs:
            attributes = [each.SerializeToString() for each in proto.attribute]
            key = operator, len(outputs), *dtypes, *map(bool, inputs), *attributes
        if key in self._checked:
            node.attributes, node.dtypes = self._checked[key]
        else:
            self._check(node, proto, dtypes, scope)
            if key is not None and sum(map(len, attributes)) <= LARGEST_KNOWN:
                self._checked[key] = node.attributes, node.dtypes
        node.needs = [name for name in inputs + node.outer_names if name]
        scope.dtypes.update(zip(outputs, node.dtypes, strict=False))
        return None if self._problems or self._fold(node, scope) else node

    def _check(self, node: OnnxNode, proto: NodeProto, dtypes: list[Any], scope: Scope) -> None:
        """Gives it its attributes and dtypes, or notes its problems."""
        operator, count = node.operator, len(node.outputs)
        try:
            given = {
                each.name: self._attribute(each, scope, operator.has_subgraphs)
                for each in proto.attribute
            }
            if reason := operator.misfit(node.inputs, given):
                raise malformed(f"{node} {reason}")
            node.attributes = operator.completed(given, self._opset, count)
            bodies = [each for each in given.values() if type(each) is OnnxGraph]
            node.outer_names = tuple([name for body in bodies for name in body.outer_names])
            problems = list(operator.problems(dtypes, node.attributes))
            problems += [] if operator.is_known_in(self._opset) else [f"of opset {self._opset}"]
            node.dtypes = () if problems else operator.dtypes(dtypes, node.attributes, count)
            if any(name and dtype is None for name, dtype in zip(node.inputs, dtypes, strict=True)):
                node.dtypes = (None,) * count
        except UnsupportedTypeError as error:
            problems = [f"with {error}"]
        self._problems.update(f"{operator.name} {each}" for each in problems)

    def _attribute(self, attribute: AttributeProto, scope: Scope, takes_graphs: bool) -> Any:
        if attribute.type == AttributeProto.TENSOR:
            return np.array(array_of(attribute.t, self._file))
        if attribute.type == AttributeProto.GRAPH and takes_graphs:
            hidden = {each.name for each in attribute.g.input}
            constants = {k: v for k, v in scope.constants.items() if k not in hidden}
            aliases = {k: v for k, v in scope.aliases.items() if k not in hidden}
            return self._graph(attribute.g, Scope(constants, ChainMap({}, scope.dtypes), aliases))
        try:
            value = onnx.helper.get_attribute_value(attribute)
        except ValueError:
            raise malformed(f"the attribute {quoted(attribute.name)} has no value") from None
        items = value if type(value) is list else [value]
        items = [e.decode(errors="replace") if type(e) is bytes else e for e in items]
        return tuple(items) if type(value) is list else items[0]

    def _fold(self, node: OnnxNode, scope: Scope) -> bool:
        """Only views are taken of large constants. The core does other work on them, and once."""
        operator = node.operator
        if not operator.on_host or not all(map(scope.constants.__contains__, node.needs)):
            return False
        if operator.name == "Constant":
            self._define(scope, node.outputs[0], node.translate([])[0])
            return True
        arrays: list[Any] = [scope.constants.get(name) for name in node.inputs]
        largest = max([each.size for each in arrays if each is not None], default=0)
        if operator.name == "Cast" and arrays[0].dtype == F16 and node.dtypes == (F32,):
            results = arrays  # it is widened when it is stored
        elif largest > LARGEST_KNOWN and not operator.is_view:
            return False
        else:
            results = list(node.translate(arrays if operator.is_view else [*map(widened, arrays)]))
        if max([each.size for each in results]) > max(largest, LARGEST_KNOWN):
            return False
        for name, array in zip(node.outputs, results, strict=False):
            if name:
                self._define(scope, name, array)
        return True
