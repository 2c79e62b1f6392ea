"""The filters beyond the contract: OpenCV on a photo, Arm's outputs, seams and errors."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Draw
from cases import filters as reference
from cases.geometry import bordered
from support.acl import acl_cases
from support.arrays import arrays_in, assert_identical
from support.calls import uneven_tiling
from support.photo import photo

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT,
}


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_the_same_bytes_as_opencv(channels, border):
    src, ours, theirs = photo(channels), {"border": border}, {"borderType": BORDERS[border]}
    for size in (3, 5):
        assert_identical(
            pc.gaussian_blur(src, size=size, **ours),
            cv2.GaussianBlur(src, (size, size), 0, **theirs),
        )
    for size in (1, 3, 5, 7, 9, 15, 17, 41):
        assert_identical(
            pc.box_blur(src, size=size, **ours), cv2.blur(src, (size, size), **theirs), size
        )
    gradients = {size: pc.sobel(src, size=size, **ours) for size in (3, 5, 7)}
    for size, (gx, gy) in (gradients | {cv2.FILTER_SCHARR: pc.scharr(src, **ours)}).items():
        assert_array_equal(gx, cv2.Sobel(src, cv2.CV_32F, 1, 0, ksize=size, **theirs))
        assert_array_equal(gy, cv2.Sobel(src, cv2.CV_32F, 0, 1, ksize=size, **theirs))
    if border != "constant":  # which OpenCV's pyramid lacks
        levels = pc.gaussian_pyramid(src, 11, **ours)
        assert_identical(levels, [src, *(cv2.pyrDown(level, **theirs) for level in levels[:-1])])
        assert levels[-1].shape[:2] == (1, 1)


@pytest.mark.parametrize("sigma", [0.3, 1, 2.5, 5, 20])
def test_a_sigma_picks_opencvs_size(sigma):
    src = photo(1, "float32")
    assert_allclose(
        pc.gaussian_blur(src, sigma=sigma), cv2.GaussianBlur(src, (0, 0), sigma), atol=1e-3
    )
    size = round(6 * sigma + 1) | 1
    kernel = pc.gaussian_blur.configure(photo(), sigma=sigma)
    kernel.run()
    assert kernel.border_size() == (size // 2,) * 4
    assert_allclose(kernel.out, cv2.GaussianBlur(src, (size, size), sigma), atol=0.75)


@pytest.mark.parametrize("size", [3, 7, 31, 33, 201])
def test_blurs_leave_a_flat_image_flat(isa, size):
    for value in (1, 255):
        flat = np.full((5, 70), value, np.uint8)
        assert_identical(
            [pc.gaussian_blur(flat, size=size, sigma=size / 5), pc.box_blur(flat, size=size)],
            [flat] * 2,
        )


@pytest.mark.parametrize(
    "size", [(3, 3), (13, 13), (15, 15), (1, 255), (255, 1), (17, 15), (9, 301)], ids=str
)
def test_box_means_are_exact_for_every_sum(isa, size):
    area = size[0] * size[1]
    # Each step to the right adds the same few to the sum, from 0 up to the largest.
    ramp = np.arange(min(256 * area, 70_000) * size[0]) // -(
        -min(256 * area, 70_000) * size[0] // 256
    )
    src = np.array(ramp.reshape(-1, size[0]).T, np.uint8, order="C")
    sums = np.cumsum(src.sum(0, np.int64))
    expected = (sums[size[1] :] - sums[: -size[1]] + area // 2) // area
    kernel = pc.box_blur.configure(src, size=size)
    kernel.run(kernel.window()[size[0] // 2 :][:1])
    assert_array_equal(kernel.out[size[0] // 2, size[1] // 2 + 1 :][: expected.size], expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_images_wider_than_a_tile(isa, channels):
    src = Draw(6, 9001).array("uint8", (6, 9001, channels))
    for name in ("gaussian_blur", "sobel", "pyramid_down"):
        assert_identical(getattr(pc, name)(src), getattr(reference, name)(src))
    assert_identical(pc.box_blur(src, size=9), reference.box_blur(src, size=9))


@pytest.mark.parametrize("size", [5, 13])
def test_no_seams_between_windows(isa, size):
    src, taps = Draw(65, 67).array("uint8"), Draw(size, size).array("int8")
    kernel = pc.filter2d.configure(src, taps, divisor=300)
    whole, expected = kernel.window(), reference.filter2d(src, taps, divisor=300)
    for windows in (whole.split(200)[::-1], uneven_tiling(whole, np.random.default_rng(size))):
        kernel.out[...] = ~expected
        for window in windows:
            kernel.run(window)
        assert_identical(kernel.out, expected)


def test_taps_are_read_at_each_run():
    taps = np.array([[1, 0, 0]])
    kernel = pc.filter2d.configure(np.uint8([[10, 20, 30]]), taps, dtype="int16")
    for factor, expected in ((1, [20, 10, 20]), (-(10**9), [-32768] * 3)):
        taps *= factor
        kernel.run()
        assert kernel.out.tolist() == [expected]
    assert kernel.border_size() == (0, 1, 0, 1)
    assert pc.filter2d.configure(photo(), np.ones((4, 2))).border_size() == (2, 1, 1, 0)


def test_nan_spreads_over_the_rectangle_and_no_further(isa):
    src = np.ones((30, 70), np.float32)
    src[15, 40] = np.nan
    for operation in (pc.erode, pc.dilate, pc.box_blur, pc.gaussian_blur):
        for size in (3, 11):
            spoiled = np.isnan(operation(src, size=size))
            assert spoiled.sum() == size**2
            assert spoiled[15 - size // 2, 40 + size // 2]


def test_empty_images_give_empty_results():
    assert pc.sobel(np.zeros((0, 5), np.uint8)).gy.shape == (0, 5)
    assert pc.pyramid_down(np.zeros((5, 0, 3), np.float32)).shape == (3, 0, 3)


def arm_border(params):
    """Our options, and the part of the result that Arm defines."""
    if params["border"] == "undefined":
        return {}, 1
    return bordered(params["border"], params.get("constant", 0)), 0


def assert_as_arm(actual, expected, margins, tolerance=0):
    inner = tuple(
        slice(margin, length - margin) for margin, length in zip(margins, actual.shape, strict=True)
    )
    actual = actual[inner]
    expected = expected if expected.shape == actual.shape else expected[inner]
    assert actual.dtype == expected.dtype
    assert_allclose(actual.astype(np.int64), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["sobel", "scharr", "derivative"])
def test_arm_gradients(isa, name):
    for params, inputs, outputs in acl_cases(name):
        options, undefined = arm_border(params)
        options |= {"size": params["size"]} if name == "sobel" else {}
        for axis, actual in getattr(pc, name)(**inputs, **options)._asdict().items():
            assert_as_arm(actual, outputs[axis], [undefined * params.get("size", 3) // 2] * 2)


def test_arm_convolutions(isa):
    for params, inputs, outputs in acl_cases("convolve"):
        (options, undefined), scale = arm_border(params), params["scale"]
        actual = pc.filter2d(
            inputs["src"],
            inputs["kernel"],
            divisor=scale,
            rounding="to_zero",
            dtype=params["out_dtype"],
            **options,
        )
        # Arm multiplies by a rounded reciprocal, which is exact only for powers of two.
        margins = [undefined * side // 2 for side in inputs["kernel"].shape]
        assert_as_arm(actual, outputs["out"], margins, int(scale & (scale - 1) != 0))


GRAY = np.zeros((8, 8), np.uint8)
FLOATS = GRAY.astype(np.float32)


@pytest.mark.parametrize(
    ("operation", "args"),
    [
        *((each, ()) for each in (pc.sobel, pc.scharr, pc.derivative, pc.pyramid_down)),
        *((each, ()) for each in (pc.gaussian_blur, pc.box_blur)),
        (pc.gaussian_pyramid, (2,)),
        (pc.filter2d, ([[1, 0, 0]],)),
        (pc.pad, (1,)),
        (pc.remap, (FLOATS - 1, FLOATS)),
        (pc.warp_affine, ([[1, 0, 1], [0, 1, 0]], (8, 8))),
    ],
)
def test_a_border_value_means_a_constant_border(operation, args):
    result = operation(GRAY, *args, border_value=114)
    assert any(each.any() for each in arrays_in(result))
    assert_identical(result, operation(GRAY, *args, border="constant", border_value=114))
    for border in ("replicate", "reflect101"):
        with pytest.raises(ValueError, match="border_value is only for border='constant'"):
            operation(GRAY, *args, border=border, border_value=0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pc.gaussian_blur(GRAY, size=4), ValueError, "size must be odd .* got 4"),
        (lambda: pc.gaussian_blur(GRAY, size=3.0), TypeError, "size must be an integer"),
        (lambda: pc.gaussian_blur(GRAY, sigma=-1), ValueError, "sigma must be positive"),
        (lambda: pc.gaussian_blur(GRAY, sigma=1e300), ValueError, "limit of 1023"),
        (lambda: pc.box_blur(GRAY, size=10**9 + 1), ValueError, "from 1 to 1023"),
        (lambda: pc.sobel(GRAY, size=9), ValueError, "3, 5 or 7"),
        (lambda: pc.sobel(GRAY, border="tile"), ValueError, "border must be one of"),
        (lambda: pc.sobel(GRAY, border_value=256), ValueError, "from 0 to 255"),
        (lambda: pc.sobel(FLOATS, border_value=1e39), ValueError, "must fit float32"),
        (lambda: pc.filter2d(FLOATS, [[1]], rounding="floor"), ValueError, "integer results"),
        (lambda: pc.sobel(GRAY.astype(int)), TypeError, "src must be .*uint8, .* or float64"),
        (lambda: pc.sobel(GRAY[0]), ValueError, "channels last"),
        (lambda: pc.sobel(GRAY, border_value=(1, 2)), ValueError, "each of the 1 channels"),
        (lambda: pc.gaussian_blur(GRAY, sigma=(1, 2, 0)), ValueError, "down, across"),
        (lambda: pc.sobel(GRAY, out=GRAY.astype(np.int16)), ValueError, "tuple of 2"),
        (lambda: pc.sobel(GRAY, out=[GRAY.astype(np.int16)] * 2), ValueError, "overlaps"),
        (lambda: pc.box_blur(GRAY, out=GRAY), ValueError, "out overlaps src"),
        (lambda: pc.filter2d(GRAY, [1, 2, 1]), ValueError, "taps must have shape"),
        (lambda: pc.filter2d(GRAY, [[]]), ValueError, "each side of taps"),
        (lambda: pc.filter2d(GRAY, [[1]], divisor=0), ValueError, "divisor"),
        (lambda: pc.gaussian_pyramid(GRAY, 0), ValueError, "levels must be from 1"),
        (
            lambda: pc.erode.configure(np.zeros((4, 4, 4), np.uint8)[..., :3]),
            ValueError,
            "last two",
        ),
    ],
)
def test_errors_name_the_argument(call, error, message):
    with pytest.raises(error, match=message):
        call()
