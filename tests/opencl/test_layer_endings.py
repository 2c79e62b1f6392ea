"""A product with its ending, on a device."""

import numpy as np
from numpy.testing import assert_allclose

import pycompute as pc
from support.activations import normal
from support.device import to_device, to_host


def test_scales_move_into_the_weights_and_the_rest_into_the_product():
    def layer(x, other, weights, bias, scales):
        return np.maximum(pc.gemm(x, weights, bias) * scales / 2 + other, 0)

    arrays = normal(2, 19, 30), normal(2, 19, 20)
    fixed = normal(30, 20), normal(20), normal(20)[::-1].copy()
    given = [*map(to_device, arrays), *[pc.constant(to_device(each)) for each in fixed]]
    got = pc.pipeline(layer, exact=False)(*given)
    assert_allclose(to_host(got), layer(*arrays, *fixed), atol=1e-5)
