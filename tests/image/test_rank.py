"""Morphology and the median against OpenCV and SciPy, and by their properties."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import pycompute as pc
from cases import rank
from support.arrays import assert_identical

DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
RING = np.abs(np.hypot(*np.ogrid[-6:7, -6:7]) - 5) < 1
HOOK = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [1, 1, 0, 0]])  # which lacks its anchor
GRAY = np.zeros((9, 9), np.uint8)


def noise(dtype, *shape):
    """Over the whole range of an integer type."""
    rng = np.random.default_rng(shape)
    if np.dtype(dtype).kind == "f":
        return (100 * rng.standard_normal(shape)).astype(dtype)
    return rng.integers(-(2**15), 2**15, shape).astype(dtype)


@pytest.mark.parametrize("size", [(3, 3), (2, 4), (7, 7), (1, 12), (25, 16), (90, 131)], ids=str)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
def test_rectangles_as_opencv(size, dtype):
    src, element = noise(dtype, 67, 150, 3), np.ones(size, np.uint8)
    for ours, theirs in ((pc.erode, cv2.erode), (pc.dilate, cv2.dilate)):
        expected = theirs(src, element)
        assert_identical(ours(src, size=size), expected)
        assert_identical(ours(src, footprint=element), expected)


@pytest.mark.parametrize(
    "footprint", [DISC, RING, np.eye(7), 1 - np.eye(3), np.ones((11, 11))], ids=len
)
@pytest.mark.parametrize("shape", [(40, 70), (14, 2100, 4)], ids=str)
def test_symmetric_footprints_as_opencv(footprint, shape, isa):
    src = noise("uint8", *shape)
    operations = {
        pc.erode: cv2.MORPH_ERODE,
        pc.dilate: cv2.MORPH_DILATE,
        pc.opening: cv2.MORPH_OPEN,
        pc.closing: cv2.MORPH_CLOSE,
    }
    for ours, code in operations.items():
        expected = cv2.morphologyEx(src, code, footprint.astype(np.uint8))
        assert_identical(ours(src, footprint=footprint), expected)


@pytest.mark.parametrize("side", [3, 5, 7, 9])
def test_every_small_disc_as_opencv(side, isa):
    src, offsets = noise("uint8", 21, 150), np.arange(side) - side // 2
    squared = offsets**2 + offsets[:, None] ** 2
    discs = [(squared <= limit).astype(np.uint8) for limit in np.unique(squared)]
    for disc in (*discs, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))):
        for footprint in (disc, disc ^ (np.arange(side * side) == 1).reshape(side, side)):
            assert_identical(pc.erode(src, footprint=footprint), cv2.erode(src, footprint))
            assert_identical(pc.dilate(src, footprint=footprint), cv2.dilate(src, footprint))


@pytest.mark.parametrize(
    "options", [{"size": 2}, {"size": (6, 9)}, {"footprint": HOOK}, {"footprint": [[1, 0, 0]]}]
)
def test_an_opening_lies_below_and_a_closing_above_and_both_settle(options):
    src = noise("int16", 40, 50)
    opened, closed = pc.opening(src, **options), pc.closing(src, **options)
    assert (opened <= src).all()
    assert (closed >= src).all()
    assert_identical(pc.opening(opened, **options), opened)
    assert_identical(pc.closing(closed, **options), closed)
    theirs, inner = options | {"mode": "nearest"}, np.s_[9:-9, 9:-9]
    assert_array_equal(opened[inner], ndimage.grey_opening(src, **theirs)[inner])
    assert_array_equal(closed[inner], ndimage.grey_closing(src, **theirs)[inner])


def test_masks():
    mask = np.zeros((5, 5), bool)
    mask[2, 2] = True
    assert_identical(pc.dilate(mask), np.pad(np.ones((3, 3), bool), 1))
    blobs = ndimage.uniform_filter(noise("float32", 60, 80), 9) > 0
    expected = cv2.morphologyEx(blobs.view(np.uint8), cv2.MORPH_OPEN, DISC)
    assert_identical(pc.opening(blobs, footprint=DISC), expected.view(bool))


def test_the_result_follows_the_footprints_values():
    src, footprint = noise("uint8", 30, 40), np.ones((3, 3), bool)
    piped = pc.pipeline(lambda x: pc.erode(x, footprint=footprint))
    for place in np.ndindex(3, 3):
        expected = rank.extreme(np.minimum, src, footprint=footprint)
        for given in (footprint, footprint.astype(int).tolist(), np.where(footprint, 0.5, -0.0)):
            assert_identical(pc.erode(src, footprint=given), expected)
        assert_identical(piped(src), expected)
        footprint[place] = False


@pytest.mark.parametrize("rows", [1, 2, 9])
def test_a_footprint_that_is_taller_than_the_image(rows, isa):
    src, footprint = noise("uint8", rows, 40), noise("uint8", 21, 4) < 70
    expected = rank.extreme(np.minimum, src, footprint=footprint)
    assert_identical(pc.erode(src, footprint=footprint), expected)


def test_a_footprint_that_covers_nothing_gives_what_loses_to_everything():
    nothing = np.zeros((2, 2), bool)
    assert_array_equal(pc.erode(GRAY, footprint=nothing), 255)
    assert_array_equal(pc.dilate(GRAY.astype("f2"), footprint=nothing), -np.inf)
    assert_identical(pc.erode(GRAY.astype(bool), footprint=nothing).view(np.uint8), GRAY + 1)


@pytest.mark.parametrize("options", [{"size": 5}, {"size": (14, 4)}, {"footprint": HOOK}])
def test_an_opening_works_in_strips(options):
    src = noise("uint8", 400, 400)
    kernel = pc.opening.configure(src, **options)
    kernel.run()
    assert "strips" in repr(kernel)
    assert_identical(kernel.out, rank.opening(src, **options))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("nan", [np.nan, -np.nan], ids=["nan", "-nan"])
def test_nan_wins_an_extreme_and_sorts_last_for_a_median(dtype, nan):
    src = np.where(noise("uint8", 20, 30) > 128, np.inf, -np.inf).astype(dtype)
    src[10, 10] = src[:2, 20:] = nan
    for options in ({"size": 3}, {"size": 9}, {"footprint": DISC}):
        covered = pc.dilate(np.isnan(src), **options)
        assert_array_equal(np.isnan(pc.erode(src, **options)), covered)
        assert_array_equal(np.isnan(pc.dilate(src, **options)), covered)
    for size in (3, 5, 7, 13):
        assert_array_equal(pc.median_blur(src, size=size), rank.median_blur(src, size=size))


@pytest.mark.parametrize("size", [1, 3, 5, 7, 9, 11, 13])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
def test_medians_as_scipy(size, dtype):
    src = noise(dtype, 45, 70)
    assert_identical(
        pc.median_blur(src, size=size), ndimage.median_filter(src, size, mode="nearest")
    )


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float64"])
@pytest.mark.parametrize("size", [7, 13])
def test_each_channel_has_its_own_median(size, dtype):
    src = noise(dtype, 9, 50, 3)
    assert_identical(pc.median_blur(src, size=size), rank.median_blur(src, size=size))


@pytest.mark.parametrize("size", [15, 51, 255])
def test_large_medians_across_tiles_as_opencv(size, isa):
    ramps = np.add.outer(np.arange(12), np.arange(1100)) % 200 + noise("uint8", 12, 1100) // 5
    expected = cv2.medianBlur(ramps.astype(np.uint8), size)
    assert_identical(pc.median_blur(ramps.astype(np.uint8), size=size), expected)
    if size < 255:
        assert_array_equal(pc.median_blur(ramps.astype(np.int16), size=size), expected)


@pytest.mark.parametrize("size", [257, 1023])
def test_a_median_counts_more_pixels_than_16_bits_hold(size, isa):
    src = noise("uint8", 3, 5)
    expected = np.empty_like(src)
    for y, x in np.ndindex(src.shape):
        rows, columns = (
            np.bincount(np.clip(np.arange(size) + at - size // 2, 0, length - 1))
            for at, length in zip((y, x), src.shape, strict=True)
        )
        counts = np.bincount(src.ravel(), np.outer(rows, columns).ravel())
        expected[y, x] = np.searchsorted(counts.cumsum(), size * size / 2)
    assert_identical(pc.median_blur(src, size=size), expected)


@pytest.mark.parametrize("operation", [pc.erode, pc.dilate, pc.opening, pc.closing, pc.median_blur])
def test_a_batch_is_its_images(operation):
    batch = noise("uint8", 3, 12, 20, 2)
    options = {"size": 5} if operation is pc.median_blur else {"footprint": HOOK}
    expected = np.stack([operation(image, **options) for image in batch])
    assert_identical(operation(batch, **options), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pc.erode(GRAY, size=0), ValueError, "size must be from 1"),
        (lambda: pc.erode(GRAY, footprint=[1, 1]), ValueError, "footprint must have shape"),
        (lambda: pc.dilate(GRAY, footprint=np.ones((0, 3))), ValueError, "each side of footprint"),
        (lambda: pc.opening(GRAY, size=5, footprint=DISC), ValueError, "Leave one of them out"),
        (lambda: pc.closing(GRAY, footprint=DISC * 1j), TypeError, "footprint"),
        (lambda: pc.median_blur(GRAY, size=4), ValueError, "size must be odd"),
        (lambda: pc.median_blur(GRAY, size=(3, 5)), ValueError, "side of a square"),
        (lambda: pc.median_blur(GRAY.astype(int)), TypeError, "src"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
