"""What the contract case of `resize` leaves out: other libraries, every ratio and wild values."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pycompute as pc
from cases import Draw, resizing

PHOTO = cv2.imread(str(Path(__file__).parents[2] / "examples" / "coffee.jpg"))[:300, :400].copy()
SHAPES = [(200, 267), (150, 200), (75, 100), (100, 100), (7, 9), (1, 1), (431, 777)]

each_filter = pytest.mark.parametrize("interpolation", list(resizing.FILTERS))
each_interpolation = pytest.mark.parametrize("interpolation", list(pc.Interpolation))


def distance(a, b):
    assert a.shape == b.shape
    return abs(a.astype(np.float64) - b).max()


def black_and_white(*shape):
    return Draw(*shape[:2]).rng.choice(np.uint8([0, 255]), shape)


def by_pillow(src, shape, interpolation):
    resample = Image.Resampling[interpolation.upper()]
    image = Image.fromarray(src)
    if int(Image.__version__.split(".")[0]) < 13 and resizing.goes_down_first(src, shape):
        image = image.resize((image.width, shape[0]), resample)
    return np.asarray(image.resize(shape[::-1], resample))


@each_filter
def test_uint8_is_within_one_of_pillow(isa, interpolation):
    blocks = black_and_white(30, 40).repeat(7, 0).repeat(9, 1)  # whose edges overshoot
    for src in (PHOTO, blocks, black_and_white(90, 130)):
        for shape in [*SHAPES, (400, 50), (40, 500)]:
            ours = pc.resize(src, shape, interpolation=interpolation)
            assert distance(ours, by_pillow(src, shape, interpolation)) <= 1


@each_filter
def test_float32_agrees_with_pillow(interpolation):
    src = PHOTO[..., 0].astype(np.float32)
    for shape in SHAPES:
        ours = pc.resize(src, shape, interpolation=interpolation)
        assert distance(ours, by_pillow(src, shape, interpolation)) < 3e-4


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_photo_agrees_with_opencv_without_antialiasing(isa, shape):
    for interpolation, flag in [("bilinear", cv2.INTER_LINEAR), ("area", cv2.INTER_AREA)]:
        ours = pc.resize(PHOTO, shape, interpolation=interpolation, antialias=False)
        assert distance(ours, cv2.resize(PHOTO, shape[::-1], interpolation=flag)) <= 1


def test_shrinking_keeps_thin_lines():
    lines = np.zeros((64, 64), np.uint8)
    lines[:, ::4] = 255
    assert_allclose(pc.resize(lines, (16, 16))[:, 1:-1], 64, atol=1)
    assert not pc.resize(lines, (16, 16), antialias=False).any()


@each_interpolation
def test_every_small_ratio_is_within_one_of_exact(isa, interpolation):
    for channels in range(1, 6):
        src = black_and_white(17, 61, channels)
        for width in range(1, 71):
            shape = 1 + width % 19, width
            options = {"interpolation": interpolation, "antialias": (width + channels) % 2 == 0}
            exact = resizing.resize(src, shape, **options)
            assert distance(pc.resize(src, shape, **options), exact) < 1


@each_interpolation
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_a_channel_does_not_depend_on_the_others(isa, interpolation, dtype):
    src = Draw(12, 700).array(dtype, (12, 700, 19))  # in several blocks of columns
    for shape in [(6, 350), (3, 175), (15, 811)]:
        whole = pc.resize(src, shape, interpolation=interpolation)
        for part in (np.s_[..., 18], np.s_[..., 2:5], np.s_[..., 4:12]):
            assert_array_equal(
                pc.resize(src[part], shape, interpolation=interpolation), whole[part]
            )


@each_interpolation
def test_the_extremes_of_each_type_stay_flat(interpolation):
    reals = [np.finfo(each).max for each in (np.float16, np.float32, np.float64)]
    for value in [np.uint8(255), np.uint16(65535), np.int16(-32768), *reals]:
        for shape in [(8, 8), (3, 2), (29, 333)]:
            result = pc.resize(np.full((16, 150), value), shape, interpolation=interpolation)
            assert_allclose(result / value, 1, 2e-6)


@pytest.mark.parametrize("interpolation", ["area", "lanczos"])
def test_a_long_mean_is_exact(interpolation):
    for shape in [(1, 100_000), (100_000, 1)]:
        for value in (np.float32(0.1), np.uint8(255), np.uint16(65533)):
            assert pc.resize(np.full(shape, value), (1, 1), interpolation=interpolation) == value


@each_filter
def test_a_nan_spreads_no_further_than_the_filter(isa, interpolation):
    src = np.ones((40, 50), np.float32)
    src[20, 25] = np.nan
    down, across = (resizing.weights(*each, interpolation, True) for each in [(40, 17), (50, 71)])
    result = pc.resize(src, (17, 71), interpolation=interpolation)
    assert_array_equal(np.isnan(result), np.outer(down[:, 20], across[:, 25]) != 0)


@pytest.mark.parametrize("dtype", [bool, "int8", "int64", "complex64", "complex128"])
def test_nearest_takes_any_dtype(isa, dtype):
    for channels in (1, 2, 3, 17):
        src = (Draw(9, 40).array("int8", (9, 40, channels)) // 64).astype(dtype)
        expected = resizing.resize(src, (5, 57), "nearest")
        assert_array_equal(pc.resize(src, (5, 57), interpolation="nearest"), expected, strict=True)


def test_a_size_may_be_an_array():
    assert pc.resize(PHOTO, np.array(PHOTO.shape[:2]) // 2).shape == (150, 200, 3)


def test_a_batch_is_resized_image_by_image():
    batch = Draw(20, 30).array("uint8", (3, 20, 30, 3))
    assert_array_equal(pc.resize(batch, (9, 11)), [pc.resize(each, (9, 11)) for each in batch])


@pytest.mark.parametrize("interpolation", ["area", "bicubic", "lanczos"])
def test_warps_refuse_what_only_resize_takes(interpolation):
    with pytest.raises(ValueError, match=r"interpolation must be one of 'nearest', 'bilinear'"):
        pc.warp_affine(PHOTO, np.eye(2, 3), (5, 5), interpolation=interpolation)
