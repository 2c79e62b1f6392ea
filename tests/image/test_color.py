"""The colour family beyond the contract: every pair of formats, outside oracles and hard inputs."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycompute as pc
from cases import Draw
from cases import color as reference
from cases.color import ACCURACY, FORMATS, MATRICES, PLANAR, YUVS, draw_image, planes_of
from support.acl import acl_cases
from support.arrays import (
    arrays_in,
    assert_identical,
    beside_guard_page,
    map_arrays,
    margins_intact,
    padded,
    scribbled,
    upside_down,
)
from support.effort import EMULATED, ISAS


def distance(a, b):
    assert a.shape == b.shape
    return abs(a.astype(float) - b).max()


def zeros(*shape, dtype="uint8"):
    return np.zeros(shape, dtype)


def forms_of(image, format):
    return [image, planes_of(image, format)] if format in PLANAR else [image]


@pytest.fixture(scope="module")
def photo():
    bgr = cv2.imread(str(Path(__file__).parents[2] / "examples" / "coffee.jpg"))
    return cv2.cvtColor(bgr[:398, :598], cv2.COLOR_BGR2RGB)


@pytest.mark.parametrize("source", FORMATS)
def test_every_pair_is_accurate_with_the_same_bytes_on_every_isa(source):
    for target, options in itertools.product(FORMATS, MATRICES):
        src = draw_image(Draw(6, 77), source, target)
        results = []
        for isa in ISAS:
            pc.set_isa(isa)
            results.append(pc.color_convert(src, source, target, **options))
            assert_identical(results[-1], results[0], (isa, target, options))
        exact = reference.color_convert(src, source, target, **options)
        assert distance(results[0], exact) <= ACCURACY, (target, options)


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("size", [(2, 2), (6, 34), (2, 8230)], ids=str)
def test_every_pair_stays_inside_its_arrays_and_planes(isa, source, size):
    layouts = [padded, upside_down, lambda array: beside_guard_page(array, at_end=True)]
    for target in FORMATS:
        image = draw_image(Draw(*size), source, target)
        whole = pc.color_convert(image, source, target)
        forms = itertools.product(forms_of(image, source), forms_of(whole, target), layouts)
        for src, expected, layout in forms:
            out = map_arrays(layout, map_arrays(scribbled, expected))
            pc.color_convert.configure(map_arrays(layout, src), source, target, out=out).run()
            assert_identical(out, expected, target)
            assert layout is not padded or all(map(margins_intact, arrays_in(out)))


@pytest.mark.parametrize("options", MATRICES, ids=str)
@pytest.mark.parametrize(
    ("source", "target"), [("rgb", "yuv444"), ("yuv444", "rgb"), ("rgb", "gray")]
)
def test_accuracy_over_the_colour_cube(source, target, options):
    levels = np.arange(0, 256, 15 if EMULATED else 3, dtype=np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels)).reshape(3, len(levels), -1)
    src = np.dstack(cube) if source == "rgb" else cube
    exact = reference.color_convert(src, source, target, **options)
    assert distance(pc.color_convert(src, source, target, **options), exact) <= ACCURACY


@pytest.mark.parametrize("options", MATRICES, ids=str)
def test_grays_stay_gray(options):
    gray = np.arange(256, dtype=np.uint8).reshape(2, 128).repeat(2, 0)
    rgb = np.dstack([gray] * 3)
    assert_array_equal(pc.color_convert(rgb, "rgb", "gray", **options), gray)
    nv12 = pc.color_convert(rgb, "rgb", "nv12", **options)
    assert (nv12[4:] == 128).all()
    assert not np.ptp(pc.color_convert(nv12, "nv12", "rgb", **options), axis=2).any()


def test_only_results_are_clamped():
    below_black = np.uint8([0, 128, 255]).reshape(3, 1, 1)
    assert pc.color_convert(below_black, "yuv444", "rgb").tolist() == [[[184, 0, 0]]]


def test_averaged_chroma_rounds_ties_up(isa):
    square = np.uint8([[[0, 0], [0, 0]], [[0, 0], [1, 1]], [[1, 0], [0, 0]]])
    assert pc.color_convert(square, "yuv444", "nv12")[2].tolist() == [1, 0]
    yuyv = np.uint8([[[0, 4], [0, 255]], [[0, 5], [0, 255]]])
    assert pc.color_convert(yuyv, "yuyv", "nv12")[2].tolist() == [5, 255]


@pytest.mark.parametrize("source", ["nv12", "nv21", "i420", "yuyv", "uyvy"])
@pytest.mark.parametrize("target", ["rgb", "bgra"])
def test_decoding_a_photo_agrees_with_opencv(photo, source, target):
    frame = pc.color_convert(photo, "rgb", source)
    theirs = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2{target}_{source}".upper()))
    assert distance(pc.color_convert(frame, source, target), theirs) <= 1


def test_encoding_a_photo_agrees_with_opencv(photo):
    gray = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    assert distance(pc.color_convert(photo, "rgb", "gray"), gray) <= 1
    y, v, u = cv2.split(cv2.cvtColor(photo, cv2.COLOR_RGB2YCrCb))
    ours = pc.color_convert(photo, "rgb", "yuv444", full_range=True)
    assert distance(ours, np.stack([y, u, v])) <= 1
    # OpenCV takes the chroma of one pixel in four, which is their mean where all are alike.
    blocks = photo[::2, ::2].repeat(2, 0).repeat(2, 1)
    i420 = cv2.cvtColor(blocks, cv2.COLOR_RGB2YUV_I420)
    assert distance(pc.color_convert(blocks, "rgb", "i420"), i420) <= 1


def test_moving_channels_agrees_with_opencv(photo):
    bgra = cv2.cvtColor(photo, cv2.COLOR_RGB2BGRA)
    assert_array_equal(pc.color_convert(photo, "rgb", "bgra"), bgra)
    assert_array_equal(pc.channel_extract(bgra, 2), cv2.extractChannel(bgra, 2))
    assert_array_equal(pc.channel_combine(cv2.split(bgra)), bgra)


def test_agrees_with_arm():
    for params, inputs, outputs in acl_cases("color_convert"):
        source, target = (params[f"{end}_format"].replace("iyuv", "i420") for end in ("src", "dst"))
        out = map_arrays(scribbled, tuple(outputs.values()))
        src = inputs.get("src", tuple(inputs.values()))
        pc.color_convert(src, source, target, standard="bt709", full_range=True, out=out)
        for ours, theirs in zip(out, outputs.values(), strict=True):
            assert distance(ours, theirs) <= 1, params


def test_planes_come_back_by_name_and_can_be_bound():
    rgb = draw_image(Draw(6, 40), "rgb")
    y, vu = zeros(6, 40), zeros(3, 40)
    result = pc.color_convert(rgb, "rgb", pc.ColorFormat.NV21, out=(y, vu))
    assert result.y is y
    assert result.vu is vu
    stacked = pc.color_convert(rgb, "rgb", "nv21")
    assert_array_equal(np.vstack(result), stacked)
    kernel = pc.color_convert.configure((zeros(6, 40), zeros(3, 40)), "nv21", "rgb")
    kernel.bind((y, vu))
    kernel.run()
    assert_array_equal(kernel.out, pc.color_convert(stacked, "nv21", "rgb"))


@pytest.mark.parametrize(
    ("source", "target", "steps"),
    [
        ("rgb", "gray", (1, 1)),
        ("nv12", "rgb", (1, 2, 3)),
        ("rgb", "yuyv", (1, 2, 2)),
        ("i420", "yuv444", (3, 1, 2)),
        ("rgb", "nv12", None),
    ],
)
def test_windows_keep_chroma_together(source, target, steps):
    kernel = pc.color_convert.configure(draw_image(Draw(8, 12), source), source, target)
    assert kernel.is_parallelisable() == (steps is not None)
    assert kernel.window().steps == (steps or kernel.out.shape)
    assert kernel.border_size() == (0, 0, 0, 0)


def check_fused(steps, *inputs):
    """As a pipeline, whole and in a window, the steps give the same bytes."""
    expected = steps(*inputs)
    kernel = pc.pipeline(steps).configure(*inputs, out=scribbled(expected))
    if kernel.is_parallelisable():
        for window in kernel.window().split(3)[1], kernel.window()[33:301, 6:38]:
            kernel.run(window)
            assert_array_equal(kernel.out[window.slices], expected[window.slices])
    kernel.run()
    assert_array_equal(kernel.out, expected)


@pytest.mark.parametrize("format", FORMATS)
def test_conversions_work_on_strips(format):
    def there_and_back(rgb):
        there = pc.bitwise_not(pc.color_convert(pc.bitwise_not(rgb), "rgb", format))
        return pc.color_convert(pc.color_convert(there, format, "bgra"), "bgra", "gray")

    check_fused(there_and_back, draw_image(Draw(362, 422), "rgb"))


@pytest.mark.parametrize("format", YUVS)
def test_planes_and_channels_work_on_strips(format):
    def decode(src):
        src = tuple(map(pc.bitwise_not, src)) if format in PLANAR else pc.bitwise_not(src)
        rgb = pc.color_convert(src, format, "rgb")
        planes = [pc.channel_extract(rgb, channel) for channel in (2, 0)]
        return pc.channel_extract(pc.channel_combine(planes), 1)

    def chroma(y, u, v):
        image = pc.channel_combine(list(map(pc.bitwise_not, (y, u, v))), format=format)
        return pc.channel_extract(image, "v", format=format)

    image = draw_image(Draw(726, 790), format)
    check_fused(decode, forms_of(image, format)[-1])
    check_fused(chroma, *map(np.ascontiguousarray, reference.split_yuv(image, format)))


@pytest.mark.parametrize("offset", [0, 4])
def test_images_that_are_written_around_the_cache(offset):
    planes = Draw(1, 1).array("uint8", (4, 1030, 5124), special=False)
    rgba = zeros(planes.size + offset)[offset:].reshape(1030, 5124, 4)
    pc.channel_combine(planes, out=rgba)
    assert np.array_equal(rgba.transpose(2, 0, 1), planes)
    bgra = pc.color_convert(rgba, "rgba", "bgra")
    assert np.array_equal(bgra.transpose(2, 0, 1), planes[[2, 1, 0, 3]])


def test_float_channels_keep_their_bits(isa):
    bits = Draw(3, 50).array("uint32", (3, 50, 3), special=False) | 0x7F800001
    planes = [pc.channel_extract(bits.view("float32"), channel) for channel in range(3)]
    assert_array_equal(pc.channel_combine(planes).view("uint32"), bits)


@pytest.mark.parametrize("size", [(0, 4), (4, 0)], ids=str)
@pytest.mark.parametrize("format", FORMATS)
def test_empty_images(format, size):
    there = pc.color_convert(zeros(*size, 3), "rgb", format)
    assert pc.color_convert(there, format, "rgba").shape == (*size, 4)


@pytest.mark.parametrize(
    ("src", "source", "target", "error", "message"),
    [
        (zeros(4, 4, 3, dtype="float32"), "rgb", "i420", TypeError, "uint8 for i420; got float32"),
        (zeros(4, 4, 3, dtype="int16"), "rgb", "hsv", TypeError, "src .* for hsv; got int16"),
        (zeros(4, 4, 3, dtype="int32"), "rgb", "bgr", TypeError, "src .*; got .*int32"),
        (zeros(4, 4, 4), "rgb", "gray", ValueError, r"src .* \(H, W, 3\) for rgb; got \(4, 4, 4\)"),
        (zeros(4, 4, 3), "gray", "rgb", ValueError, r"src .* \(H, W\) for gray"),
        (zeros(3, 5, 3), "rgb", "yuyv", ValueError, "src .* even width for yuyv; got 3 rows of 5"),
        (zeros(3, 5, 2), "uyvy", "rgb", ValueError, "src .* even width for uyvy"),
        (zeros(4, 4), "nv12", "rgb", ValueError, r"src .* \(H·3/2, W\).*\(y, uv\); got \(4, 4\)"),
        (zeros(6, 5), "i420", "rgb", ValueError, "src .* even H and W for i420, or be the planes"),
        (zeros(4, 4, 3), "yuv444", "rgb", ValueError, r"src .* \(3, H, W\)"),
        ((zeros(4, 4),) * 2, "i420", "rgb", ValueError, r"src .* 3 planes \(y, u, v\).*got 2"),
        ((zeros(4, 4),) * 2, "nv12", "rgb", ValueError, r"src\[1\] .* \(2, 2, 2\) or \(2, 4\)"),
        ((zeros(4, 4, 1), zeros(2, 4)), "nv12", "rgb", ValueError, r"src\[0\] .* \(H, W\)"),
        ((zeros(4, 4), zeros(2, 4, dtype="int16")), "nv12", "rgb", TypeError, r"src\[1\]"),
        (zeros(4, 4), "grey", "rgb", ValueError, "source must be one of 'gray', .*got 'grey'"),
        (zeros(4, 4), "gray", 7, TypeError, "target must be one of"),
    ],
)
def test_bad_conversions_are_refused(src, source, target, error, message):
    with pytest.raises(error, match=message):
        pc.color_convert(src, source, target)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"standard": "bt2020"}, ValueError, "standard must be one of 'bt601', 'bt709'"),
        ({"full_range": "yes"}, TypeError, "full_range"),
        ({"out": (zeros(4, 4),) * 3}, ValueError, r"out .* 2 planes \(y, uv\)"),
        ({"out": (zeros(4, 4), zeros(2, 2))}, ValueError, r"out\[1\] .* got \(2, 2\)"),
        ({"out": (zeros(4, 4), None)}, TypeError, "out must be a writable array"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        pc.color_convert(zeros(4, 4, 3), "rgb", "nv12", **options)


@pytest.mark.parametrize(
    ("src", "channel", "format", "error", "message"),
    [
        (zeros(4, 4, 3), 3, None, ValueError, "channel must be from 0 to 2; got 3"),
        (zeros(4, 4, 3), -1, None, ValueError, "channel must be from 0 to 2; got -1"),
        (zeros(4, 4, 3), 1.5, None, TypeError, "channel"),
        (zeros(4, 4, 3), "y", None, TypeError, "channel .* unless format is given"),
        (zeros(6, 4), "r", "nv12", ValueError, "channel must be 'y', 'u', 'v'"),
        (zeros(4, 4, 3), 0, "rgb", ValueError, "format must be None or one of 'nv12'"),
    ],
)
def test_bad_extractions_are_refused(src, channel, format, error, message):
    with pytest.raises(error, match=message):
        pc.channel_extract(src, channel, format=format)


@pytest.mark.parametrize(
    ("planes", "format", "error", "message"),
    [
        ([], None, ValueError, "planes must hold at least one array"),
        (zeros(4, 4), None, ValueError, r"planes .* got one of shape \(4, 4\)"),
        ([zeros(4)], None, ValueError, r"planes\[0\] must have shape \(H, W\)"),
        ([zeros(4, 4), zeros(4, 5)], None, ValueError, r"planes\[1\] must have shape \(4, 4\)"),
        ([zeros(4, 4), zeros(4, 4, dtype="float32")], None, TypeError, r"planes\[1\] .* uint8"),
        ([zeros(4, 4)] * 3, "yuyv", ValueError, r"planes\[1\] must have shape \(4, 2\)"),
        ([zeros(3, 4)] * 3, "nv12", ValueError, r"planes\[1\] must have shape \(2, 2\)"),
        (zeros(6, 4), "nv12", TypeError, r"planes must be a sequence \(y, u, v\)"),
    ],
)
def test_bad_combinations_are_refused(planes, format, error, message):
    with pytest.raises(error, match=message):
        pc.channel_combine(planes, format=format)
