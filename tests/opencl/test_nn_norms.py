"""Activations and normalisations on a device, beyond the contract."""

import numpy as np
import pytest

import pycompute as pc
from cases import nn_norms as reference
from pycompute.cl import GPUTarget
from support.activations import check_the_bound, normal
from support.device import on_device, sample, to_device, to_host


@pytest.mark.parametrize("name", sample(sorted(reference.FUNCTIONS, key="silu".__ne__)))
def test_the_error_bound_holds_over_the_whole_range(name):
    check_the_bound(on_device(pc.activation), name, slack=4)


@pytest.mark.parametrize(
    ("shape", "axis"),
    sample(
        [
            ((5, 1001), 1),
            ((70, 16), 1),
            ((9, 3), 1),
            ((2, 4096), 1),
            ((2, 140_001), 1),
            ((2, 130, 37), 1),
        ]
    ),
)
@pytest.mark.parametrize("operation", sample([pc.softmax, pc.l2_normalize, pc.softmax_gradient]))
def test_teams_share_a_line_as_on_a_gpu(operation, shape, axis):
    x = normal(*shape)
    args = [x, pc.softmax(x, axis=axis)] if operation is pc.softmax_gradient else [x]
    kernel = operation.configure(*map(to_device, args), axis=axis)
    kernel.set_target(GPUTarget.NVIDIA)
    kernel.run()
    np.testing.assert_allclose(to_host(kernel.out), operation(*args, axis=axis), 1e-5, 1e-7)


def test_no_rows_have_parameter_gradients_of_zero():
    x, ones = np.empty((2, 0, 3), np.float32), np.ones(3, np.float32)
    result = on_device(pc.batch_norm_gradient)(x, x, ones, ones)
    np.testing.assert_array_equal(result[1:], np.zeros((2, 3)))
