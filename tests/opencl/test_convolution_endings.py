"""Transposed and depthwise convolutions with a residual and an activation, on a device."""

import numpy as np
from numpy.testing import assert_allclose

import pycompute as pc
from support.activations import normal
from support.device import to_device, to_host


def test_even_pixels_without_taps_get_the_residual_and_the_activation():
    def layers(x, other, spreading, taps):
        wide = np.maximum(pc.deconv2d(x, spreading, stride=(1, 3)) + other, 0)
        return np.maximum(pc.depthwise_conv2d(wide, taps, padding=(0, 1)) + wide, 0)

    arrays = normal(1, 1, 9, 3), normal(1, 1, 26, 4), normal(4, 1, 2, 3), normal(1, 3, 4)
    for put, fetch in (to_device, to_host), (np.asarray, np.asarray):
        got = pc.pipeline(layers, exact=False)(*map(put, arrays))
        assert_allclose(fetch(got), layers(*arrays), atol=1e-5)
