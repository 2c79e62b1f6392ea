import numpy as np
import pytest

import pycompute as pc
from support.arrays import map_arrays
from support.device import sample, to_device, to_host
from support.photo import photo

IMAGES = photo()[100:190, 200:320].copy(), photo()[102:192, 197:317].copy()


@pytest.mark.parametrize("window", sample([21, 255]))
def test_a_gpus_groups_agree_with_the_cpu(window):
    arguments = *IMAGES, np.float32([(60, 45), (0.5, 88.2), (np.nan, 3), (118, 7.7)])
    kernel = pc.cl.CLKernel(pc.optical_flow)
    kernel.set_target(pc.cl.GPUTarget.NVIDIA)
    kernel.configure(*map_arrays(to_device, arguments), window=window, levels=1)
    kernel.run()
    expected = pc.optical_flow(*arguments, window=window, levels=1)
    for ours, cpus in zip(to_host(kernel.out), expected, strict=True):
        np.testing.assert_allclose(ours, cpus, atol=0.01)


def test_no_points():
    arguments = map_arrays(to_device, (*IMAGES, np.empty((0, 2), np.float32)))
    assert pc.optical_flow(*arguments, levels=1).points.shape == (0, 2)
