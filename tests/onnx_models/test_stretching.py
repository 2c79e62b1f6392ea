"""Traces that are stretched to new lengths give the bytes that fresh ones give."""

import numpy as np
import pytest

from pycompute.onnx import load
from pycompute.onnx._running import tracing
from support.models import model, node, small_encoder, tokens


def outcome(loaded, feed):
    try:
        return [(each.shape, each.tobytes()) for each in loaded.run(None, feed)]
    except (ValueError, IndexError) as error:
        return type(error)


def count_traces(monkeypatch, proto, feeds):
    expected = [outcome(load(proto), each) for each in feeds]
    loaded, scripts, translate = load(proto), [], tracing._translate
    monkeypatch.setattr(tracing, "_translate", lambda *e: scripts.append(e) or translate(*e))
    counts = []
    for feed, wanted in zip(feeds, expected, strict=True):
        assert outcome(loaded, feed) == wanted
        counts.append(len(scripts))
        scripts.clear()
    return counts


def test_three_lengths_serve_all_others_at_that_batch(monkeypatch):
    shapes = [(2, 9), (2, 5), (2, 12), (2, 8), (2, 2), (2, 16), (2, 300), (2, 1), (3, 7)]
    counts = count_traces(monkeypatch, small_encoder(), [*map(tokens, shapes)])
    assert [bool(each) for each in counts] == [1, 1, 1, 0, 0, 0, 0, 1, 1]


LENGTH = ["s = Shape x", "n = Slice s zero one"]


@pytest.mark.parametrize(
    "nodes",
    [
        ["y = Slice x zero twenty"],
        ["y = Slice x back twenty"],
        ["y = Slice x zero big zero eight"],
        [*LENGTH, "t = Slice table zero n", "y = Add x t"],
        [*LENGTH, "m = Min n twenty", "y = Slice x zero m"],
        [*LENGTH, "m = Div n eight", "y = Slice x zero m"],
        [*LENGTH, "m = Mod n twenty", "y = Slice x zero m"],
        [*LENGTH, "m = Sub twenty n", "y = Slice x zero m"],
        [*LENGTH, "c = Less n twenty", "m = Where c one eight", "y = Slice x zero m"],
        [*LENGTH, "c = Cast n", "y = Div x c"],
        [*LENGTH, "m = Mul n n", "y = Slice table zero m"],
        ["y = Gather x eight"],
        ["y = Gather x back"],
        ["y z = Split x"],
        ["t = Transpose x", "p = MatMul x t", "y = Softmax p"],
        ["u = Unsqueeze x one", "d = Sub u x", "v = Unsqueeze d one", "y = Mul v d"],
        ["y = Reshape x pairs"],
        ["y = Concat x table"],
    ],
    ids=" ".join,
)
def test_no_bend_in_a_shape_is_missed(monkeypatch, nodes):
    rng = np.random.default_rng(0)
    attributes = {"Cast": {"to": 1}, "Concat": {"axis": 0}, "Split": {"num_outputs": 2}}
    made = [node(each, **attributes.get(each.split("= ")[1].split()[0], {})) for each in nodes]
    numbers = {"zero": 0, "one": 1, "eight": 8, "twenty": 20, "back": -15, "big": 2**62}
    weights = {name: [each] for name, each in numbers.items()} | {"pairs": [-1, 6]}
    feeds = [
        {"x": rng.random((n, 3), np.float32)} for n in [10, 12, 14, 11, 40, 3, 21, 20, 1, 16, 9]
    ]
    proto = model(made, feeds[0], dynamic=True, table=rng.random((30, 3), np.float32), **weights)
    assert all(count_traces(monkeypatch, proto, feeds)[:3])


def test_a_large_known_array_may_be_a_result(monkeypatch):
    nodes = [node("s = Shape x"), node("y = ConstantOfShape s")]
    feeds = [{"x": np.ones((n, 30), np.float32)} for n in (3, 4, 5, 9)]
    assert count_traces(monkeypatch, model(nodes, feeds[0], dynamic=True), feeds)[0]
