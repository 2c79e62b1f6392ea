"""The fully connected, transposed and local layers beside torch, and training with them."""

import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn import functional

import pycompute as pc
from support.process import run_example


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def exact(*arrays):
    return [torch.from_numpy(each).double().requires_grad_() for each in arrays]


def assert_close(ours, theirs):
    theirs = theirs.detach().numpy()
    assert_allclose(ours, theirs, rtol=0, atol=3e-6 * abs(theirs).max())


@pytest.mark.parametrize("leading", [(), (1,), (3,), (77,), (5, 13)], ids=str)
def test_fully_connected_and_its_gradients(isa, leading):
    arrays, slopes = (normal(*leading, 300), normal(101, 300), normal(101)), normal(*leading, 101)
    x, weights, bias = exact(*arrays)
    y = 0.25 * functional.linear(x, weights) + bias
    assert_close(pc.fully_connected(*arrays, alpha=0.25, activation="gelu"), functional.gelu(y))
    y.backward(torch.from_numpy(slopes))
    gradients = pc.fully_connected_gradient(slopes, *arrays[:2], alpha=0.25)
    for ours, theirs in zip(gradients, (x, weights, bias), strict=True):
        assert_close(ours, theirs.grad)


@pytest.mark.parametrize(
    ("size", "stride", "padding", "extra"),
    [(4, 2, 1, 0), (3, 2, 1, 1), (2, 2, 0, 0), (3, 1, 1, 0), (1, 3, 0, 2), (5, (3, 2), (4, 0), 1)],
)
def test_deconv2d(isa, size, stride, padding, extra):
    arrays = normal(2, 15, 17, 40), normal(35, size, size, 40), normal(35)
    options = {"stride": stride, "padding": padding, "output_padding": extra}
    x, weights, bias = exact(*arrays)
    y = functional.conv_transpose2d(
        x.permute(0, 3, 1, 2), weights.permute(3, 0, 1, 2), bias, **options
    )
    assert_close(pc.deconv2d(*arrays, **options), y.permute(0, 2, 3, 1))


@pytest.mark.parametrize("images", [1, 100])
def test_locally_connected(isa, images):
    arrays = normal(images, 9, 8, 20), normal(5, 4, 35, 3, 3, 20), normal(5, 4, 35)
    x, weights, bias = exact(*arrays)
    columns = functional.unfold(x.permute(0, 3, 1, 2), 3, padding=1, stride=2)
    y = torch.einsum("ncijyx,yxoijc->nyxo", columns.reshape(images, 20, 3, 3, 5, 4), weights)
    assert_close(pc.locally_connected(*arrays, stride=2, padding=1), y + bias)


def test_the_example_learns_to_read_digits():
    done = run_example("train_mlp.py")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"([0-9.]+)% of \d+ held-out", done.stdout)[1]) > 95
