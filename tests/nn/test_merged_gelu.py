import math
import pickle

import numpy as np
import pytest
from scipy.special import erf

import pycompute as pc

X = np.linspace(-6, 6, 20_000, dtype=np.float32).reshape(100, 200)
ROOT = math.sqrt(2 / math.pi)
FORMS = [
    lambda x: x * (erf(x / math.sqrt(2)) + 1) * 0.5,
    lambda x: x / 2 * (1 + erf(0.70710678 * x)),
    lambda x: 0.5 * x * (1 + np.tanh(ROOT * (x + 0.044715 * x**3))),
    lambda x: x * (0.5 * (1 + np.tanh(x * ROOT * (1 + 0.044715 * x * x)))),
]


def kernels(function, exact):
    return [e.primitive for e in pc.pipeline(function, exact=exact).configure(X)._program.passes]


@pytest.mark.parametrize("form", FORMS)
def test_gelu_is_recognised_only_where_rounding_may_change(form):
    assert (kernels(form, False), kernels(form, True)) == (["activation"], ["expression"])
    np.testing.assert_allclose(pc.pipeline(form, exact=False)(X), form(X), atol=1e-6)


@pc.pipeline(exact=False)
def scaled(x, scale):
    return x * scale * (1 + erf(x / math.sqrt(2)))


def test_another_number_is_another_function():
    for scale in 0.5, 0.75, 0.5:
        np.testing.assert_allclose(scaled(X, scale), scale * 2 * FORMS[0](X), atol=2e-6)
    assert pickle.loads(pickle.dumps(scaled)) is scaled


def test_a_block_in_plain_numpy_takes_constants():
    def block(x, weights, bias):
        centred = x - x.mean(-1, keepdims=True)
        return FORMS[0](centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) @ weights + bias)

    arrays = X[:, :50].T.repeat(2, 1).T / 100, X[0, :50]
    kernel = pc.pipeline(block, exact=False).configure(X, *map(pc.constant, arrays))
    kernel.run()
    assert [each.primitive for each in kernel._program.passes] == ["layer_norm", "fully_connected"]
    np.testing.assert_allclose(kernel.out, block(X, *arrays), atol=1e-4)
