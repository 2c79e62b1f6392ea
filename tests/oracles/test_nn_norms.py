"""Activations and normalisations beside torch, and their gradients beside autograd."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import pycompute as pc

FUNCTIONS = {
    **{
        name: getattr(functional, name)
        for name in ("relu", "relu6", "leaky_relu", "softplus", "softsign", "elu", "gelu", "silu")
    },
    **{name: getattr(torch, name) for name in ("sigmoid", "tanh", "abs", "square", "sqrt")},
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "hard_swish": functional.hardswish,
    pc.Activation("hard_sigmoid", 1 / 6): functional.hardsigmoid,
    pc.Activation("clip", -1, 2): lambda x: x.clamp(-1, 2),
    pc.Activation("linear", 3, 2): lambda x: 3 * x + 2,
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def leaf(array):
    return torch.tensor(array, dtype=torch.float64, requires_grad=True)


def assert_close(ours, theirs):
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, wanted.detach(), 1e-4, 2e-5)


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_activations(isa, function):
    x, gradient, bias = normal(3, 50, 37) * 4, normal(3, 50, 37, seed=1), normal(37)
    assert_close([pc.activation(x, function)], [FUNCTIONS[function](leaf(x))])
    leaves = leaf(x), leaf(bias)
    y = FUNCTIONS[function](0.5 * leaves[0] + leaves[1])
    ours = pc.activation_gradient(gradient, x, function, bias, alpha=0.5)
    assert_close(ours, torch.autograd.grad(y, leaves, leaf(gradient)))


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("width", [10, 301])
def test_lines(isa, axis, width):
    x, gradient = normal(3, 70, width), normal(3, 70, width, seed=1)
    source, y = leaf(x), pc.softmax(x, axis=axis, beta=2)
    theirs = torch.softmax(2 * source, axis)
    assert_close(
        [y, pc.softmax_gradient(gradient, y, axis=axis, beta=2), pc.l2_normalize(x, axis=axis)],
        [
            theirs,
            *torch.autograd.grad(theirs, source, leaf(gradient)),
            functional.normalize(source, dim=axis),
        ],
    )


@pytest.mark.parametrize("shape", [(300, 37), (20, 1100)], ids=str)
def test_batch_norm(isa, shape):
    x, gradient = normal(*shape) + 3, normal(*shape, seed=1)
    gamma, beta = normal(2, shape[1])
    leaves, statistics = (
        [*map(leaf, (x, gamma, beta))],
        np.float32([x.mean(0, float), x.var(0, float)]),
    )
    y = functional.batch_norm(leaves[0], None, None, *leaves[1:], training=True)
    assert_close([pc.batch_norm(x, *statistics, gamma, beta)], [y])
    ours = pc.batch_norm_gradient(gradient, x, *statistics, gamma)
    assert_close(ours, torch.autograd.grad(y, leaves, leaf(gradient)))

    slopes = normal(shape[1], seed=2)
    y = functional.prelu(
        functional.batch_norm(leaves[0], None, None, *leaves[1:], training=True), leaf(slopes)
    )
    args, prelu = (x, *statistics, gamma, beta), pc.Activation("leaky_relu", slopes)
    assert_close([pc.batch_norm(*args, activation=prelu)], [y])
    ours = pc.batch_norm_gradient(gradient, *args, activation=prelu)
    assert_close(ours, torch.autograd.grad(y, leaves, leaf(gradient)))


@pytest.mark.parametrize("beta", [0.75, 0.4])
def test_local_response_norm(isa, beta):
    x = normal(2, 5, 6, 37)
    theirs = functional.local_response_norm(leaf(x).permute(0, 3, 1, 2), 5, 3, beta, 2)
    assert_close(
        [pc.local_response_norm(x, alpha=3, beta=beta, bias=2)], [theirs.permute(0, 2, 3, 1)]
    )
