"""Otsu's level and CLAHE on a device, where the usual cases do not reach."""

import numpy as np

import pycompute as pc
from cases import Draw
from support.arrays import assert_identical
from support.device import on_device


def test_levels_that_tie_are_decided_as_on_the_cpu():
    for count in range(1, 12):
        x = np.tile(np.arange(count, dtype=np.uint8) * 19 + 6, (13, 3))
        assert_identical(on_device(pc.otsu_level)(x), pc.otsu_level(x))


def test_a_level_never_leaves_the_device():
    @pc.pipeline
    def masks(x):
        level = pc.otsu_level(x)
        return pc.threshold(x, level), x > level

    x = Draw(40, 50).array("uint8")
    assert_identical(on_device(masks)(x), masks(x))


def test_tiles_of_many_bands():
    x = Draw(401, 503).array("uint8") // 3
    options = {"clip_limit": 2.5, "grid": (2, 3)}
    assert_identical(on_device(pc.clahe)(x, **options), pc.clahe(x, **options))
