"""Otsu's level, equalisation and CLAHE, against OpenCV."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import tone as reference
from support.arrays import assert_identical
from support.effort import EMULATED

PHOTO = cv2.imread(str(Path(__file__).parents[2] / "examples" / "coffee.jpg"))
GRAY = np.ascontiguousarray(PHOTO[..., 1])
DEEP = (PHOTO.astype(np.uint16) * [150, 90, 17]).sum(2, np.uint16)
OPERATIONS = [pc.otsu_level, pc.equalize_histogram, pc.clahe]
TRIALS = 20 if EMULATED else 200


def opencv_level(x):
    return cv2.threshold(x, 0, 255, cv2.THRESH_OTSU)[0]


def crops(image, count):
    rng = np.random.default_rng(0)
    for top, left, height, width in rng.integers(1, 200, (count, 4)):
        yield image[top : top + height, left : left + width]


@pytest.fixture
def without_ipp():
    """Intel's library, which some builds of OpenCV call, rounds in another way."""
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    yield
    cv2.ipp.setUseIPP(before)


def test_otsu_level_is_opencvs(isa):
    for x in [GRAY, DEEP, *crops(GRAY, TRIALS), *crops(DEEP, TRIALS // 10)]:
        assert_identical(pc.otsu_level(x), np.array(opencv_level(x), x.dtype))


@pytest.mark.skipif(EMULATED, reason="OpenCV fuses multiplications and additions on Arm")
@pytest.mark.usefixtures("without_ipp")
def test_levels_that_tie_are_decided_as_in_opencv():
    rng = np.random.default_rng(0)
    for trial, (count, step, first, rows) in enumerate(rng.integers(1, 15, (TRIALS, 4))):
        levels = (np.arange(count) * step + first).astype("uint8" if trial % 10 else "uint16")
        x = np.tile(levels, (rows, 3))
        assert pc.otsu_level(x) == opencv_level(x)


def test_otsu_level_of_one_and_of_two_values():
    x = np.full((9, 300), 200, np.uint8)
    assert pc.otsu_level(x) == 0
    x[3, 5] = 17
    assert pc.otsu_level(x) == 17


@pytest.mark.parametrize("x", [GRAY, DEEP], ids=["uint8", "uint16"])
def test_otsu_level_is_a_level_inside_a_pipeline(x):
    def masks(x):
        level = pc.otsu_level(x)
        return pc.threshold(x, level), x > level

    bright = x > opencv_level(x)
    for function in (masks, pc.pipeline(masks)):
        assert_identical(function(x), (bright * np.uint8(255), bright))
    assert "otsu_level" in repr(pc.pipeline(masks).configure(x))


def test_equalisation_is_opencvs(isa):
    for x in [GRAY, GRAY // 64, GRAY & 0, GRAY | 255, *crops(GRAY, TRIALS)]:
        assert_array_equal(pc.equalize_histogram(x), cv2.equalizeHist(x))


def test_equalisation_of_16_bits_gives_each_level_its_rank(isa):
    darker = np.searchsorted(np.sort(DEEP, None), DEEP, "right") - (DEEP.min() == DEEP).sum()
    assert_allclose(pc.equalize_histogram(DEEP), darker * 65535 / darker.max(), atol=0.52)


@pytest.mark.parametrize(
    ("x", "clip_limit", "grid"),
    [
        (GRAY, 40, (8, 8)),
        (GRAY[:, 1:], 2, (8, 8)),
        (GRAY[3:], 0, (5, 1)),
        (GRAY[:7, :5], 2, (16, 9)),
        (GRAY > 99, 1e30, (40, 70)),
        (np.tile(GRAY, 4), 3.3, (1, 2)),
        (DEEP, 40, (4, 4)),
        (DEEP[1:, 2:] >> 9, 900, (1, 3)),
    ],
)
def test_clahe_is_opencvs(isa, x, clip_limit, grid):
    x = x.view(np.uint8) if x.dtype == bool else x
    expected = cv2.createCLAHE(min(clip_limit, 1e4), grid[::-1]).apply(x)
    found = pc.clahe(x, clip_limit=clip_limit, grid=grid)
    assert_allclose(found.astype(int), expected, atol=1)
    assert_identical(found, reference.clahe(x, clip_limit=clip_limit, grid=grid))


def test_clahe_blends_in_strips():
    def graded(x):
        return pc.bitwise_not(pc.clahe(x, clip_limit=2))

    x = np.tile(GRAY, (5, 4))
    assert_identical(pc.pipeline(graded)(x), graded(x))


@pytest.mark.parametrize("operation", [pc.equalize_histogram, pc.clahe])
@pytest.mark.parametrize("shape", [(0, 5), (5, 0, 3), (0, 4, 4, 1), (0, 4, 4, 3)])
def test_an_empty_image_stays_empty(operation, shape):
    assert operation(np.empty(shape, np.uint16)).shape == shape


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.__name__)
def test_bad_images_are_refused(operation):
    for shape in [(2, 2), (2, 2, 2, 3)]:
        with pytest.raises(TypeError, match="x must be an array of uint8 or uint16"):
            operation(np.zeros(shape, np.float32))
    for shape in [(4,), (2, 2, 0), (1, 2, 2, 0), (1, 1, 2, 2, 3)]:
        with pytest.raises(ValueError, match=r"x must have shape \(H, W\)"):
            operation(np.zeros(shape, np.uint8))


def test_an_empty_image_has_no_level():
    with pytest.raises(ValueError, match="x must have at least one pixel"):
        pc.otsu_level(GRAY[:0])


@pytest.mark.parametrize(
    ("name", "error", "values"),
    [
        ("clip_limit", ValueError, [-1, np.nan, np.inf]),
        ("clip_limit", TypeError, [None, "2"]),
        ("grid", ValueError, [0, (8, -1), (1, 2, 3), 1025, 10**30]),
        ("grid", TypeError, [2.5, None]),
    ],
)
def test_bad_options_are_refused(name, error, values):
    for value in values:
        with pytest.raises(error, match=f"{name} must .*; got "):
            pc.clahe(GRAY, **{name: value})
