"""Attention, `layer_norm` and `rms_norm` on a device, beyond the contract."""

import numpy as np
import pytest

import pycompute as pc
from pycompute.cl import GPUTarget
from support.device import on_device, sample, to_device, to_host
from support.nn_extremes import normal
from support.transformer_layers import CHECKS


@pytest.mark.parametrize("check", sample(CHECKS))
def test_hard_inputs(check):
    check(on_device)


@pytest.mark.parametrize(
    ("operation", "shapes"),
    sample(
        [
            (pc.layer_norm, [(5, 1001), (1001,)]),
            (pc.attention, [(2, 70, 24), (2, 150, 24), (2, 150, 70)]),
            (pc.attention, [(2, 2, 24), (2, 600, 24), (2, 600, 40)]),
        ],
        quick=[],
    ),
)
def test_groups_share_the_work_as_on_a_gpu(operation, shapes):
    args = [normal(*shape) for shape in shapes]
    kernel = operation.configure(*map(to_device, args))
    kernel.set_target(GPUTarget.NVIDIA)
    kernel.run()
    np.testing.assert_allclose(to_host(kernel.out), operation(*args), 0, 1e-5)


@pytest.mark.parametrize("queries", sample([3, 20], quick=[]))
def test_attention_is_found_in_its_pieces(queries):
    def attend(q, k, v, hidden, bias):
        weights = pc.softmax(np.where(hidden, -np.inf, q @ k.swapaxes(-1, -2) / 3 + bias))
        mixed = np.where(np.isnan(weights), 0, weights) @ v
        return mixed.transpose(0, 2, 1, 3).reshape(2, queries, 24) + 1

    q, (k, v), hidden = normal(2, 3, queries, 8), normal(2, 2, 3, 21, 8), normal(queries, 21) > 0
    hidden[0], q[0, 0, 1, 0] = True, np.nan
    args = q, k, v, hidden, normal(3, 1, 21)
    kernel = pc.pipeline(attend, exact=False).configure(*map(to_device, args))
    kernel.run()
    assert [each.primitive for each in kernel._program.passes] == ["attention", "expression"]
    np.testing.assert_allclose(to_host(kernel.out), attend(*args), 0, 1e-5)
