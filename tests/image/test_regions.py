import tracemalloc

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import regions_components as reference
from support.arrays import assert_identical
from support.masks import hard_masks

MASKS = hard_masks()


def assert_equal(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("name", MASKS)
def test_hard_masks_match_scipy(name, connectivity):
    mask, options = MASKS[name], {"connectivity": connectivity}
    intensity = np.random.default_rng(0).integers(0, 2**16, mask.shape, np.uint16)
    assert_equal(pc.label(mask, **options), reference.label(mask, **options))
    expected = reference.regions(mask, intensity, **options)
    assert_equal(pc.regions(mask, intensity, **options), expected)


@pytest.mark.parametrize("width", [4095, 4096, 4097, 8300])
def test_rows_of_many_words(isa, width):
    mask = np.random.default_rng(width).random((6, width // 32 + 1)).repeat(32, 1)[:, :width] < 0.3
    mask[1], mask[2, :-9], mask[4, :4096], mask[4, 4096:] = True, False, True, False
    assert_equal(pc.label(mask), reference.label(mask))
    assert_equal(pc.regions(mask), reference.regions(mask))


def test_regions_are_opencvs():
    mask = MASKS["photo"].view(np.uint8)
    _, _, stats, centroids = cv2.connectedComponentsWithStatsWithAlgorithm(
        mask, 8, cv2.CV_32S, cv2.CCL_WU
    )
    found = pc.regions(mask)
    assert_array_equal(np.c_[found.box, found.area], stats[1:])
    assert_array_equal(found.centroid, centroids[1:])


@pytest.mark.parametrize("dtype", "?bBhHiIlLefd")
def test_an_intensity_has_any_real_dtype(dtype):
    mask = MASKS["noise"][:9, :70]
    intensity = np.random.default_rng(0).integers(-99, 99, (9, 70, 1)).astype(dtype)
    assert_allclose(pc.regions(mask, intensity).mean, reference.regions(mask, intensity)[3], 1e-14)


@pytest.mark.parametrize("value", [np.uint16(65535), np.int16(-32768)])
def test_a_long_run_does_not_overflow(isa, value):
    intensity = np.full((2, 300_001), value)
    found = pc.regions(intensity, intensity)
    assert_equal(found[2:4], [np.float64([[150_000, 0.5]]), np.float64([value])])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_only_a_regions_own_pixels_reach_its_mean(isa, dtype):
    mask = np.zeros((1, 40), bool)
    mask[0, [1, 12, 13, 14, 30]] = True
    intensity = np.where(mask, 2, np.nan).astype(dtype)
    intensity[0, 30] = np.inf
    assert pc.regions(mask, intensity).mean.tolist() == [2, 2, np.inf]


@pytest.mark.parametrize("shape", [(0, 0), (0, 2**40), (2**40, 0)])
def test_an_empty_mask_has_no_regions(shape):
    mask = np.zeros(shape, bool)
    labels, count = pc.label(mask)
    assert (labels.shape, count) == (shape, 0)
    assert [each.shape for each in pc.regions(mask, mask)] == [(0,), (0, 4), (0, 2), (0,), ()]
    assert pc.contours(mask) == []


def test_a_batch_is_labelled_image_by_image():
    batch = MASKS["noise"].reshape(-1, 20, 32, 1)
    labels, counts = pc.label(batch)
    assert_equal((labels[7], counts[7]), reference.label(batch[7]))
    assert_array_equal(labels.max((1, 2, 3)), counts)


def test_a_limit_keeps_the_first_regions_and_clears_spare_rows():
    mask = [[1, 0, 1, 1, 0, 1, 1, 1]]
    found = pc.regions(mask, max_regions=2)
    assert (found.area.tolist(), found.total) == ([1, 2], 3)
    kernel = pc.regions.configure(np.array(mask), max_regions=4)
    kernel.out.box.fill(9)
    kernel.run()
    assert kernel.out.box.tolist() == [[0, 0, 1, 1], [2, 0, 2, 1], [5, 0, 3, 1], [0, 0, 0, 0]]
    with pytest.raises(ValueError, match="max_regions must be a number here"):
        pc.regions.configure(np.array(mask))


@pytest.mark.parametrize("name", ["specks", "dots"])  # the second has more regions than is usual
def test_a_pipeline_gets_every_region(name):
    def measure(image):
        mask = pc.threshold(image, 0)
        found = pc.regions(mask, image)
        return found.box[found.mean > 2] * 2, found.total, pc.label(mask).labels, pc.contours(mask)

    image = (MASKS[name] * (np.arange(640) % 5 + 1)).astype(np.uint8)[:60]
    expected = measure(image)
    assert expected[1] == np.count_nonzero(image) == len(expected[3])
    assert_identical(pc.pipeline(measure)(image), expected)


def test_a_usual_mask_gets_no_room_for_the_worst_case():
    mask = MASKS["specks"]
    pc.regions(mask)
    tracemalloc.start()
    pc.regions(mask)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < mask.size


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ([np.ones((2, 2))], {}, TypeError, "mask must be an array of .*; got dtype float64"),
        ([np.ones((2, 2, 3), bool)], {}, ValueError, r"mask must have shape \(H, W\) or"),
        ([np.ones(4, bool)], {}, ValueError, "mask must have shape"),
        ([np.broadcast_to(True, (2**16, 2**15))], {}, ValueError, "the most is 2147483647"),
        ([[[1]]], {"connectivity": 2}, ValueError, "connectivity must be 4 or 8; got 2"),
        ([[[1]], [[1, 2]]], {}, ValueError, "intensity must have the mask's size"),
        ([[[1]], [[[1, 2]]]], {}, ValueError, "intensity must have shape"),
        ([[[1]]], {"max_regions": 0}, ValueError, "max_regions must be None"),
    ],
)
def test_bad_input_is_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        pc.regions(*arguments, **options)
