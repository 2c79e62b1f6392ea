"""The distance transform on a device, where the usual case does not reach."""

import numpy as np
import pytest

import pycompute as pc
from support.arrays import assert_identical
from support.device import on_device, sample
from support.distances import HARD_MASKS, longest


@pytest.mark.parametrize("shape", sample([(70, 600), (1080, 1920)], paths=[(70, 600)]), ids=str)
def test_hard_masks(shape):
    for name, make in HARD_MASKS.items():
        mask = make(*np.indices(shape))
        assert_identical(on_device(pc.distance_transform)(mask), pc.distance_transform(mask), name)


@pytest.mark.parametrize("tall", sample([False, True], paths=[False, True]))
def test_the_longest_sides_are_exact(tall):
    mask, expected = longest(tall)
    assert_identical(on_device(pc.distance_transform)(mask), expected)
