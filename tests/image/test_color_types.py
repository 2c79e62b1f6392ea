"""HSV and Lab, pixel types other than uint8, odd sides, many channels, and batches."""

import itertools
import platform

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Draw
from cases import color as reference
from cases.color import MATRICES, MODELS, RGBS, draw_colors, wide_call
from support.arrays import assert_identical, beside_guard_page, map_arrays, scribbled
from support.effort import EMULATED, ISAS

WIDE_TYPES = ["uint16", "float16", "float32", "float64"]
SUBSAMPLED = ["nv12", "nv21", "i420"]


@pytest.fixture(scope="module")
def cube():
    levels = np.arange(0, 256, 15 if EMULATED else 5, dtype=np.uint8)
    return np.stack(np.meshgrid(levels, levels, levels), -1).reshape(len(levels), -1, 3)


def test_hsv_has_opencvs_bytes(isa):
    """Each quotient has a divisor from 1 to 255, and each is met."""
    value, least = np.indices((256, 256), np.uint8)
    rgb = np.dstack([value, least, Draw(256, 256).array("uint8")])[:, :: 8 if EMULATED else 1]
    ours, theirs = pc.color_convert(rgb, "rgb", "hsv"), cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    assert_array_equal(ours[..., ::2], theirs[..., ::2])
    # OpenCV's saturation is another on Arm, so this spells out what it is on x86.
    top, spread = rgb.max(2).astype(int), np.ptp(rgb, axis=2)
    reciprocal = np.rint((255 << 12) / top.clip(1)).astype(int)
    assert_array_equal(ours[..., 1], spread * reciprocal + 2048 >> 12)
    assert_allclose(ours.astype(int), theirs, rtol=0, atol=platform.machine() != "x86_64")


@pytest.mark.parametrize(
    ("source", "target", "from_opencv"), [("hsv", "rgb", 1), ("rgb", "lab", 3), ("lab", "rgb", 2)]
)
def test_bytes_over_the_colour_cube(cube, source, target, from_opencv):
    ours = pc.color_convert(cube, source, target).astype(int)
    assert_allclose(ours, reference.remodel(cube, source, target), rtol=0, atol=0.55)
    theirs = cv2.cvtColor(cube, getattr(cv2, f"COLOR_{source}2{target}".upper()))
    assert_allclose(ours, theirs, rtol=0, atol=from_opencv)


@pytest.mark.parametrize(("model", "tolerance"), [("hsv", 0.01), ("lab", 0.5)])
def test_floats_have_opencvs_ranges_and_come_back(cube, model, tolerance):
    rgb = cube / np.float32(255)
    there = pc.color_convert(rgb, "rgb", model)
    theirs = cv2.cvtColor(rgb, getattr(cv2, f"COLOR_RGB2{model.upper()}"))
    assert_allclose(there, theirs, rtol=0, atol=tolerance)
    assert_allclose(pc.color_convert(there, model, "rgb"), rgb, rtol=0, atol=3e-5)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_wide_gray_alpha_and_yuv_agree_with_opencv(dtype):
    rgb, tolerance = draw_colors(Draw(5, 70), "rgb", dtype), 1e-3 * reference.white_of(dtype)
    assert_array_equal(pc.color_convert(rgb, "rgb", "bgra"), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA))
    gray = pc.color_convert(rgb, "rgb", "gray").astype(float)
    assert_allclose(gray, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rtol=0, atol=tolerance / 30)
    y, u, v = pc.color_convert(rgb, "rgb", "yuv444", full_range=True).astype(float)
    theirs = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
    assert_allclose(np.dstack([y, v, u]), theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", ["uint8", *WIDE_TYPES])
def test_every_pair_is_accurate_with_the_same_bytes_on_every_isa(dtype):
    pairs = [*itertools.product(RGBS, MODELS), *itertools.product(MODELS, RGBS)]
    if dtype != "uint8":
        pairs += itertools.product(["gray", "yuv444", *RGBS], repeat=2)
    draw = Draw(2, 150)
    for source, target in pairs:
        call, results = wide_call(draw, source, target, dtype, **draw.choice(MATRICES)), []
        for isa in ISAS:
            pc.set_isa(isa)
            results.append(call(pc.color_convert))
            assert_identical(results[-1], results[0], (isa, call))
        assert results[0].dtype == dtype
        call.check(results[0], call(reference.color_convert))


@pytest.mark.parametrize(("source", "target"), [("hsv", "lab"), ("gray", "hsv"), ("lab", "nv12")])
def test_other_pairs_go_through_rgb(source, target):
    src = draw_colors(Draw(6, 40), source, "uint8")
    rgb = pc.color_convert(src, source, "rgb")
    assert_array_equal(pc.color_convert(src, source, target), pc.color_convert(rgb, "rgb", target))


def test_a_hue_may_go_round_the_circle():
    hsv = np.float32([[[-120, 1, 1], [240, 1, 1], [600, 1, 1]]])
    assert_allclose(pc.color_convert(hsv, "hsv", "rgb"), [[[0, 0, 1]] * 3], atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_nan_propagates(isa, model):
    pixels = np.where(np.eye(3), np.nan, 0.5).astype("float32")[None]
    assert np.isnan(pc.color_convert(pixels, "rgb", model)).all()
    assert np.isnan(pc.color_convert(pixels, model, "rgb")).any(2).all()


@pytest.mark.parametrize("format", SUBSAMPLED)
@pytest.mark.parametrize("size", [(1, 1), (5, 7), (4, 131), (3, 130)], ids=str)
def test_odd_sides_are_as_if_the_last_pixels_were_repeated(isa, format, size):
    rgb = draw_colors(Draw(*size), "rgb", "uint8")
    even = np.pad(rgb, [(0, size[0] % 2), (0, size[1] % 2), (0, 0)], "edge")
    frame, part = pc.color_convert(even, "rgb", format), np.s_[: size[0], : size[1]]
    luma, *chroma = reference.planes_of(frame, format)
    planes = (luma[part].copy(), *chroma)
    assert_identical(tuple(pc.color_convert(rgb, "rgb", format)), planes)

    given, out = map_arrays(
        lambda array: beside_guard_page(array, at_end=True), (planes, map_arrays(scribbled, planes))
    )
    pc.color_convert(given, format, format, out=out)
    assert_identical(out, planes)
    decoded = pc.color_convert(frame, format, "bgr")[part]
    assert_array_equal(pc.color_convert(given, format, "bgr"), decoded)
    apart = [pc.channel_extract(given, name, format=format) for name in "yuv"]
    assert_identical(tuple(pc.channel_combine(apart, format=format)), planes)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "int32", "float64"])
def test_any_channels_come_apart_and_together(isa, dtype):
    for count in 1, 2, 3, 4, 5, 6, 8, 12, 35:
        image = Draw(2, 70).array("uint16", (2, 70, count)).astype(dtype)
        planes = [pc.channel_extract(image, channel) for channel in range(count)]
        assert_array_equal(planes, image.transpose(2, 0, 1), strict=True)
        assert_array_equal(pc.channel_combine(planes), image, strict=True)
        assert_array_equal(pc.channel_combine(np.array(planes)), image)


def test_planes_may_have_a_channel_axis():
    image = draw_colors(Draw(3, 40), "rgb", "uint8")
    assert_array_equal(pc.channel_combine([*np.dsplit(image, 3)[:2], image[..., 2]]), image)


@pytest.mark.parametrize("target", ["gray", "bgra", "hsv", "lab", "nv12", "yuv444"])
def test_a_batch_is_converted_image_by_image(target):
    batch = Draw(4, 6).array("uint8", (3, 4, 6, 3))
    expected = [np.atleast_3d(pc.color_convert(image, "rgb", target)) for image in batch]
    assert_array_equal(pc.color_convert(batch, "rgb", target), expected, strict=True)


@pytest.mark.parametrize("count", [3, 6])
def test_a_batch_comes_apart_and_together(count):
    batch = Draw(4, 6).array("uint8", (2, 4, 5, count))
    planes = [pc.channel_extract(batch, channel) for channel in range(count)]
    assert_array_equal(planes, np.moveaxis(batch, 3, 0)[..., None], strict=True)
    assert_array_equal(pc.channel_combine(planes), batch)
    assert_array_equal(pc.channel_combine(np.stack(planes, 1)[..., 0]), batch)
    assert_array_equal(pc.channel_combine([planes[0]] * 2), batch[..., [0, 0]])


def test_editing_a_channel_works_on_strips():
    def steps(rgb):
        hsv = pc.color_convert(rgb, "rgb", "hsv")
        h, s, v = (pc.channel_extract(hsv, channel) for channel in range(3))
        return pc.color_convert(pc.channel_combine([h, pc.bitwise_not(s), v]), "hsv", "lab")

    rgb = draw_colors(Draw(400, 350), "rgb", "uint8")
    assert_array_equal(pc.pipeline(steps)(rgb), steps(rgb))
