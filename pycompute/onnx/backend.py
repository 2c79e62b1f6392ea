"""ONNX's `Backend` interface, through which its own test suite runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend as _Backend
from onnx.backend.base import BackendRep, namedtupledict

from pycompute.onnx._model import Model, load
from pycompute.onnx._operators.registry import NEWEST_OPSET
from pycompute.onnx._reading.errors import UnsupportedModelError


class PreparedModel(BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """`inputs` is an array, a list of them or a dict. The results go by position or name."""
        if not isinstance(inputs, Mapping):
            listed = inputs if isinstance(inputs, list | tuple) else [inputs]
            inputs = dict(zip([each.name for each in self.model.inputs], listed, strict=True))
        kind = namedtupledict("Outputs", [each.name for each in self.model.outputs])
        return kind(*self.model.run(None, inputs))


class Backend(_Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **_: Any) -> bool:
        try:
            load(model)
        except UnsupportedModelError:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **_: Any) -> PreparedModel:
        if not cls.supports_device(device):
            raise ValueError(f"device must be CPU; got {device!r}. A model takes device arrays")
        return PreparedModel(load(model))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        feed = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(each.dtype), None)
            for name, each in feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", options.get("opset_version", NEWEST_OPSET))
        graph = helper.make_graph([node], "node", declared, outputs)
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device).run(feed)


supports_device, is_compatible = Backend.supports_device, Backend.is_compatible
prepare, run_model, run_node = Backend.prepare, Backend.run_model, Backend.run_node
