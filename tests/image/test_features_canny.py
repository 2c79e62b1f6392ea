"""Canny beyond the contract: OpenCV's bytes, long edges, and errors."""

import math

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycompute as pc
from cases import Draw
from cases.features_canny import spiral
from support.photo import photo


def check(src, low, high, size=3, norm="l1"):
    had_ipp = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    expected = cv2.Canny(src, low, high, apertureSize=size, L2gradient=norm == "l2")
    cv2.ipp.setUseIPP(had_ipp)
    assert_array_equal(pc.canny(src, low, high, size=size, norm=norm), expected, strict=True)
    return expected


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(("size", "gain"), [(3, 1), (5, 12), (7, 160)])
def test_the_same_bytes_as_opencv(size, gain, norm):
    blocks = Draw(30, 40).array("uint8") // 128 * 255
    steepest = [blocks.repeat(side, 0).repeat(side, 1) for side in (1, 2, 3, 4)]
    assert check(photo(), 20.3 * gain, 150.7 * gain, size, norm).any()
    for src in steepest:
        assert check(src, 200 * gain, 800 * gain, size, norm).any()


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(
    "levels",
    [(150, 50), (80, 80), (0.5, 99.99), (-200, 90), (-5, -1), (-math.inf, 90), (9, 1e5), (9, 1e12)],
    ids=str,
)
def test_any_thresholds(levels, norm):
    for size in (3, 7):
        check(photo()[100:180, 200:350], *levels, size, norm)


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_one_strong_place_lights_a_whole_spiral(threads):
    pc.set_num_threads(threads)
    src = spiral(530, 700)
    for turned in (src, src[::-1, ::-1].copy(), src.T.copy()):
        assert check(turned, 50, 150).mean() > 0.19 * 255  # a line in each five
    assert not pc.canny(np.minimum(src, 20), 50, 150).any()


@pytest.mark.parametrize("shape", [(0, 0), (0, 40), (40, 0), (40, 40)], ids=str)
def test_empty_and_flat_images_have_no_edges(shape):
    assert_array_equal(pc.canny(np.full(shape, 9, np.uint8), -1, -1), np.zeros(shape))


def test_inside_a_pipeline():
    def steps(gray):
        return pc.dilate(pc.canny(pc.gaussian_blur(gray), 30, 90))

    assert_array_equal(pc.pipeline(steps)(photo()), steps(photo()))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"size": 4}, ValueError, "size must be 3, 5 or 7; got 4"),
        ({"norm": "max"}, ValueError, "norm must be one of 'l1', 'l2'"),
        ({"low": math.nan}, ValueError, "low must be a number or an infinity; got nan"),
        ({"high": "9"}, TypeError, "high must be a real number"),
        ({"src": np.zeros((4, 4, 3), np.uint8)}, ValueError, r"src must have shape \(H, W\)"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        pc.canny(**{"src": np.zeros((4, 4), np.uint8), "low": 1, "high": 2} | options)
