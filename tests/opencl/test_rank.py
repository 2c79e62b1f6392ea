"""What the cases of the rank filters leave out on a device."""

import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from support.arrays import assert_identical
from support.device import on_device, sample


@pytest.mark.parametrize("dtype", sample(["uint8", "float64"], quick=[]))
def test_the_result_follows_a_footprint_that_is_a_list(dtype):
    image = Draw(9, 70).array(dtype, special=False)
    for footprint in ([[1, 0, 1], [0, 1, 1]], [[0, 0, 1], [1, 0, 0]], [[0] * 3] * 2):
        expected = pc.opening(image, footprint=footprint)
        assert_identical(on_device(pc.opening)(image, footprint=footprint), expected)


@pytest.mark.parametrize("dtype", sample(["uint8", "int16"], quick=[]))
def test_a_median_may_be_far_larger_than_the_image(dtype):
    image = Draw(40, 6).array(dtype, (40, 6, 2), special=False)
    assert_identical(on_device(pc.median_blur)(image, size=51), pc.median_blur(image, size=51))


@pytest.mark.parametrize("operation", sample([pc.erode, pc.dilate, pc.median_blur], quick=[]))
def test_nans_and_zeros_keep_their_bits(operation):
    values = np.array([0, -0.0, np.inf, -np.inf, np.nan, -np.nan, *[0, -0.0] * 9], "float16")
    image = np.random.default_rng(0).choice(values, (20, 30))
    assert on_device(operation)(image).tobytes() == operation(image).tobytes()
