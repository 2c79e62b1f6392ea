"""Element-wise steps that run on each finished block of a product or a convolution."""

import numpy as np
import pytest

import pycompute as pc
from pycompute._backends.cpu import dense, endings
from support.arrays import assert_identical


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(endings, "LEAST_ENDED_BYTES", 1)
    monkeypatch.setattr(endings, "LEAST_PART", 1)
    monkeypatch.setattr(dense, "BLOCK_BYTES", 2**40)


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def check(layer, *inputs):
    """Each element must be ended once, and meet its own bias and residual."""

    def function(bias, residual, *inputs):
        return np.maximum(layer(*inputs) + bias, -1) + residual

    plain = layer(*inputs)
    arguments = normal(plain.shape[-1]), normal(*plain.shape), *inputs
    expected, kernel = function(*arguments), pc.pipeline(function).configure(*arguments)
    assert "ended by blocks" in repr(kernel)
    assert "ending in expression" in pc.pipeline(function).explain(*arguments)
    before = pc.get_num_threads()
    try:
        for threads in (1, 3):
            pc.set_num_threads(threads)
            assert_identical(pc.pipeline(function)(*arguments), expected)
    finally:
        pc.set_num_threads(before)
    part = tuple(slice(length // 3, length - length // 4) for length in expected.shape)
    kernel.out[...] = 7
    kernel.run(kernel.window()[part])
    written = np.full_like(expected, 7)
    written[part] = expected[part]
    assert_identical(kernel.out, written)


PRODUCTS = {
    "tall": ((700, 9), (9, 45)),
    "several blocks": ((50, 260), (260, 350)),
    "dots": ((4200, 70), (70, 4)),
    "few rows": ((3, 9), (9, 7500)),
    "a stack": ((3, 5, 42, 7), (7, 150)),
    "a batch": ((13, 1, 50, 5), (2, 5, 140)),
}


@pytest.mark.parametrize("shapes", PRODUCTS.values(), ids=PRODUCTS)
def test_products(shapes):
    check(pc.gemm, *[normal(*shape) for shape in shapes])


def test_transposed_factors():
    check(pc.gemm, normal(70, 330).T, normal(70, 60))
    check(pc.gemm, normal(4, 70), normal(4200, 70).T)
    check(pc.gemm, normal(200, 5, dtype=np.float64), normal(5, 90, dtype=np.float64))


@pytest.mark.parametrize(
    ("x", "weights"), [((4, 50, 6), (90, 6)), ((3,), (17000, 3)), ((3,), (5, 3500, 3))]
)
def test_fully_connected(x, weights):
    check(lambda x, w: pc.fully_connected(x, w, activation="relu6"), normal(*x), normal(*weights))


CONVOLUTIONS = {
    "pointwise": ((2, 31, 29, 4), (18, 1, 1, 4), {}),
    "direct": ((2, 23, 25, 3), (20, 3, 3, 3), {"padding": 1}),
    "grouped": ((1, 30, 27, 4), (22, 2, 2, 2), {"groups": 2}),
    "split by channels": ((1, 6, 8, 40), (360, 1, 1, 40), {}),
    "Winograd": ((2, 15, 18, 8), (40, 3, 3, 8), {"padding": 1}),
    "Winograd, split": ((1, 13, 14, 8), (100, 3, 3, 8), {"padding": 1}),
    "depthwise": ((2, 33, 40, 12), (12, 3, 3, 1), {"groups": 12}),
}


@pytest.mark.parametrize(("x", "weights", "options"), CONVOLUTIONS.values(), ids=CONVOLUTIONS)
def test_convolutions(x, weights, options):
    check(lambda x, w: pc.conv2d(x, w, **options), normal(*x), normal(*weights))


A, B, R = normal(150, 6), normal(6, 120), normal(150, 120)


@pytest.mark.parametrize(
    ("rest", "count"),
    [
        (lambda y, r: pc.activation(y * r, "gelu") - 1, 3),
        (lambda y, r: y > r, 1),
        (lambda y, r: (y + r, y * 2), 1),
        (lambda y, r: y + pc.gemm(r[:, :6], r[:6]), 1),
        (
            lambda y, r: pc.activation(
                pc.activation(pc.activation(y, "tanh") + 1, "tanh") * r, "elu"
            ),
            4,
        ),
        (lambda y, r: y[::-1] + r, 0),
        (lambda y, r: (y, y + r), 0),
        (lambda y, r: (y * r).max(axis=0), 0),
        (lambda y, r: y + np.stack([r, r]), 0),
        (lambda y, r: pc.softmax(y), 0),
    ],
)
def test_what_can_be_an_ending(rest, count):
    def function(a, b, r):
        return rest(pc.gemm(a, b), r)

    assert_identical(pc.pipeline(function)(A, B, R), function(A, B, R))
    assert pc.pipeline(function).explain(A, B, R).count("ending in") == count


def test_no_temporary_lies_before_an_ending():
    kernel = pc.pipeline(lambda a, b: pc.softmax(pc.gemm(a, b) * 2)).configure(A, B)
    assert "ended in place" in repr(kernel)
    assert kernel._program.temporary_bytes < 2 * R.nbytes


@pytest.mark.parametrize("place", ["residual", "spaced", "transposed"])
def test_out_may_be_whatever_the_ending_takes(place):
    @pc.pipeline
    def layer(a, b, r):
        return pc.gemm(a, b) * 2 + r

    for run in (layer, lambda *inputs, out: layer.configure(*inputs, out=out).run()):
        r = R.copy()
        out = {
            "residual": r,
            "spaced": np.empty((150, 240), np.float32)[:, ::2],
            "transposed": np.empty((120, 150), np.float32).T,
        }[place]
        run(A, B, r, out=out)
        np.testing.assert_array_equal(out, pc.gemm(A, B) * 2 + R)


def test_an_update_in_place():
    @pc.pipeline
    def step(x, w):
        x += pc.gemm(x, w)

    x, w = R.copy(), normal(120, 120)
    step(x, w)
    assert_identical(x, R + pc.gemm(R, w))


def test_only_a_large_shallow_product_of_arguments_is_taken_from_numpy():
    def layer(x, w):
        return np.maximum(x @ w, 0)

    x, w = normal(2048, 8).round(), normal(8, 256).round()
    np.testing.assert_array_equal(pc.pipeline(layer)(x, w), layer(x, w))
    assert "gemm, ending in expression" in pc.pipeline(layer).explain(x, w)
    assert "gemm" not in pc.pipeline(layer).explain(x[:100], w)
