"""Small ONNX models, written as lists of nodes."""

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from pycompute.onnx import load


def node(text, **attributes):
    """As in `node("y = Add a b")`. An input of "_" is left out."""
    outputs, call = text.split("=")
    operator, *inputs = call.split()
    inputs = ["" if name == "_" else name for name in inputs]
    return helper.make_node(operator, inputs, outputs.split(), **attributes)


def graph(nodes, feed, outputs="y", dynamic=False, **weights):
    inputs = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(array.dtype),
            [None] * array.ndim if dynamic else array.shape,
        )
        for name, array in feed.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs.split()]
    stored = [numpy_helper.from_array(np.asarray(each), name) for name, each in weights.items()]
    return helper.make_graph(nodes, "test", inputs, results, stored)


def model(nodes, feed, outputs="y", opset=21, **options):
    """The feed gives the inputs' types and shapes. Other keywords are weights."""
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph(nodes, feed, outputs, **options), opset_imports=opsets)


def assert_as_reference(proto, feed, tolerance=1e-5, loaded=None):
    """Within a share of each output's largest value."""
    with np.errstate(all="ignore"):
        references = ReferenceEvaluator(proto).run(None, feed)
    for got, expected in zip((loaded or load(proto)).run(None, feed), references, strict=True):
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        is_float = got.dtype.kind == "f"
        largest = abs(expected[np.isfinite(expected)]).max(initial=0) if is_float else 0
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * largest)


def primitives(proto, feed):
    """Those of the passes that run, in order."""
    return [each.primitive for each in load(proto).configure(**feed)._program.passes]
