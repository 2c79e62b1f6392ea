"""A file is data: whatever is wrong with it gets a clear error."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from pycompute.onnx import UnsupportedModelError, load
from support.models import graph, model, node

X = {"x": np.arange(600, dtype=np.float32).reshape(2, 300)}
W = np.random.default_rng(0).standard_normal((300, 7)).astype(np.float32)


def product():
    return model([node("y = MatMul x w")], X, w=W)


def assert_multiplies(loaded):
    np.testing.assert_allclose(loaded(**X), X["x"] @ W, rtol=1e-4, atol=1e-2)


def saved_apart(folder, **place):
    """With the weight in another file, whose description is then changed."""
    folder.mkdir(exist_ok=True)
    path = folder / "m.onnx"
    onnx.save(product(), path, save_as_external_data=True, location="w.bin")
    proto = onnx.load(path, load_external_data=False)
    for entry in proto.graph.initializer[0].external_data:
        entry.value = str(place.get(entry.key, entry.value))
    path.write_bytes(proto.SerializeToString())
    return path


def test_a_path_a_proto_and_bytes_are_the_same_model(tmp_path):
    path = tmp_path / "modèle.onnx"
    onnx.save(product(), path)
    for source in path, str(path), product(), path.read_bytes(), saved_apart(tmp_path / "apart"):
        assert_multiplies(load(source))


def test_the_file_is_not_needed_afterwards(tmp_path):
    branch = graph([node("z = MatMul x w")], {}, "z")
    nodes = [node("y = If c", then_branch=branch, else_branch=branch)]
    onnx.save(model(nodes, X, w=W, c=True), tmp_path / "m.onnx")
    for path in tmp_path / "m.onnx", saved_apart(tmp_path / "apart"):
        loaded = load(path)
        for each in path.parent.glob("*.*"):
            each.write_bytes(b"")
        assert_multiplies(loaded)


def test_a_file_that_is_cut_anywhere_is_refused():
    data = product().SerializeToString()
    for length in [*range(200), *range(len(data) - 200, len(data))]:
        with pytest.raises(ValueError, match=r"cut short|malformed|not a whole"):
            load(data[:length])


def test_a_changed_byte_gives_an_error_or_a_model():
    nodes = [node("a = Transpose x", perm=[1, 0]), node("b = Reshape a s"), node("y = Add b w")]
    feed = {"x": np.ones((2, 3), np.float32)}
    data = model(nodes, feed, s=[3, 2], w=np.float32([1, 2])).SerializeToString()
    rng, outcomes = np.random.default_rng(0), set()
    for at in [*range(len(data))] * 4:
        changed = bytearray(data)
        changed[at] = rng.integers(256)
        try:
            outcomes.add(type(load(changed).run(None, feed)))
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            outcomes.add(type(error))
    assert {list, ValueError, UnsupportedModelError} <= outcomes


def test_what_is_no_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "none.onnx")
    os.mkfifo(tmp_path / "pipe")
    for path in tmp_path, tmp_path / "pipe":
        with pytest.raises(ValueError, match="not a regular file"):
            load(path)
    with pytest.raises(TypeError, match="got int"):
        load(3)


@pytest.mark.parametrize("dims", [(300, 8), (300, 6), (2**40, 2**20), (-300, -7), [1] * 40])
@pytest.mark.parametrize("is_raw", [True, False])
def test_a_weight_of_the_wrong_size_is_named(dims, is_raw):
    proto = product()
    weight = proto.graph.initializer[0]
    if not is_raw:
        weight.CopyFrom(helper.make_tensor("w", TensorProto.FLOAT, W.shape, W.ravel()))
    weight.dims[:] = dims
    for source in proto, proto.SerializeToString():
        with pytest.raises(ValueError, match=r"malformed.*'w'"):
            load(source)


def test_external_data_stays_in_the_models_folder(tmp_path):
    W.tofile(tmp_path / "secret.bin")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/link.bin").symlink_to(tmp_path / "secret.bin")
    locations = {"up": "../secret.bin", "absolute": tmp_path / "secret.bin", "linked": "link.bin"}
    for folder, location in locations.items():
        with pytest.raises(ValueError, match="outside the model's folder"):
            load(saved_apart(tmp_path / folder, location=location))


def test_a_cache_of_links_is_one_folder(tmp_path):
    path = saved_apart(tmp_path / "blobs")
    (tmp_path / "snapshot").mkdir()
    for name in "m.onnx", "w.bin":
        (tmp_path / "snapshot" / name).symlink_to(path.with_name(name))
    assert_multiplies(load(tmp_path / "snapshot/m.onnx"))


@pytest.mark.parametrize("place", [{"offset": 4}, {"offset": -4}, {"length": 4}, {"length": "x"}])
def test_external_data_must_fit(tmp_path, place):
    with pytest.raises(ValueError, match=r"malformed.*'w'"):
        load(saved_apart(tmp_path, **place))


def test_external_data_needs_a_path(tmp_path):
    with pytest.raises(ValueError, match="by its path"):
        load(onnx.load(saved_apart(tmp_path), load_external_data=False))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["a = Add x y", "y = Relu a"], "cycle"),
        (["y = Add x y"], "cycle"),
        (["y = Add x z"], "nothing gives 'z'"),
        (["a = Relu x"], "nothing gives the output 'y'"),
        (["y = Relu x", "y = Abs x"], "twice"),
        (["y = Add x"], "1 inputs"),
        (["y = Add x _ x"], "3 inputs"),
        (["y = Concat x"], "attribute axis"),
    ],
)
def test_a_malformed_graph_is_refused(nodes, message):
    with pytest.raises(ValueError, match=message):
        load(model([*map(node, nodes)], X))


def test_nodes_may_come_in_any_order_and_at_any_depth():
    nodes = [node(f"v{at + 1} = Neg v{at}") for at in range(1500)][::-1]
    assert load(model(nodes, {"v0": np.int32([7])}, "v1500"))(np.int32([7])) == [7]


def test_all_that_is_unsupported_is_named_at_once():
    nodes = [
        helper.make_node("Fancy", ["x"], ["a"], domain="org.example"),
        node("b = StringSplit a"),
        node("c = Gelu x", approximate="sigmoid"),
        node("d = Relu x", unheard_of=1),
        node("e = Cast x", to=TensorProto.BFLOAT16),
        node("f = Not x"),
        node("y = Sum b c d e f"),
    ]
    with pytest.raises(UnsupportedModelError) as caught:
        load(model(nodes, X))
    for part in "org.example.Fancy", "StringSplit", "sigmoid", "unheard_of", "bfloat16", "Not of":
        assert part in str(caught.value)


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_opset_with_other_rules_is_refused(opset):
    with pytest.raises(UnsupportedModelError, match=f"opset {opset}"):
        load(model([node("y = Add x x")], X, opset=opset))


@pytest.mark.parametrize(
    "nodes",
    [
        ["c = ConstantOfShape s", "y = Neg c"],
        ["y = Expand x s"],
        ["y = Tile x s"],
        ["y = Range zero huge one"],
        ["y = Pad x widths"],
    ],
)
def test_a_tensor_too_large_to_hold_is_refused(nodes):
    feed = {"x": np.ones((1, 1), np.float32)}
    numbers = {"s": [2**24] * 2, "zero": 0, "huge": 2**60, "one": 1, "widths": [2**24] * 4}
    with pytest.raises((ValueError, MemoryError), match=r"allocate|most|limit"):
        load(model([*map(node, nodes)], feed, **numbers))(**feed)


def with_functions(bodies):
    def call(text):
        made = node(text)
        made.domain = "own" if made.op_type in bodies else ""
        return made

    proto = model([call("y = F0 x")], X)
    proto.opset_import.add(domain="own", version=1)
    for name, nodes in bodies.items():
        calls, opsets = [*map(call, nodes)], proto.opset_import
        proto.functions.append(helper.make_function("own", name, ["a"], ["b"], calls, opsets))
    return proto


def test_a_models_own_functions_are_expanded():
    proto = with_functions({"F0": ["t = F1 a", "b = F1 t"], "F1": ["b = Add a a"]})
    np.testing.assert_array_equal(load(proto)(**X), 4 * X["x"])


def test_functions_that_never_end_are_refused():
    with pytest.raises(ValueError, match="cycle"):
        load(with_functions({"F0": ["b = F1 a"], "F1": ["b = F0 a"]}))
    doubling = {f"F{at}": [f"t = F{at + 1} a", f"b = F{at + 1} t"] for at in range(60)}
    with pytest.raises(ValueError, match="over 1000000 nodes"):
        load(with_functions(doubling | {"F60": ["b = Neg a"]}))
