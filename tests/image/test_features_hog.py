import cv2
import numpy as np
import pytest

import pycompute as pc
from cases import features_hog as reference
from support.arrays import assert_identical
from support.photo import photo


@pytest.mark.parametrize(
    ("cell", "block", "bins", "signed"), [(8, 2, 9, False), (6, 3, 18, True), (5, 1, 7, False)]
)
def test_blocks_are_opencvs(isa, cell, block, bins, signed):
    src = photo()[: 120 // cell * cell, : 320 // cell * cell].copy()
    sizes = src.shape[::-1], (cell * block,) * 2, (cell, cell), (cell, cell)
    peer = cv2.HOGDescriptor(*sizes, bins, 1, -1, 0, 0.2, True, 64, signed)
    ours = pc.hog_descriptor(src, cell=cell, block=block, bins=bins, signed=signed)
    np.testing.assert_allclose(ours.transpose(1, 0, 2).ravel(), peer.compute(src), atol=1e-3)


def test_opencvs_people_detector_gives_its_scores(isa):
    src, peer, w = photo(), cv2.HOGDescriptor(), cv2.HOGDescriptor.getDefaultPeopleDetector()
    peer.setSVMDetector(w)
    points, scores = peer.detect(src, hitThreshold=-100, winStride=(8, 8), padding=(0, 0))
    weights = w[:-1].reshape(7, 15, 36).transpose(1, 0, 2)
    found = pc.hog_detect(pc.hog_descriptor(src), weights, w[-1], threshold=-np.inf)
    order = np.lexsort(points.T)
    np.testing.assert_array_equal(found.points, points[order])
    np.testing.assert_allclose(found.scores, scores.ravel()[order], atol=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"bins": 1},
        {"bins": 1, "signed": True},
        {"bins": 10, "cell": 3, "block": 4, "norm": pc.BlockNorm.L1},
        {"bins": 360, "cell": 32, "signed": True},
        {"bins": 2, "cell": 2, "block": 16},
    ],
    ids=str,
)
def test_unusual_options(isa, options):
    src = photo()[:64, :280]
    expected = reference.hog_descriptor(src, **options)
    np.testing.assert_allclose(pc.hog_descriptor(src, **options), expected, atol=1e-4)


@pytest.mark.parametrize("norm", pc.BlockNorm)
def test_a_flat_image_gives_zeros(norm):
    blocks = pc.hog_descriptor(np.full((24, 40), 77, np.uint8), norm=norm)
    assert_identical(blocks, np.zeros((2, 4, 36), np.float32))


@pytest.mark.parametrize(
    ("size", "blocks"), [((15, 99), (0, 11)), ((0, 0), (0, 0)), ((127, 64), (14, 7))]
)
def test_a_small_image_gives_empty_results(size, blocks):
    descriptor = pc.hog_descriptor(np.zeros(size, np.uint8))
    assert descriptor.shape == (*blocks, 36)
    points, scores, total = pc.hog_detect(descriptor, np.ones((15, 7, 36), np.float32), 1)
    assert (points.shape, scores.shape, total) == ((0, 2), (0,), 0)


def test_a_nan_spoils_only_the_windows_that_hold_it(isa):
    descriptor = np.ones((9, 30, 5), np.float32)
    descriptor[4, 12, 3] = np.nan
    assert pc.hog_detect(descriptor, np.ones((3, 2, 5), np.float32), 0).total == 7 * 29 - 3 * 2


@pytest.mark.parametrize("threads", [1, 3])
def test_a_pipeline_gives_the_bytes_of_its_steps(threads):
    def find(src, weights):
        blocks = pc.hog_descriptor(pc.gaussian_blur(src))
        return pc.hog_detect(blocks, weights, 0.1, max_detections=200)

    src = np.tile(photo(), (3, 2))
    weights = np.random.default_rng(0).standard_normal((5, 3, 36), np.float32)
    pc.set_num_threads(threads)
    assert_identical(pc.pipeline(find)(src, weights), find(src, weights))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("cell", 0, ValueError),
        ("cell", 2.5, TypeError),
        ("block", 17, ValueError),
        ("bins", 361, ValueError),
        ("signed", "yes", TypeError),
        ("norm", "l3", ValueError),
    ],
)
def test_bad_descriptor_options_are_named(name, value, error):
    with pytest.raises(error, match=name):
        pc.hog_descriptor(np.zeros((16, 16), np.uint8), **{name: value})


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("descriptor", np.ones((4, 4), np.float32), ValueError),
        ("weights", np.ones((2, 2, 5), np.float32), ValueError),
        ("weights", np.ones((0, 2, 4), np.float32), ValueError),
        ("weights", np.ones((2, 2, 4)), TypeError),
        ("bias", np.ones(2, np.float32), ValueError),
        ("cell", -8, ValueError),
        ("threshold", np.nan, ValueError),
        ("threshold", "0", TypeError),
        ("max_detections", 0, ValueError),
    ],
)
def test_bad_detector_arguments_are_named(name, value, error):
    blocks = np.ones((4, 4, 4), np.float32)
    with pytest.raises(error, match=name):
        pc.hog_detect(**{"descriptor": blocks, "weights": blocks, "bias": 0, name: value})
