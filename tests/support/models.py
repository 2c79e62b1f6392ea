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


def _weights(**shapes):
    rng = np.random.default_rng(len(shapes))
    return {
        name: (rng.standard_normal(each) / 4).astype(np.float32) for name, each in shapes.items()
    }


def tokens(shape):
    return {"ids": np.random.default_rng(shape).integers(0, 50, shape)}


def small_encoder(layers=2):
    """Attention and GELU in pieces, with shapes that are worked out from the input's."""
    nodes, weights = [node("x0 = Gather table ids")], _weights(table=(50, 16))
    for at in range(layers):
        lines = """
            size = Shape x; lead = Slice size zero two; split = Concat lead heads
            p = MatMul x w1; r = Reshape p split; q = Transpose r; k = Transpose r
            s = MatMul q k; a = Softmax s; o = MatMul a q; t = Transpose o; m = Reshape t size
            h = Add x m; u = MatMul h w2; b = Add u bias; d = Div b root; e = Erf d; f = Add e one
            g = Mul b f; c = Mul g half; v = MatMul c w3; next = Add h v
        """
        shared = {"x": f"x{at}", "next": f"x{at + 1}" if at + 1 < layers else "y"}
        attributes = {"split": {"axis": 0}, "k": {"perm": [0, 2, 3, 1]}}
        attributes |= {name: {"perm": [0, 2, 1, 3]} for name in "qt"}
        for line in filter(str.strip, lines.replace(";", "\n").splitlines()):
            words = [shared.get(e, f"{e}.{at}") if e.islower() else e for e in line.split()]
            nodes.append(node(" ".join(words), **attributes.get(line.split()[0], {})))
        own = _weights(w1=(16, 16), w2=(16, 40), w3=(40, 16), bias=40)
        own = {name: np.roll(each, at) for name, each in own.items()}
        own |= {"zero": [0], "two": [2], "heads": [2, 8]}
        own |= dict(zip(["root", "one", "half"], np.float32([2**0.5, 1, 0.5]), strict=True))
        weights |= {f"{name}.{at}": each for name, each in own.items()}
    return model(nodes, tokens((1, 1)), dynamic=True, **weights)


def small_classifier():
    feed = {"x": np.random.default_rng(0).random((1, 3, 80, 80), np.float32)}
    nodes = [
        node("a = Conv x w1", strides=[4, 4]),
        node("b = Relu a"),
        node("c = Conv b w2", pads=[1] * 4),
        node("d = Add c b"),
        node("e = Concat d b", axis=1),
        node("f = ReduceMean e axes", keepdims=0),
        node("y = Gemm f w3", transB=1),
    ]
    weights = _weights(w1=(6, 3, 4, 4), w2=(6, 6, 3, 3), w3=(5, 12))
    return model(nodes, feed, axes=[2, 3], **weights), feed
