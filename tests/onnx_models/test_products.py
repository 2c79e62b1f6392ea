"""MatMul, Gemm and Einsum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pycompute.onnx import load
from pycompute.onnx._running.weights import Weights
from support.models import assert_as_reference, model, node, primitives


def normal(*shape, dtype=np.float32):
    return np.array(np.random.default_rng(shape).standard_normal(shape), dtype)


@pytest.mark.parametrize("is_weight", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((90,), (90,)),
        ((90,), (90, 70)),
        ((90,), (2, 90, 70)),
        ((2, 3, 90), (90,)),
        ((2, 3, 90), (90, 70)),
        ((3, 2000), (2000, 3)),
        ((2, 1, 3, 90), (4, 90, 20)),
        ((0, 90), (90, 70)),
        ((3, 0), (0, 70)),
    ],
)
def test_any_ranks(a, b, dtype, is_weight):
    feed, weights = {"a": normal(*a, dtype=dtype)}, {}
    (weights if is_weight else feed)["b"] = normal(*b, dtype=dtype)
    assert_as_reference(model([node("y = MatMul a b")], feed, **weights), feed)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integers_wrap(dtype):
    random = np.random.default_rng(0).integers
    a, b = (random(np.iinfo(dtype).max, size=shape, dtype=dtype) for shape in [(2, 3, 9), (9, 5)])
    feed = {"a": a, "b": b}
    assert_array_equal(load(model([node("y = MatMul a b")], feed))(**feed), a @ b, strict=True)


@pytest.mark.parametrize("order", [(1, 0, 2), (0, 2, 1), (2, 1, 0)])
def test_weights_meet_any_view(order):
    feed = {"x": normal(66, 66, 66)}
    nodes = [node("t = Transpose x", perm=order), node("y = MatMul t w")]
    assert_as_reference(model(nodes, feed, w=normal(66, 75)), feed)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
@pytest.mark.parametrize("shape", [(9,), (9, 1), (9, 9), (9, 9, 9)])
def test_an_addend_follows_the_axes_of_a_view(order, shape):
    feed = {"x": normal(9, 9, 500), "c": normal(*shape)}
    nodes = [node("p = MatMul x w"), node("t = Transpose p", perm=order), node("y = Add t c")]
    assert_as_reference(model(nodes, feed, w=normal(500, 9)), feed)


@pytest.mark.parametrize("transB", [0, 1])
@pytest.mark.parametrize("c", [(), (70,), (5, 1), (5, 70)])
def test_gemm_with_stored_weights(c, transB):
    feed, b = {"a": normal(90, 5), "c": normal(*c)}, normal(90, 70)
    nodes = [node("y = Gemm a b c", alpha=0.5, beta=2.0, transA=1, transB=transB)]
    assert_as_reference(model(nodes, feed, b=b.T if transB else b), feed)


def test_a_layer_is_one_pass():
    feed = {"x": normal(2, 9, 70)}
    nodes = ["p = MatMul x w", "q = Add b p", "r = Mul q b", "s = Add x r"]
    nodes += ["g = Sigmoid s", "y = Mul g s"]
    proto = model(list(map(node, nodes)), feed, w=normal(70, 70), b=normal(70))
    assert_as_reference(proto, feed)
    passes = primitives(proto, feed)
    assert passes[passes.index("fully_connected") :] == ["fully_connected"]


@pytest.mark.parametrize("b", [(91, 70), (91, 3), (2, 91, 3)])
def test_factors_must_fit(b):
    feed = {"a": normal(3, 90)}
    with pytest.raises(ValueError, match="MatMul"):
        load(model([node("y = MatMul a b")], feed, b=normal(*b)))(**feed)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bqc,bchw->bqhw", [(1, 4, 5), (1, 5, 2, 3)]),
        ("abcd,dcbe->ea", [(2, 3, 4, 5), (5, 4, 3, 6)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j->...", [(2, 3, 4, 5), (5,)]),
        ("ij, jk, kl, l -> i", [(2, 3), (3, 4), (4, 5), (5,)]),
        ("bi,bi,bj->bj", [(2, 3), (2, 3), (2, 4)]),
        ("iij,jkk->ik", [(3, 3, 2), (2, 4, 4)]),
        ("ii", [(3, 3)]),
        ("ii->i", [(3, 3)]),
        ("bAa", [(2, 3, 4)]),
        ("i,j", [(3,), (4,)]),
        ("i,i", [(3,), (3,)]),
        (",ij->ji", [(), (2, 3)]),
        ("ij,ij->i", [(2, 1), (2, 3)]),
        ("ij,jk", [(1, 1), (1, 1)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(equation, shapes, dtype):
    feed = {f"x{at}": np.array(9 * normal(*shape), dtype) for at, shape in enumerate(shapes)}
    proto = model([node("y = Einsum " + " ".join(feed), equation=equation)], feed)
    (got,), expected = load(proto).run(None, feed), np.einsum(equation, *feed.values())
    assert_allclose(got, expected, atol=1e-6 * abs(expected).max(initial=0), strict=True)


@pytest.mark.parametrize(
    "equation", ["ij", "ij,j->k", "ij,j->ii", "i.j,j", "ij,j1", "ij,i", "ijk,j"]
)
def test_a_wrong_equation_is_refused(equation):
    feed = {"a": normal(2, 3), "b": normal(3)}
    with pytest.raises((NotImplementedError, ValueError), match="Einsum"):
        load(model([node("y = Einsum a b", equation=equation)], feed))(**feed)


def test_embeddings_are_read_from_the_panels_of_the_last_product(monkeypatch):
    monkeypatch.setattr(Weights, "_copy", None)  # which would store the table a second time
    feed = {"ids": np.array([[0, 17, 74, -1, -75]])}
    # A shape that depends on values ends a run, as the layers of a large model do.
    nodes = ["e = Gather w ids", "n = NonZero e", "s = Shape n", "c = Size s", "d = CastLike c e"]
    nodes += ["f = Add e d", "t = Transpose w", "y = MatMul f t"]
    proto = model(list(map(node, nodes)), feed, outputs="y e", w=normal(75, 70))
    assert_as_reference(proto, feed)
    with pytest.raises(IndexError, match="75"):
        load(proto)(ids=np.array([[0, 0, 0, 0, 75]]))
