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
