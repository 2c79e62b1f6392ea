"""onnxruntime as a peer."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import pycompute as pc


def model_peer(model: bytes, inputs: Mapping[str, np.ndarray]) -> Callable[[], np.ndarray]:
    """Runs on as many threads as we do, into a preallocated first output."""

    @functools.cache
    def prepared(threads: int) -> tuple[Callable[[], None], np.ndarray]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        out, binding = session.run(None, dict(inputs))[0], session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        name = session.get_outputs()[0].name
        binding.bind_output(name, "cpu", 0, out.dtype, out.shape, out.ctypes.data)
        return functools.partial(session.run_with_iobinding, binding), out

    def run() -> np.ndarray:
        call, out = prepared(pc.get_num_threads())
        call()
        return out

    return run


def node_peer(
    operator: str,
    inputs: list[np.ndarray],
    constants: list[np.ndarray] | None = None,
    outputs: int = 1,
    **attributes: Any,
) -> Callable[[], np.ndarray]:
    """One operator, whose `constants` follow its inputs and may be prepacked."""
    fed = {f"input{index}": array for index, array in enumerate(inputs)}
    fixed = [
        numpy_helper.from_array(each, f"constant{i}") for i, each in enumerate(constants or [])
    ]
    results = ["out", *(f"unused{index}" for index in range(1, outputs))]
    node = helper.make_node(operator, [*fed, *(each.name for each in fixed)], results, **attributes)
    described = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in fed.items()
    ]
    graph = helper.make_graph(
        [node], operator, described, [helper.make_empty_tensor_value_info("out")], fixed
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return model_peer(model.SerializeToString(), fed)
