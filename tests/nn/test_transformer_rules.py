"""Norms, softmax and attention are found in hand-written NumPy, and keep their values."""

import numpy as np
import pytest

import pycompute as pc
from support.nn_extremes import LARGEST, F, normal


def check(function, *args, wanted, tolerance=1e-5):
    """`wanted` lists the primitives of the program."""
    pipeline = pc.pipeline(function, exact=False)
    found = [each.primitive for each in pipeline.configure(*args)._program.passes]
    assert found == wanted.split()
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(pipeline(*args), function(*args), tolerance, tolerance)


def mean(x):
    return x.mean(-1, keepdims=True)


def centred(x, weight, bias):
    distance = x - mean(x)
    return distance / np.sqrt(mean(distance**2) + 1e-5) * weight + bias


def with_var(x, weight, bias):
    return bias + weight * (x - mean(x)) / np.sqrt(x.var(-1)[..., None] + 1e-3)


def folded(x, weight, bias):
    middle = mean(x)
    scaling = 1 / np.sqrt(mean(np.square(x - middle)) + 1e-5) * weight
    return x * scaling + (bias - middle * scaling)


def by_moments(x, weight, bias):
    middle = mean(x)
    variance = np.maximum(0, mean(x * x) - middle * middle)
    return (x - middle) * ((variance + 1e-6) ** -0.5 * weight) + bias


def by_std(x, *_):
    return (x - mean(x)) / x.std(-1, keepdims=True)


@pytest.mark.parametrize("function", [centred, with_var, folded, by_moments, by_std])
def test_layer_norm(function):
    for shape in (2, 5, 12), (1, 12), (12, 12):
        check(function, normal(*shape), *normal(2, 12), wanted="layer_norm")


def test_rms_norm():
    x, weight = normal(3, 20), normal(20)
    check(lambda x, w: w * (x * (1 / np.sqrt(mean(x**2) + 1e-6))), x, weight, wanted="rms_norm")
    check(lambda x, w: x / np.sqrt(mean(x * x)) * (1 + w), x, weight, wanted="expression rms_norm")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x - mean(x)) / (x.std(-1, keepdims=True) + 0.1),
        lambda x: (x - mean(x)) / np.sqrt(x.var(-1, keepdims=True, ddof=1)),
        lambda x: (x - x.mean(-1)) / np.sqrt(x.var(-1)),
        lambda x: (x - x.mean(0)) / np.sqrt(x.var(0)),
        lambda x: x / np.sqrt(mean(x * x)[::-1]),
        lambda x: x / np.sqrt(mean(x.T * x)),
        lambda x: 2 * x / np.sqrt(mean(x * x)),
    ],
)
def test_what_only_looks_like_a_norm_keeps_its_values(function):
    x = normal(6, 6) + 3 * np.eye(6, dtype=F)
    np.testing.assert_allclose(pc.pipeline(function, exact=False)(x), function(x), 1e-5, 1e-6)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def test_softmax():
    check(softmax, normal(3, 4, 50), wanted="softmax")
    check(lambda x: softmax(x, 1), normal(3, 4, 5), wanted="softmax")


def test_log_softmax_keeps_the_digits_of_a_result_near_0():
    @pc.pipeline(exact=False)
    def log_softmax(x):
        below = x - x.max(-1, keepdims=True)
        return below - np.log(np.exp(below).sum(-1, keepdims=True))

    x = F([[0, -20, -np.inf], [1, 1, -np.inf], [np.inf, 0, 0]])
    wanted = [[-np.exp(-20), -20, -np.inf], [-np.log(2), -np.log(2), -np.inf], [np.nan] * 3]
    kernel = log_softmax.configure(x)
    kernel.run()
    np.testing.assert_allclose(kernel.out, wanted, 1e-6)


def scores(q, k):
    return q @ k.swapaxes(-1, -2)


def cleaned(weights):
    return np.where(np.isnan(weights), 0, weights)


WEIGHTS = {
    "scaled": lambda q, k, keep, bias: softmax(scores(q, k) / 4),
    "both scaled": lambda q, k, keep, bias: softmax(scores(q * 0.5, k / 3) + bias),
    "where": lambda q, k, keep, bias: softmax(np.where(keep, scores(q, k), -np.inf)),
    "cleaned": lambda q, k, keep, bias: cleaned(softmax(np.where(keep, -np.inf, scores(q, k)))),
    "filled last": lambda q, k, keep, bias: softmax(np.where(keep, bias + scores(q, k), -LARGEST)),
    "filled first": lambda q, k, keep, bias: softmax(np.where(keep, scores(q, k), -9) / 2 - bias),
    "operation": lambda q, k, keep, bias: pc.softmax(scores(q, k), beta=0.3),
}


@pytest.mark.parametrize("queries", [3, 40])
@pytest.mark.parametrize("form", WEIGHTS)
def test_attention(form, queries):
    q, k, v = normal(2, 3, queries, 8), normal(2, 3, 17, 8), normal(2, 3, 17, 5)
    keep, bias = normal(2, 1, queries, 17) > 0, normal(3, queries, 17)
    keep[0, 0, 0], keep[1, 0, 0], q[0, 0, 1, 0], v[0, 0, 3, 0] = False, True, np.nan, np.nan

    def attend(q, k, v, keep, bias):
        return WEIGHTS[form](q, k, keep, bias) @ v

    negation = "expression " if form == "filled first" else ""
    check(attend, q, k, v, keep, bias, wanted=negation + "attention")


@pytest.mark.parametrize("batch", [1, 2])
def test_heads_are_never_copied(batch):
    def attend(x, mask):
        def heads(part):
            return part.reshape(batch, 9, 4, 8).transpose(0, 2, 1, 3).reshape(batch * 4, 9, 8)

        q, k, v = (heads(x[..., at]) for at in (slice(32), slice(32, 64), slice(64, 96)))
        masked = (scores(q, k).reshape(batch, 4, 9, 9) + mask).reshape(-1, 9, 9)
        mixed = (softmax(masked) @ v).reshape(batch, 4, 9, 8)
        return mixed.transpose(0, 2, 1, 3).reshape(batch, 9, 32) + 1

    check(attend, normal(batch, 9, 96), normal(batch, 1, 1, 9), wanted="attention expression")


def test_weights_that_are_returned_too_are_made_once():
    def attend(q, k, v):
        weights = softmax(scores(q, k))
        return weights @ v, weights

    passes = pc.pipeline(attend, exact=False).configure(*normal(3, 6, 6))._program.passes
    assert "attention" not in [each.primitive for each in passes]


def test_numbers_may_change_between_calls():
    def block(x, scale, epsilon):
        x = x / np.sqrt(mean(x * x) + epsilon)
        return softmax(scores(x, x) * scale) @ x

    pipeline, x = pc.pipeline(block, exact=False), normal(2, 40, 8)
    for numbers in (0.5, 0.1), (0.25, 0.1), (0.25, 2.0), (0.0, 2.0), (0.5, 0.1):
        np.testing.assert_allclose(pipeline(x, *numbers), block(x, *numbers), 0, 1e-5)
