"""The linear filters on every pixel type, any channels and every border."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import pycompute as pc
from cases import Draw
from cases import filters as reference
from support import filtered_types
from support.arrays import assert_identical
from support.digests import integers
from support.effort import EMULATED, ISAS
from support.filtered_types import FILTERS, MEANS, TYPES
from support.photo import photo


@pytest.mark.parametrize("name", FILTERS)
def test_every_type_with_any_channels_and_border(name):
    operation = FILTERS[name][0]
    shapes = [((10, 70), [3, 8]), ((2, 3), [1, 70]), ((9, 700), [1])][: 1 if EMULATED else None]
    for dtype in TYPES:
        for size, channels in shapes[1:2] if name == "box 200" and not EMULATED else shapes:
            for call in filtered_types.calls(name, dtype, size, channels):
                first = call(operation)
                filtered_types.check(name, call, first)
                for isa in ISAS if integers(first) else ():
                    pc.set_isa(isa)
                    assert_identical(call(operation), first, (isa, call))


@pytest.mark.parametrize("name", MEANS)
def test_the_ends_of_each_type_blur_to_themselves(name):
    for dtype in TYPES:
        filtered_types.check_flat(lambda operation: operation, name, dtype)


def test_the_longest_gaussian_keeps_16_bits_flat():
    flat = np.full((3, 40), 65535, np.uint16)
    for sigma in (7.0, 60.0, 170.0, 1e4):
        assert_identical(pc.gaussian_blur(flat, size=1023, sigma=sigma), flat)


def test_16_bits_give_opencvs_bytes():
    src = photo(3)[:90, :200] * np.uint16(256) + photo(3)[90:180, :200]
    for size in (3, 5):
        assert_identical(pc.gaussian_blur(src, size=size), cv2.GaussianBlur(src, (size, size), 0))
    assert_identical(pc.pyramid_down(src), cv2.pyrDown(src))
    assert_identical(pc.box_blur(src, size=7), cv2.blur(src, (7, 7)))


def test_taps_may_be_float16():
    src, taps = Draw(9, 20).array("float16", special=False), np.float16([[0.5, -1, 0.1]])
    assert_identical(pc.filter2d(src, taps), pc.filter2d(src, taps.astype(np.float32)))


def test_a_sigma_for_each_axis_as_scipy():
    src = Draw(40, 50).array("float64", special=False)
    for sigma in [(3, 0), (0, 1.5), (1, 2), 0]:
        blurred = pc.gaussian_blur(src, sigma=sigma, border="reflect")
        assert_allclose(blurred, ndimage.gaussian_filter(src, sigma), atol=1e-12)


def test_a_sigma_of_0_beside_a_size_is_opencvs():
    src = photo()[:40, :50]
    assert_identical(pc.gaussian_blur(src, size=5, sigma=0), cv2.GaussianBlur(src, (5, 5), 0))


def test_even_boxes_are_anchored_as_opencvs():
    src = photo(1, "float32")[:40, :50]
    assert_allclose(pc.box_blur(src, size=(4, 10)), cv2.blur(src, (10, 4)), atol=1e-3)


@pytest.mark.parametrize("border", ["reflect", "wrap", "constant"])
def test_long_filters_across_bands_and_chunks(isa, border):
    src = Draw(45, 1500).array("int16")
    assert_identical(
        pc.box_blur(src, size=(12, 21), border=border),
        reference.box_blur(src, size=(12, 21), border=border),
    )
    halves, options = src.astype(np.float16), {"size": (11, 9), "sigma": 2.0, "border": border}
    blurred = pc.gaussian_blur(halves.astype(np.float32), **options)
    assert_identical(pc.gaussian_blur(halves, **options), blurred.astype(np.float16))


def test_the_first_column_of_an_even_box_may_be_a_window():
    kernel = pc.box_blur.configure(src := photo(1, "float32")[:9, :50], size=(2, 10))
    kernel.run(kernel.window()[:, :1])
    assert_identical(kernel.out[:, 0], pc.box_blur(src, size=(2, 10))[:, 0])


def test_wrapping_sees_the_far_side_in_a_pipeline():
    def twice(image):
        return pc.box_blur(pc.gaussian_blur(image, border="wrap"), size=(9, 1), border="wrap")

    src = photo(3)
    assert_identical(pc.pipeline(twice)(src), twice(src))
    assert_identical(twice(np.roll(src, (5, 7), (0, 1))), np.roll(twice(src), (5, 7), (0, 1)))


def test_a_batch_is_filtered_image_by_image():
    batch = Draw(9, 20).array("uint16", (3, 9, 20, 2))
    for name in ("gaussian 19", "box 5", "pyramid", "whole taps"):
        operation, options, _ = FILTERS[name]
        each = [operation(image, **options, border_value=(1, 2)) for image in batch]
        assert_identical(operation(batch, **options, border_value=(1, 2)), np.stack(each))
    assert_identical(pc.sobel(batch).gy[2], pc.sobel(batch[2]).gy)
    assert_identical(pc.gaussian_pyramid(batch, 3)[2][1], pc.gaussian_pyramid(batch[1], 3)[2])
