import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import pycompute as pc
from pycompute.onnx import ValueInfo, backend, load
from pycompute.onnx._running import tracing
from support.models import (
    assert_as_reference,
    graph,
    model,
    node,
    primitives,
    small_classifier,
    small_encoder,
    tokens,
)
from support.process import run_python

RNG = np.random.default_rng(0)
A, B = RNG.standard_normal((2, 3, 4)).astype(np.float32)
FEED = {"a": A, "b": B}


@pytest.fixture
def pair():
    return load(model([node("s = Add a b"), node("d = Sub a b")], FEED, "s d"))


def test_the_ways_to_call_agree(pair):
    results = [
        pair(A, B),
        pair(A, b=B),
        pair.run(None, FEED),
        pair.run(["d", "s"], FEED)[::-1],
        pair(A.tolist(), B.astype(">f4")),
        pair(np.asfortranarray(A), np.repeat(B, 2, 1)[:, ::2]),
        pair(pc.constant(A), memoryview(B)),
        pair(A, B, out=(np.empty_like(A), np.empty_like(A))),
        pickle.loads(pickle.dumps(pair))(A, B),
    ]
    for result in results:
        np.testing.assert_array_equal(result, [A + B, A - B])
    assert (type(results[0]), type(results[2])) == (tuple, list)
    assert pair.inputs == [ValueInfo(name, np.dtype("f4"), (3, 4)) for name in "ab"]
    assert pair.validate(pc.TensorInfo((3, 4), "f4"), B) == (pc.TensorInfo((3, 4), "f4"),) * 2


@pytest.mark.parametrize(
    ("feed", "error", "message"),
    [
        ({"a": A}, ValueError, r"inputs are \['a', 'b'\]"),
        (FEED | {"c": A}, ValueError, "'c'"),
        (FEED | {"b": np.float64(B)}, TypeError, "'b' must have dtype float32"),
        (FEED | {"b": B.T}, ValueError, r"'b' must have shape \(3, 4\)"),
        (FEED | {"b": B[0]}, ValueError, "'b' must have shape"),
        (FEED | {"b": None}, TypeError, "'b'"),
        (FEED | {"b": "text"}, TypeError, "'b'"),
        (FEED | {"b": np.ma.masked_less(B, 0)}, (TypeError, ValueError), "masked"),
    ],
)
def test_a_wrong_feed_is_named(pair, feed, error, message):
    with pytest.raises(error, match=message):
        pair.run(None, feed)


@pytest.mark.parametrize("collect", [iter, np.array, dict.fromkeys])
def test_output_names_may_come_in_any_iterable(pair, collect):
    names = [each.name for each in pair.outputs]
    np.testing.assert_equal(pair.run(collect(names[::-1]), FEED), pair.run(None, FEED)[::-1])


def test_wrong_names_and_counts_are_refused(pair):
    with pytest.raises(ValueError, match="no output 'p'"):
        pair.run(["p"], FEED)
    with pytest.raises(TypeError, match="each once"):
        pair(A, B, a=A)


def test_shapes_that_do_not_fit_name_the_node():
    loaded = load(model([node("y = Add a b", name="sum")], FEED, dynamic=True))
    with pytest.raises(ValueError, match=r"Add node 'sum'.*\(3, 4\), \(4, 3\)"):
        loaded(A, B.T)


def test_each_output_is_an_array_of_its_own():
    nodes = [
        node("same = Identity a"),
        node("n = Neg a"),
        node("flat = Flatten n"),
        node("t = Shape a"),
    ]
    loaded = load(model(nodes, {"a": A}, "same n flat w t", w=B))
    results = loaded(A)
    expected = [each.copy() for each in results]
    for at, each in enumerate(results):
        assert not any(np.shares_memory(each, other) for other in (A, *results[:at]))
        each[...] = 0
    for got, before in zip(loaded(A), expected, strict=True):
        np.testing.assert_array_equal(got, before)


def test_any_batch_and_length_and_an_empty_batch():
    proto = small_encoder()
    loaded = load(proto)
    for shape in (1, 1), (1, 7), (3, 20), (1, 7):
        assert_as_reference(proto, tokens(shape), loaded=loaded)
    assert loaded(**tokens((0, 5))).shape == (0, 5, 16)


def test_equal_layers_are_translated_once_for_new_shapes(monkeypatch):
    def count(layers):
        loaded, scripts, translate = load(small_encoder(layers)), [], tracing._translate
        monkeypatch.setattr(tracing, "_translate", lambda *e: scripts.append(e) or translate(*e))
        for _ in range(3):
            loaded(**tokens((2, 9)))
        return len(scripts)

    assert count(3) == count(8) > 0


def test_threads_share_a_model():
    feeds = [tokens((1 + at % 2, 3 + at % 9)) for at in range(40)]
    expected, shared = [load(small_encoder())(**each) for each in feeds[:18]], load(small_encoder())
    with ThreadPoolExecutor(4) as threads:
        for at, got in enumerate(threads.map(lambda feed: shared(**feed), feeds)):
            np.testing.assert_array_equal(got, expected[at % 18])


@pytest.mark.parametrize("index", [50, -51, 2**40])
def test_a_token_out_of_range_is_an_error(index):
    feed = tokens((1, 5))
    feed["ids"][0, 2] = index
    with pytest.raises(IndexError, match="size 50"):
        load(small_encoder())(**feed)


def test_an_image_is_turned_only_once():
    proto, feed = small_classifier()
    assert_as_reference(proto, feed)
    assert primitives(proto, feed).count("permute") == 1


def test_a_model_is_a_step_of_a_pipeline():
    proto, _ = small_classifier()
    loaded, photo = load(proto), RNG.integers(0, 256, (200, 300, 3), np.uint8)

    def classify(image):
        square = pc.resize(image, (80, 80)).astype(np.float32) / 255
        return pc.softmax(loaded(square.transpose(2, 0, 1)[None]))[0]

    kernel = pc.pipeline(classify).configure(photo)
    kernel.run()
    np.testing.assert_array_equal(pc.pipeline(classify)(photo), classify(photo))
    np.testing.assert_array_equal(kernel.out, classify(photo))
    assert "permute" not in str(kernel)


@pytest.mark.parametrize("view", [np.transpose, lambda x: x[::-1, 1:], lambda x: x.reshape(-1, 70)])
def test_a_model_takes_a_view_of_a_step(view):
    x = RNG.standard_normal((140, 141)).astype(np.float32)
    nodes = [node("f = Reshape a s"), node("t = Transpose a"), node("y = Neg f"), node("z = Neg t")]
    loaded = load(model(nodes, {"a": x}, "y z", dynamic=True, s=[-1]))
    flat, turned = pc.pipeline(lambda x: loaded(view(x * 2)))(x)
    np.testing.assert_array_equal(flat, -view(x * 2).ravel())
    np.testing.assert_array_equal(turned, -view(x * 2).T)


def test_a_shape_may_depend_on_values():
    nodes = [
        node("most = ReduceMax n", keepdims=0),
        node("r = Range zero most one"),
        node("y = Mul r r"),
    ]
    loaded = load(model(nodes, {"n": np.arange(300)}, zero=0, one=1))
    for call in loaded, pc.pipeline(lambda n: loaded(n)):
        for most in 3, 5, 0:
            assert call(np.arange(300).clip(0, most)).tolist() == [e * e for e in range(most)]
    with pytest.raises(TypeError, match="values"):
        loaded.configure(np.arange(300))


def test_a_branch_reads_what_is_around_it():
    ways = {
        "then_branch": graph([node("p = MatMul n w")], {}, "p"),
        "else_branch": graph([node("q = Identity n")], {}, "q"),
    }
    nodes = [node("n = Neg a"), node("z = If c", **ways), node("y = Abs z")]
    proto = model(nodes, {"a": A, "c": np.array(True)}, w=B.T)
    loaded = load(proto)
    for condition in True, False, True:
        assert_as_reference(proto, {"a": A, "c": np.array(condition)}, loaded=loaded)


def test_a_loop_that_never_ends_is_stopped():
    body = graph([], {"turn": np.array(0), "go": np.array(True), "v": A}, "go v")
    with pytest.raises(ValueError, match="100000 turns"):
        load(model([node("y = Loop _ go a", body=body)], {"a": A}, go=True))(A)


def test_float16_is_worked_on_in_float32():
    x, w = RNG.standard_normal((2, 70, 70)).astype(np.float16)
    nodes = [node("t = Transpose w"), node("p = MatMul x t"), node("y = Relu p")]
    proto = model(nodes, {"x": x}, w=w)
    proto.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    got = load(proto)(x)
    assert got.dtype == np.float16
    np.testing.assert_allclose(got, np.maximum(np.float32(x) @ np.float32(w).T, 0), 1e-3, 1e-4)
    nodes = [node("wide = Cast w", to=TensorProto.FLOAT), node("y = MatMul x wide")]
    assert_as_reference(model(nodes, {"x": np.float32(x)}, w=w), {"x": np.float32(x)})


def test_the_backend_runs_a_node():
    np.testing.assert_array_equal(backend.run_node(node("y = Mul a b"), [A, B])["y"], A * B)
    assert not backend.is_compatible(model([node("y = StringSplit a")], FEED))
    assert backend.supports_device("CPU")


def test_the_command_times_a_model_or_says_what_it_lacks(tmp_path):
    def command(proto, **options):
        onnx.save(proto, tmp_path / "m.onnx")
        code = f"""
            import runpy, sys
            sys.argv[1:] = [{str(tmp_path / "m.onnx")!r}]
            runpy.run_module("pycompute.onnx", run_name="__main__")
        """
        return run_python(code, **options)

    printed = command(small_encoder())
    assert "is supported" in printed
    assert "MatMul" in printed.partition("By node")[2]
    assert "StringSplit" in command(model([node("y = StringSplit a")], FEED), check=False)


def test_work_on_one_weight_with_different_tables_stays_apart():
    nodes = [
        node("p = Gather w i"),
        node("q = Gather w j"),
        node("d = Sub p q"),
        node("y = Add a d"),
    ]
    assert_as_reference(model(nodes, {"a": A}, w=B, i=[2, 0, 1], j=[1, 0, 0]), {"a": A})
