"""Canny on a device, where the usual case does not reach."""

import numpy as np
import pytest

import pycompute as pc
from cases.features_canny import spiral
from support.arrays import assert_identical
from support.device import on_device, sample


@pytest.mark.parametrize("size", sample([(60, 140), (1080, 1920)], paths=[]), ids=str)
@pytest.mark.parametrize("turns", [0, 2])
@pytest.mark.parametrize("brightest", [20, 255])
def test_a_spiral_with_and_without_its_strong_place(size, turns, brightest):
    src = np.rot90(np.minimum(spiral(*size), brightest), turns).copy()
    assert_identical(on_device(pc.canny)(src, 50, 150), pc.canny(src, 50, 150))
