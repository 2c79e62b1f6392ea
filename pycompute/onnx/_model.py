"""Loading a model, and checking what it is fed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from pycompute._graph.pipeline import Pipeline
from pycompute._graph.tensors import DType, keeps_values
from pycompute._pycompute import Constant, as_host_array, device_array_near
from pycompute.onnx._operators.registry import OPERATORS
from pycompute.onnx._reading.errors import malformed, quoted
from pycompute.onnx._reading.files import ModelFile
from pycompute.onnx._reading.importer import Importer, element_type
from pycompute.onnx._reading.nodes import OnnxGraph, OnnxNode
from pycompute.onnx._running.network import Builder, Network
from pycompute.onnx._running.weights import Weights
from pycompute.onnx._types import dtype_of
from pycompute.onnx._values import Device, Held, Value, fetched, held


class ValueInfo(NamedTuple):
    """An input or an output of a model.

    In `shape`, a length that may change is its name in the file, or None. A `shape` or `dtype` that
    the file leaves open is None. A sequence is a list of such arrays, and an optional value may be
    None.
    """

    name: str
    dtype: DType | None
    shape: tuple[int | str | None, ...] | None
    is_sequence: bool = False
    is_optional: bool = False


def _length(axis: Any) -> int | str | None:
    is_fixed = axis.HasField("dim_value") and axis.dim_value >= 0
    return axis.dim_value if is_fixed else axis.dim_param or None


def _info(value: onnx.ValueInfoProto) -> ValueInfo:
    tensor, is_optional = element_type(value.type), value.type.HasField("optional_type")
    inner = value.type.optional_type.elem_type if is_optional else value.type
    dtype = dtype_of(tensor.elem_type) if tensor.elem_type else None
    shape = tuple(map(_length, tensor.shape.dim)) if tensor.HasField("shape") else None
    return ValueInfo(value.name, dtype, shape, inner.HasField("sequence_type"), is_optional)


def _add_outputs(graph: OnnxGraph, infos: Sequence[ValueInfo]) -> None:
    """Each tensor that is returned goes through a node that makes it an array of its own."""
    names, attributes = list(graph.outputs), {e.dtype: {"dtype": e.dtype} for e in infos}
    for at, info in enumerate(infos):
        if not info.is_sequence and not info.is_optional:
            names[at] = f"output {at}\ud800"  # no name in a file has half a surrogate
            node = OnnxNode(
                OPERATORS["Output"], info.name, (graph.outputs[at],), (names[at],), {}, (None,)
            )
            node.attributes, node.needs = attributes[info.dtype], node.inputs
            graph.nodes.append(node)
    graph.outputs = tuple(names)


def _checked_array(info: ValueInfo, value: Any) -> Any:
    name = f"the input {quoted(info.name)}"
    if type(value) is Constant or not hasattr(value, "shape") or isinstance(value, np.generic):
        value = _converted(info, value, name)
    elif type(value) is not np.ndarray and device_array_near(value) is None:
        value = value if value.__class__ is np.ndarray else as_host_array(value)  # it may be traced
    if info.dtype is not None and value.dtype.newbyteorder("=") != info.dtype:
        raise TypeError(f"{name} must have dtype {info.dtype}; got {value.dtype}")
    if info.shape is not None and (
        len(info.shape) != value.ndim
        or any(type(a) is int and a != b for a, b in zip(info.shape, value.shape, strict=True))
    ):
        raise ValueError(f"{name} must have shape {info.shape}; got {value.shape}")
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder("="))


def _converted(info: ValueInfo, value: Any, name: str) -> Any:
    """Lists and numbers have no dtype of their own."""
    array = as_host_array(value)
    if hasattr(value, "dtype") or info.dtype is None:
        return array
    if array.dtype.kind + info.dtype.kind != "ff" and not keeps_values(array, info.dtype):
        raise TypeError(f"{name} must be an array of {info.dtype}; got {type(value).__name__}")
    return array.astype(info.dtype)


def _checked(info: ValueInfo, value: Any) -> Any:
    if value is None and info.is_optional:
        return None
    if not info.is_sequence:
        return _checked_array(info, value)
    if not isinstance(value, list | tuple):
        raise TypeError(f"the input {quoted(info.name)} must be a list of arrays")
    return [fetched(held(_checked_array(info._replace(shape=None), each))) for each in value]


def _returned(info: ValueInfo, value: Value, device: Device | None) -> Any:
    if value is None:
        return None
    if type(value) is list:
        return [_returned(info, each, device) for each in value]
    if type(value) is Held and not info.is_optional:
        return value.array if value.array.shape == value.shape else value.array.reshape(value.shape)
    array = np.array(fetched(value), info.dtype, order="C")
    return array if device is None else device.upload(array)


class Model:
    """An ONNX model, from `load`. Call it like an operation, or `run` it as onnxruntime's sessions.

    `inputs` and `outputs` list a `ValueInfo` for each. Threads may share a model.
    """

    def __init__(self, source: str | os.PathLike[str] | bytes | onnx.ModelProto) -> None:
        file = ModelFile(source)
        with np.errstate(all="ignore"):
            graph = Importer(file).main_graph()
        self.inputs = [_info(each) for each in file.model.graph.input if each.name in graph.inputs]
        self.outputs = [_info(each) for each in file.model.graph.output]
        if not self.outputs:
            raise malformed("it has no outputs")
        _add_outputs(graph, self.outputs)
        is_static = all(e.shape is not None and {*map(type, e.shape)} <= {int} for e in self.inputs)
        self._network = Network(graph, Builder(Weights(file.forget_pages), not is_static))
        self._weights_on_devices: dict[Any, dict[int, Constant]] = {}

    def run(self, output_names: Iterable[str] | None, feed: Mapping[str, Any]) -> list[Any]:
        """The outputs of these names, or all for None. `feed` has the inputs by name."""
        positions = {each.name: at for at, each in enumerate(self.outputs)}
        if isinstance(output_names, str) or not isinstance(feed, Mapping):
            raise TypeError("run takes a list of output names or None, and a dict of inputs")
        wanted = [] if output_names is None else list(output_names)
        for name in wanted:
            if name not in positions:
                raise ValueError(f"the model has no output {name!r}; it has {list(positions)}")
        results = self._results(feed)
        return [results[positions[name]] for name in wanted] if wanted else results

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Returns one output as an array, and several as a tuple. It takes `out`."""
        names = [each.name for each in self.inputs]
        if "out" in named and "out" not in names:
            return self._as_pipeline()(*inputs, **named)
        if len(inputs) > len(names) or not named.keys().isdisjoint(names[: len(inputs)]):
            raise TypeError(f"the model takes the inputs {names}, each once; got more")
        results = self._results(dict(zip(names, inputs, strict=False)) | named)
        return results[0] if len(results) == 1 else tuple(results)

    def configure(self, /, *inputs: Any, **named: Any) -> Any:
        """A `Kernel` for these arrays, unless a shape in the model depends on values."""
        return self._as_pipeline().configure(*inputs, **named)

    def validate(self, /, *inputs: Any, **named: Any) -> Any:
        """The `TensorInfo` of each result, unless a shape in the model depends on values."""
        return self._as_pipeline().validate(*inputs, **named)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join([e.name for e in each]) for each in (self.inputs, self.outputs)
        )
        return f"<model from {inputs} to {outputs}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_weights_on_devices": {}}

    def _as_pipeline(self) -> Pipeline:
        def model(*inputs: Any, **named: Any) -> Any:
            return self(*inputs, **named)

        return Pipeline(model)

    def _results(self, feed: Mapping[str, Any]) -> list[Any]:
        names = [each.name for each in self.inputs]
        missing = [e.name for e in self.inputs if e.name not in feed and not e.is_optional]
        if missing or not feed.keys() <= set(names):
            raise ValueError(f"the model's inputs are {names}; got {list(feed)}")
        arrays = [_checked(each, feed.get(each.name)) for each in self.inputs]
        device = self._device_of(arrays)
        values = self._network.run({}, device, *map(held, arrays))
        return [_returned(*pair, device) for pair in zip(self.outputs, values, strict=True)]

    def _device_of(self, arrays: list[Any]) -> Device | None:
        places = [device_array_near(e) for e in arrays if e is not None and type(e) is not list]
        near = next((each for each in places if each is not None), None)
        if near is None:
            return None
        if any(each is None for each in places):
            raise TypeError(
                "some inputs are on a device and some on the host; nothing is transferred"
                " implicitly, so move them with pyopencl.array.to_device or .get()"
            )
        return Device(near, self._weights_on_devices.setdefault(near.context, {}))


def load(path_or_model: str | os.PathLike[str] | bytes | onnx.ModelProto) -> Model:
    """A `Model`, from the path of a file, an `onnx.ModelProto` or its bytes.

    Everything unsupported is listed here, in one `UnsupportedModelError`. A malformed model is
    a `ValueError`. The file is not needed afterwards.
    """
    return Model(path_or_model)
