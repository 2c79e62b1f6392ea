"""Normalisations and attention, as exporters write them."""

import numpy as np
import onnx.parser
import pytest
from onnx.reference import ReferenceEvaluator

import pycompute as pc
import pycompute.onnx
from support.nn_extremes import normal


def check(text, *, opset=21, **feed):
    """Compares a graph's `y` with the reference, and returns the primitives that make it."""
    inputs = ", ".join(f"float{list(array.shape)} {name}" for name, array in feed.items())
    header = f'<ir_version: 10, opset_import: ["" : {opset}]> graph ({inputs}) => (float[] y)'
    proto = onnx.parser.parse_model(f"{header} {{{text}}}")
    model = pycompute.onnx.load(proto)
    (wanted,) = ReferenceEvaluator(proto).run(None, feed)
    np.testing.assert_allclose(model.run(None, feed)[0], wanted, 1e-4, 1e-5)
    program = pc.pipeline(lambda *arrays: model(*arrays)).configure(*feed.values())._program
    return [each.primitive for each in program.passes]


@pytest.mark.parametrize(
    "layer",
    [
        "InstanceNormalization (t, scale, bias)",
        "GroupNormalization <num_groups = 2> (t, scale, bias)",
        "BatchNormalization (t, scale, bias, bias, variance)",
        "LpNormalization <axis = 1> (t)",
        "LRN <size = 3> (t)",
        "Softmax <axis = 1> (t)",
        "LogSoftmax <axis = 2> (t)",
        "LayerNormalization <axis = 1> (t, t)",
    ],
)
def test_channels_last_data_is_not_copied(layer):
    text = f"""t = Transpose <perm = [0, 3, 1, 2]> (x) variance = Abs (scale)
        n = {layer} y = Transpose <perm = [0, 2, 3, 1]> (n)"""
    found = check(text, x=normal(6, 5, 7, 6), scale=normal(6), bias=normal(2, 6)[0])
    assert "permute" not in found


def test_old_softmaxes_take_all_the_later_axes():
    x = normal(2, 3, 4)
    header = '<ir_version: 10, opset_import: ["" : 11]> graph (float[2, 3, 4] x) => (float[] y)'
    rows = x.reshape(2, 12)
    shares = np.exp(rows) / np.exp(rows).sum(1, keepdims=True)
    wanted = {
        "Softmax": shares,
        "LogSoftmax": np.log(shares),
        "Hardmax": np.eye(12)[rows.argmax(1)],
    }
    for name, values in wanted.items():
        model = pycompute.onnx.load(onnx.parser.parse_model(f"{header} {{y = {name} (x)}}"))
        np.testing.assert_allclose(model(x), values.reshape(x.shape), 1e-5)


@pytest.mark.parametrize("batch", [1, 2])
def test_repeated_key_heads_are_not_copied(batch):
    def repeated(name):
        return f"""{name}1 = Transpose <perm = [0, 2, 1, 3]> ({name})
            {name}2 = Unsqueeze ({name}1, two) {name}3 = Expand ({name}2, groups)
            {name}4 = Reshape ({name}3, heads)"""

    text = f"""two = Constant <value_ints = [2]> () root = Constant <value_float = 0.6> ()
        groups = Constant <value_ints = [{batch}, 2, 3, 9, 8]> ()
        heads = Constant <value_ints = [{batch}, 6, 9, 8]> ()
        flat = Constant <value_ints = [{batch}, 9, 48]> ()
        {repeated("k")} {repeated("v")}
        q1 = Transpose <perm = [0, 2, 1, 3]> (q) q2 = Mul (q1, root)
        k5 = Transpose <perm = [0, 1, 3, 2]> (k4) k6 = Mul (k5, root)
        s1 = MatMul (q2, k6) s2 = Add (s1, position) s3 = Add (mask, s2) p = Softmax (s3)
        o1 = MatMul (p, v4) o2 = Transpose <perm = [0, 2, 1, 3]> (o1) o3 = Reshape (o2, flat)
        y = Neg (o3)"""
    q, (k, v) = normal(batch, 9, 6, 8), normal(2, batch, 9, 2, 8)
    found = check(text, q=q, k=k, v=v, position=normal(6, 9, 9), mask=normal(batch, 1, 1, 9))
    assert found == ["attention", "expression"]


def test_the_attention_operator_writes_its_heads_side_by_side():
    text = """o = Attention <q_num_heads = 4, kv_num_heads = 2, is_causal = 1> (q, k, v)
        y = Neg (o)"""
    k, v = normal(2, 2, 20, 16)
    assert check(text, opset=23, q=normal(2, 20, 32), k=k, v=v) == ["attention", "expression"]


def test_a_norm_over_channels_first_axes_is_found_in_channels_last_data():
    text = """t = Transpose <perm = [0, 3, 1, 2]> (x) small = Constant <value_float = 1e-6> ()
        u = ReduceMean <axes = [1]> (t) d = Sub (t, u) dd = Mul (d, d)
        s = ReduceMean <axes = [1]> (dd) e = Add (s, small) r = Sqrt (e) again = Sub (t, u)
        n = Div (again, r) w = Mul (scale, n) b = Add (w, scale)
        y = Transpose <perm = [0, 2, 3, 1]> (b)"""
    assert check(text, opset=13, x=normal(2, 3, 4, 8), scale=normal(8, 1, 1))[0] == "layer_norm"
