import cv2
import numpy as np
import pytest

import pycompute as pc
from cases import features_flow
from support.arrays import assert_identical
from support.photo import photo

PHOTO = photo()
CORNERS = cv2.goodFeaturesToTrack(PHOTO, 300, 0.01, 7)[:, 0]


def moved(degrees=1.0, scale=1.01, shift=(7.3, -4.6)):
    """The photo after a motion, and where that takes its corners."""
    matrix = cv2.getRotationMatrix2D((300, 200), degrees, scale)
    matrix[:, 2] += shift
    image = cv2.warpAffine(PHOTO, matrix, PHOTO.shape[::-1], borderMode=cv2.BORDER_REFLECT_101)
    return image, CORNERS @ matrix[:, :2].T + matrix[:, 2]


def distance(a, b):
    return np.hypot(*(a - b).T)


@pytest.mark.parametrize("motion", [(0, 1, (0.4, 0.3)), (0, 1, (-23.5, 17.2)), (0.5, 1.005)])
@pytest.mark.parametrize(("window", "levels"), [(21, 4), (12, 9), (33, 3)])
def test_follows_known_motion_as_opencv_does(motion, window, levels):
    image, truth = moved(*motion)
    points, found, error = pc.optical_flow(PHOTO, image, CORNERS, window=window, levels=levels)
    theirs, status, their_error = cv2.calcOpticalFlowPyrLK(
        PHOTO, image, CORNERS, None, winSize=(window, window), maxLevel=levels - 1
    )
    assert np.median(distance(points, truth)) < 0.1
    inside = ((theirs >= 0) & (theirs <= np.subtract(PHOTO.shape[::-1], 1))).all(1)
    assert found.sum() >= status[inside].sum()
    both = found & (status.ravel() == 1)
    assert np.quantile(distance(points, theirs)[both], 0.9) < 0.01
    assert np.quantile(abs(error - their_error.ravel())[both], 0.9) < 0.05


@pytest.mark.parametrize("depths", [(4, 4), (1, 2), (12, 3)])
def test_pyramids_of_any_depth_give_the_bytes_of_images(depths):
    images = PHOTO, moved()[0]
    pyramids = map(pc.gaussian_pyramid, images, depths)
    assert_identical(pc.optical_flow(*pyramids, CORNERS), pc.optical_flow(*images, CORNERS))


def test_an_initial_guess_reaches_what_one_level_cannot():
    image, truth = moved(0, 1, (40, 30))
    blind, guided = (
        pc.optical_flow(PHOTO, image, CORNERS, levels=1, initial=guess).points
        for guess in (None, (truth + 1).tolist())
    )
    assert np.median(distance(guided, truth)) < 0.1 < np.median(distance(blind, truth))


def test_points_outside_or_on_a_flat_image_stay_where_they_were():
    wild = [(np.nan, 9), (9, np.inf), (-np.inf, 9), (-0.1, 9), (597, 9), (9, 399), (3e38, -3e38)]
    for image, points in ((PHOTO, np.float32(wild)), (np.full_like(PHOTO, 9), CORNERS)):
        lost = points, np.zeros(len(points), bool), np.zeros(len(points), np.float32)
        assert_identical(tuple(pc.optical_flow(image, image, points)), lost)


@pytest.mark.parametrize("window", [3, (255, 40)])
def test_sums_are_exact_at_full_contrast(isa, window):
    stripes = np.tile(np.uint8([0, 0, 255, 255]), (280, 20))
    stripes[::50] = 0
    arguments = stripes, ~stripes, np.float32([(40, 150), (41.5, 99.5), (79.9, 279.9)])
    options = {"window": window, "iterations": 2}
    expected = features_flow.optical_flow(*arguments, **options)
    assert_identical(tuple(pc.optical_flow(*arguments, **options)), expected)


@pytest.mark.parametrize("points", [[], np.empty((0, 2), np.float32)])
def test_no_points(points):
    assert [each.shape for each in pc.optical_flow(PHOTO, PHOTO, points)] == [(0, 2), (0,), (0,)]


def test_an_empty_image_holds_no_point():
    assert not pc.optical_flow(PHOTO[:0], PHOTO[:0], [(0, 0)]).found.any()


def test_a_pipeline_follows_many_corners():
    @pc.pipeline
    def follow(previous, current):
        corners = pc.fast_corners(previous, 1, nonmax=False, max_corners=20000).points
        return pc.optical_flow(pc.gaussian_pyramid(previous, 2), current, corners, window=5)

    image = moved()[0]
    corners = pc.fast_corners(PHOTO, 1, nonmax=False, max_corners=20000).points
    assert_identical(follow(PHOTO, image), pc.optical_flow(PHOTO, image, corners, window=5))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"points": np.zeros((1, 2), complex)}, TypeError, "points must be an array of .*complex"),
        ({"points": [1, 2]}, ValueError, r"points must have shape \(n, 2\)"),
        ({"initial": CORNERS[:3]}, ValueError, "initial must have a row for each of"),
        ({"current": PHOTO[1:]}, ValueError, "current must have previous's shape"),
        ({"current": (PHOTO, PHOTO)}, ValueError, r"current\[1\] must have shape \(200, 299\)"),
        ({"previous": photo(3)}, ValueError, r"previous must have shape \(H, W\)"),
        ({"window": 2}, ValueError, "window must be from 3 to 255; got 2"),
        ({"levels": 0}, ValueError, "levels must be from 1 to 64; got 0"),
        ({"iterations": -1}, ValueError, "iterations must be from 0 to 1000"),
        ({"epsilon": -1}, ValueError, "epsilon must be from 0"),
    ],
)
def test_refusals(change, error, message):
    with pytest.raises(error, match=message):
        pc.optical_flow(**{"previous": PHOTO, "current": PHOTO, "points": CORNERS} | change)
