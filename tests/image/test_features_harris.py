"""Harris scores and corners beyond the contract: OpenCV's results, and hard inputs."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Call, Draw
from cases import features_harris as reference
from support.arrays import assert_identical
from support.effort import ISAS
from support.photo import photo

PHOTO = photo()


@pytest.mark.parametrize("size", [3, 5, 7])
@pytest.mark.parametrize("block", [1, 2, 3, 4, 5, 7, 9, 10, 16, 17, 255])
def test_scores_match_opencv_with_the_same_bytes_on_every_isa(block, size):
    for src in (PHOTO[180:220], PHOTO[200:203, 300:305]):
        expected, results = cv2.cornerHarris(src, block, size, 0.05), []
        for isa in ISAS:
            pc.set_isa(isa)
            results.append(pc.harris_score(src, block=block, size=size, k=0.05))
            assert_identical(results[-1], results[0], isa)
        assert_allclose(results[0], expected, rtol=0, atol=1e-4 * abs(expected).max())


@pytest.mark.parametrize(("block", "size"), [(3, 3), (2, 3), (7, 5), (12, 7)])
@pytest.mark.parametrize("distance", [0, 2.5, 10, 75])
def test_corners_match_opencv(block, size, distance):
    options = {"mask": None, "blockSize": block, "gradientSize": size, "useHarrisDetector": True}
    theirs = cv2.goodFeaturesToTrack(PHOTO, 0, 0.001, distance, **options).reshape(-1, 2)
    points, scores, total = pc.harris_corners(
        PHOTO, quality=0.001, min_distance=distance, max_corners=None, block=block, size=size
    )
    shared = set(map(tuple, points)) & set(map(tuple, theirs))
    assert len(shared) >= 0.99 * max(len(theirs), total)
    assert len(points) == total
    assert (np.diff(scores) <= 0).all()


@pytest.mark.parametrize("side", [2, 5])
@pytest.mark.parametrize("distance", [0, 1, 1.1, 5, 70, 1e300])
def test_equal_scores_are_taken_from_the_end(side, distance):
    call = Call(reference.checkerboard((30, 200), side), min_distance=distance, max_corners=None)
    result = call(pc.harris_corners)
    call.check(result, call(reference.harris_corners))
    assert result.total > 0


@pytest.mark.parametrize("width", range(3, 13))
def test_narrow_images(isa, width):
    call = Call(Draw(60, width).array(np.uint8), quality=0, min_distance=0)
    call.check(call(pc.harris_corners), call(reference.harris_corners))


@pytest.mark.parametrize("shape", [(0, 0), (0, 9), (9, 0), (2, 50), (40, 50)])
def test_flat_and_empty_images_have_no_corners(shape):
    src = np.full(shape, 9, np.uint8)
    assert_array_equal(pc.harris_score(src), np.zeros(shape, np.float32), strict=True)
    points, scores, total = pc.harris_corners(src, quality=0)
    assert (points.shape, scores.shape, total) == ((0, 2), (0,), 0)


@pytest.mark.parametrize("limit", [1, 5])
def test_a_full_list_keeps_the_strongest_and_the_true_total(limit):
    points, scores, total = pc.harris_corners(PHOTO, max_corners=None)
    expected = points[:limit], scores[:limit], total
    Call().check(pc.harris_corners(PHOTO, max_corners=limit), expected)


@pytest.mark.parametrize("block", [2, 3, 12])
def test_scores_fuse_in_a_pipeline(block):
    def steps(src):
        return pc.threshold(pc.harris_score(pc.gaussian_blur(src), block=block), 1e-6)

    assert_identical(pc.pipeline(steps)(PHOTO), steps(PHOTO))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("block", [0, 256]),
        ("size", [1, 4, 9]),
        ("k", [np.nan, 1001]),
        ("quality", [-0.1, 1.1, np.nan]),
        ("min_distance", [-1, np.inf, np.nan]),
        ("max_corners", [-1, 0, 2**40]),
    ],
)
def test_bad_options_are_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"{name} must be"):
            pc.harris_corners(PHOTO, **{name: value})
