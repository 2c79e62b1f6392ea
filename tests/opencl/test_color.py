"""Colour on a device has the CPU's bytes."""

import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from cases.color import MATRICES, PAIRS, PLANAR, color_convert, draw_image, planes_of, wide_call
from support.arrays import assert_identical, map_arrays, padded, scribbled
from support.device import on_device, sample, to_device, to_host

# Each arrangement is read and written, and each kind of arithmetic is used.
USUAL_PAIRS = [
    ("nv21", "rgb"),
    ("bgra", "i420"),
    ("i420", "uyvy"),
    ("yuyv", "nv12"),
    ("rgb", "bgra"),
    ("bgr", "gray"),
    ("gray", "yuv444"),
]


@pytest.mark.parametrize(("source", "target"), sample(PAIRS, quick=USUAL_PAIRS, paths=[]))
def test_conversions_across_groups_and_in_separate_planes(source, target):
    for size, options in zip([(2, 2), (6, 1030), (35, 531), (8, 1024)], MATRICES, strict=True):
        src = draw_image(Draw(*size), source, target)
        expected = pc.color_convert(src, source, target, **options)
        assert_identical(on_device(pc.color_convert)(src, source, target, **options), expected)

        planes = planes_of(src, source) if source in PLANAR else src
        wanted = planes_of(expected, target) if target in PLANAR else expected
        given, out = map_arrays(
            lambda array: to_device(padded(array)), (planes, map_arrays(scribbled, wanted))
        )
        pc.color_convert(given, source, target, out=out, **options)
        assert_identical(to_host(out), wanted, size)


def test_float_channels_keep_their_bits():
    bits = Draw(3, 131).rng.integers(0, 2**32, (3, 3, 131), np.uint32) | 0x7F800000
    image = on_device(pc.channel_combine)(bits.view(np.float32))
    assert_identical(image.view(np.uint32), np.moveaxis(bits, 0, -1))
    assert_identical(on_device(pc.channel_extract)(image, 2).view(np.uint32), bits[2])


@pytest.mark.parametrize("size", [(0, 4), (4, 0)], ids=str)
def test_empty_images(size):
    src = np.zeros((*size, 3), np.uint8)
    for target in ("nv12", "gray", "yuv444"):
        expected = pc.color_convert(src, "rgb", target)
        assert_identical(on_device(pc.color_convert)(src, "rgb", target), expected)


@pytest.mark.parametrize("format", sample(PLANAR[:3], quick=["i420"], paths=[]))
def test_odd_sides(format):
    for size in (1, 1), (5, 531):
        rgb = draw_image(Draw(*size), "rgb")
        planes = tuple(pc.color_convert(rgb, "rgb", format))
        assert_identical(tuple(on_device(pc.color_convert)(rgb, "rgb", format)), planes)
        decoded = pc.color_convert(planes, format, "rgb")
        assert_identical(on_device(pc.color_convert)(planes, format, "rgb"), decoded)


MODEL_PAIRS = [
    (*pair, dtype)
    for dtype in ("uint8", "uint16", "float16", "float32", "float64")
    for pair in [("bgr", "hsv"), ("hsv", "rgba"), ("rgb", "lab"), ("lab", "bgr"), ("rgb", "bgra")]
]


@pytest.mark.parametrize(
    ("source", "target", "dtype"), sample(MODEL_PAIRS, quick=MODEL_PAIRS[:4], paths=[])
)
def test_hsv_lab_and_wide_types(source, target, dtype):
    call = wide_call(Draw(100, 531), source, target, dtype)
    result = call(on_device(pc.color_convert))
    call.check(result, call(color_convert))
    if result.dtype.kind == "u":
        assert_identical(result, call(pc.color_convert))


def test_wide_yuv_in_separate_planes():
    planes = tuple(np.random.default_rng(0).integers(0, 2**16, (3, 5, 37), np.uint16))
    ours = on_device(pc.color_convert)(planes, "yuv444", "rgb")
    np.testing.assert_array_equal(ours, pc.color_convert(planes, "yuv444", "rgb"), strict=True)
