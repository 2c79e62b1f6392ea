"""The statistics beyond the contract: OpenCV's and Arm's outputs, and hard inputs."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Call, Draw
from cases import statistics as reference
from support.acl import acl_cases
from support.arrays import arrays_in, assert_identical, beside_guard_page, padded
from support.effort import EMULATED

PHOTO = cv2.imread(str(Path(__file__).parents[2] / "examples" / "coffee.jpg"))
GRAY = np.ascontiguousarray(PHOTO[..., 1])
OPERATIONS = [pc.histogram, pc.integral, pc.mean_stddev, pc.min_max_location]


def check(operation, *args, tolerance=0, **options):
    """Matches the reference, with the same bytes on one thread and on three."""
    call = Call(*args, **options).within(relative=tolerance)
    pc.set_num_threads(1)
    result = call(operation)
    call.check(result, call(getattr(reference, operation.__name__)))
    pc.set_num_threads(3)
    assert_identical(call(operation), result, call)


@pytest.mark.parametrize("src", [GRAY, PHOTO], ids=["gray", "colour"])
def test_sums_of_a_photo_match_opencv(isa, src):
    counts = cv2.calcHist([src.reshape(len(src), -1)], [0], None, [24], [16, 208])
    assert_array_equal(pc.histogram(src, bins=24, range=(16, 208)), counts.ravel())
    assert_array_equal(pc.integral(src), cv2.integral(src)[1:, 1:])
    floats = src / np.float32(255)
    assert_allclose(pc.integral(floats), cv2.integral(floats, sdepth=cv2.CV_64F)[1:, 1:], 1e-12)
    for each in (src, floats):
        assert_allclose(np.ravel(pc.mean_stddev(each)), np.ravel(cv2.meanStdDev(each)), 1e-6)


@pytest.mark.parametrize("depth", [cv2.CV_8U, cv2.CV_16S, cv2.CV_32F])
def test_extremes_of_a_photo_match_opencv(isa, depth):
    src = cv2.Sobel(GRAY, depth, 1, 0)
    for ours, theirs in zip(pc.min_max_location(src)[:4], cv2.minMaxLoc(src), strict=True):
        assert_array_equal(ours, theirs)


def test_arm_sums(isa):
    for params, inputs, outputs in acl_cases("histogram"):
        span = params["offset"], params["offset"] + params["range"]
        assert_array_equal(pc.histogram(**inputs, bins=params["bins"], range=span), outputs["out"])
    for _, inputs, outputs in acl_cases("integral"):
        assert_identical(pc.integral(**inputs), outputs["out"])
    for _, inputs, outputs in acl_cases("mean_stddev"):
        assert_allclose(pc.mean_stddev(**inputs), (outputs["mean"], outputs["stddev"]), atol=1e-4)


def test_arm_extremes(isa):
    for _, inputs, outputs in acl_cases("min_max_location"):
        found = pc.min_max_location(**inputs, max_locations=inputs["src"].size)._asdict()
        for side in ("min", "max"):
            assert found[side] == outputs[side]
            assert found[f"{side}_count"] == outputs[f"{side}_count"]
            assert_array_equal(found[f"{side}_point"][:, ::-1], outputs[f"{side}_yx"])


@pytest.mark.parametrize("shape", [(1, 70001), (3, 16385), (3, 16384), (30011, 1), (9001, 9)])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_very_wide_and_very_tall_images(isa, shape, channels):
    src = Draw(*shape).array(np.uint8, (*shape, channels))
    for layout in (lambda array: beside_guard_page(array, at_end=True), padded):
        check(pc.histogram, layout(src))
        check(pc.min_max_location, layout(src[..., 0]), max_locations=300)
        check(pc.integral, layout(src), dtype="uint64")
        for each in (src, src / np.float32(7)):
            check(pc.integral, layout(each), tolerance=1e-11)
            check(pc.mean_stddev, layout(each), tolerance=1e-13)


def test_a_histogram_of_smooth_noisy_and_flat_stretches(isa):
    noise = Draw(*GRAY.shape).array(np.uint8)
    stretches = [noise, GRAY, np.zeros_like(GRAY), *PHOTO.reshape(3, *GRAY.shape), noise & 1, GRAY]
    check(pc.histogram, np.vstack(stretches))
    check(pc.histogram, np.vstack(stretches)[:, 1:])


@pytest.mark.parametrize("dtype", ["uint16", "int16", "float64"])
def test_a_histogram_of_repeating_noisy_and_two_valued_words(isa, dtype):
    noise = Draw(*GRAY.shape).array(np.uint16)
    stretches = [noise, GRAY // 64, noise & 0, (noise & 1) * 40000, noise % 3 * 256, GRAY]
    src = np.vstack(stretches).astype(dtype)
    check(pc.histogram, src, bins=2**16, range=(-5000, 60536))
    check(pc.histogram, src[:, 1:], bins=77, range=(-9, 40001))


def test_a_histogram_leaves_no_integer_out_by_default():
    assert pc.histogram(np.uint16([[0, 255, 256, 65535]]))[[0, 1, 255]].tolist() == [2, 1, 1]
    assert pc.histogram(np.int16([[-32768, -1, 0, 32767]]), bins=2).tolist() == [2, 2]
    assert pc.histogram(GRAY > 255, bins=2).tolist() == [GRAY.size, 0]
    with pytest.raises(TypeError, match="range must be given for float32"):
        pc.histogram(GRAY / np.float32(255))


def test_any_byte_but_zero_is_true(isa):
    odd = (GRAY[:40] & 0x82).view(bool)
    for operation in OPERATIONS:
        found, wanted = operation(odd), operation(odd.view(np.uint8) > 0)
        for pair in zip(arrays_in(found), arrays_in(wanted), strict=True):
            assert_array_equal(*pair)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((2, 16385, 5), "uint8"),
        ((2, 16390, 6), "int16"),
        ((70, 40, 67), "uint16"),
        ((9, 5, 1031), "float16"),
        ((301, 203, 8), "float64"),
        ((2, 16385, 3), "float16"),
    ],
)
def test_many_channels_and_converted_rows(isa, shape, dtype):
    src = padded(Draw(*shape[:2]).array(dtype, shape, special=False))
    check(pc.min_max_location, src, max_locations=9)
    src = abs(src) if src.dtype.kind == "f" else src
    check(pc.integral, src, tolerance=1e-12 * (src.dtype.kind == "f"))
    check(pc.mean_stddev, src, tolerance=1e-12)


@pytest.mark.parametrize(("dtype", "value"), [("uint16", 65535), ("uint16", 0), ("int16", -32768)])
def test_the_extreme_words_overflow_no_lane(isa, dtype, value):
    pc.set_num_threads(1)
    src = np.full((1100, 1001), value, dtype)
    assert pc.mean_stddev(src) == (value, 0)
    assert int(pc.integral(src[:70])[-1, -1]) == value * 70 * 1001


def test_float64_keeps_its_digits(isa):
    noise = np.rint(Draw(1, 1).rng.normal(0, 999, (300, 401))) * 2.0**-22
    assert_allclose(pc.mean_stddev(2.0**30 + noise).stddev, noise.std(), 1e-13)
    assert pc.mean_stddev(np.full((300, 401), 0.1)) == (0.1, 0)
    assert pc.min_max_location(np.array([[1, 1 + 2.0**-52]])).max_point.tolist() == [1, 0]
    assert pc.mean_stddev(np.array([[1e200, -1e200]])) == (0, np.inf)


@pytest.mark.parametrize("width", [97, 130, 401, 3301])
def test_regions_are_read_where_they_lie(isa, width):
    draw = np.random.default_rng(0).integers(0, 256, (9, width + 6, 4), np.uint8)
    for channels in range(1, 5):
        check(pc.mean_stddev, draw[..., :channels].copy()[:, 1:-5], tolerance=1e-13)
    gray = draw[..., 0].copy()
    for src in gray, gray // 64, gray.astype(np.int16) - 99, (gray // 8 - np.float32(31)):
        check(pc.min_max_location, src[:, 1:-5], max_locations=999)


def test_huge_counts_and_sums_do_not_overflow():
    pc.set_num_threads(1)
    width, height = 12288 * 16, 99 if EMULATED else 21846  # natively, over 2**32 pixels
    src = np.broadcast_to(np.full(width, 255, np.uint8), (height, width))
    assert pc.histogram(src)[255] == pc.min_max_location(src).max_count == src.size
    assert pc.mean_stddev(src) == (255, 0)


PAGE = np.broadcast_to(np.full(4200, 255, np.uint8), (4100, 4200))


def test_an_integral_that_could_overflow_is_wider():
    assert int(pc.integral(PAGE)[-1, -1]) == 255 * PAGE.size
    for width, dtype in ((16_843_009, np.uint32), (16_843_010, np.uint64)):
        assert pc.integral.validate(pc.TensorInfo((1, width, 3), "uint8")).dtype == dtype
    with pytest.raises(TypeError, match=r"out.*uint64"):
        pc.integral(PAGE, out=np.empty(PAGE.shape, np.uint32))


def test_box_sums_survive_an_integral_that_is_asked_to_wrap():
    sums = pc.integral(PAGE, dtype="uint32")
    assert sums[-1, -1] == 255 * 4100 * 4200 - 2**32
    assert np.diff(np.diff(sums[99::4000, 99::4100], axis=0)) == 255 * 4000 * 4100


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_the_brightest_bytes_overflow_no_lane(isa, channels):
    mean, stddev = pc.mean_stddev(np.full((200, 301, channels), 255, np.uint8))
    assert (mean.tolist(), stddev.tolist()) == ([255] * channels, [0] * channels)


def test_a_large_mean_does_not_swamp_the_deviation(isa):
    src = (1e6 + Draw(1, 1).rng.normal(0, 0.1, (400, 501, 3))).astype(np.float32)
    check(pc.mean_stddev, src, tolerance=1e-9)
    src[0, 0] = -3e6  # the value that the first sums are taken around
    check(pc.mean_stddev, src, tolerance=1e-11)


def test_a_flat_float_image_has_its_own_mean_and_no_deviation():
    value = np.float32(0.1)
    assert pc.mean_stddev(np.broadcast_to(np.full(5000, value), (4000, 5000))) == (value, 0)


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_one_rule_wherever_a_special_value_stands(isa, value, dtype):
    for place in range(0, 37, 1 if dtype is np.float32 else 9):
        src = np.arange(37, dtype=dtype)[None]
        src[0, place] = value
        for operation in (pc.integral, pc.mean_stddev, pc.min_max_location):
            check(operation, src)


def test_every_nan_is_both_extremes(isa):
    src = Draw(300, 400).array(np.float32, special=False)
    src.view(np.uint32)[[0, 150, 299], [7, 0, 399]] = 0x7FFFFFFF, 0xFFC00000, 0xFFFFFFFF
    check(pc.min_max_location, src, max_locations=5)
    for bits in (0x7FFFFFFF, 0xFFFFFFFF):
        src.view(np.uint32)[...] = bits
        check(pc.min_max_location, src)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_zeros_tie_and_the_first_gives_its_sign(isa, dtype):
    for first in (0.0, -0.0):
        found = pc.min_max_location(np.array([[first, -first, 0]], dtype))
        assert found.min_count == found.max_count == 3
        assert np.signbit(found.min) == np.signbit(found.max) == np.signbit(first)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64])
def test_records_ties_and_flat_stretches_in_any_order(isa, dtype):
    rng = np.random.default_rng(0)
    for levels in [(0, 255), (0, 1), (3, 9, 100, 200), (0, 50, 60, 255)] * 3:
        src = rng.choice(levels, 12).repeat(30000).astype(dtype)
        src[rng.integers(src.size, size=9)] = rng.choice(levels, 9)
        check(pc.min_max_location, src.reshape(-1, 500), max_locations=int(rng.integers(70000)))


def test_only_a_call_without_out_trims_its_lists():
    src = np.array([[5, 1, 9], [1, 1, 7]], np.uint8)
    found = pc.min_max_location(src, max_locations=2)
    assert (found.min_point.tolist(), found.min_count) == ([[1, 0], [0, 1]], 3)
    assert found.max_point.tolist() == [[2, 0]]
    kernel = pc.min_max_location.configure(src, max_locations=2)
    kernel.out.max_point.fill(-1)
    kernel.run()
    assert kernel.out.max_point.tolist() == [[2, 0], [0, 0]]


@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0, 3)])
def test_empty_images(shape):
    src = np.empty(shape, np.uint8)
    assert not pc.histogram(src, out=np.ones(256, np.int64)).any()
    assert pc.integral(src).shape == shape
    for operation in (pc.mean_stddev, pc.min_max_location):
        with pytest.raises(ValueError, match="src must have"):
            operation(src)


def test_the_widest_histogram_overflows_nothing():
    check(pc.histogram, GRAY, bins=2**16, range=(-(2**31), 2**31))
    assert not pc.histogram(GRAY, range=(300, 400)).any()


def test_statistics_inside_and_at_the_end_of_a_pipeline():
    def steps(a, b):
        change = pc.absdiff(a, b)
        mask = pc.threshold(change, pc.mean_stddev(change).mean)
        extremes = pc.min_max_location(change, max_locations=9000)
        lifted = pc.subtract(a, pc.min_max_location(b).min)
        return (
            pc.histogram(pc.bitwise_and(mask, lifted)),
            pc.integral(mask),
            pc.mean_stddev(lifted).stddev,
            extremes.max_point,
            extremes.max_count,
        )

    for threads in (1, 3):
        pc.set_num_threads(threads)
        frames = np.tile(GRAY, (2, 2)), np.tile(GRAY[::-1], (2, 2))
        assert_identical(pc.pipeline(steps)(*frames), steps(*frames))


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.__name__)
def test_bad_images_are_refused(operation):
    with pytest.raises(TypeError, match=r"src must be an array of .*uint8.*got dtype complex64"):
        operation(np.zeros((2, 2), np.complex64))
    for shape in [(4,), (2, 2, 0), (1, 1, 2, 2, 3)]:
        with pytest.raises(ValueError, match=r"src must have shape \(H, W\)"):
            operation(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(
    ("operation", "name", "error", "values"),
    [
        (pc.histogram, "bins", ValueError, [0, -1, 2**16 + 1, 10**30]),
        (pc.histogram, "bins", TypeError, [2.5, "9", None]),
        (pc.histogram, "range", ValueError, [(5, 5), (9, 3), (0, 2**40), (1, 2, 3)]),
        (pc.histogram, "range", TypeError, [256, (0, 0.5)]),
        (pc.min_max_location, "max_locations", ValueError, [-1, 0, 2**40]),
        (pc.min_max_location, "max_locations", TypeError, [1.5, "all"]),
    ],
)
def test_bad_options_are_refused(operation, name, error, values):
    for value in values:
        with pytest.raises(error, match=f"{name} must .*; got "):
            operation(GRAY, **{name: value})


def test_too_many_pixels_to_average_are_refused():
    with pytest.raises(ValueError, match=r"at most 2\*\*48 pixels"):
        pc.mean_stddev.validate(pc.TensorInfo((2**24, 2**24 + 1), "uint8"))
