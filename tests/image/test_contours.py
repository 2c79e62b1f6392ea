import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pycompute as pc
from support.arrays import CALL_LAYOUTS, assert_identical
from support.masks import hard_masks

MASKS = hard_masks(70, 192)
MODES = {False: cv2.RETR_EXTERNAL, True: cv2.RETR_LIST}
each_mode = pytest.mark.parametrize("holes", MODES)


def check_against_opencv(mask, holes):
    theirs, _ = cv2.findContours(mask.astype(np.uint8), MODES[holes], cv2.CHAIN_APPROX_NONE)
    ours = pc.contours(mask, holes=holes)
    assert [each.tobytes() for each in ours] == [each.tobytes() for each in reversed(theirs)]


@each_mode
@pytest.mark.parametrize("name", MASKS)
def test_hard_masks_have_opencvs_contours(name, holes):
    check_against_opencv(MASKS[name], holes)


@each_mode
def test_small_masks_have_opencvs_contours(isa, holes):
    rng = np.random.default_rng(0)
    for width in [1, 2, 3, 9, 63, 64, 65, 129] * 4:
        check_against_opencv(rng.random((rng.integers(1, 12), width)) < rng.random(), holes)


def test_what_lies_in_a_hole_comes_only_with_holes():
    mask = np.ones((5, 5), np.int64)
    mask[1:4, 1:4], mask[2, 2] = 0, -7
    (outer,) = pc.contours(mask)
    assert (outer.dtype, outer.shape, outer[:2].tolist()) == (np.int32, (16, 2), [[0, 0], [0, 1]])
    assert [len(each) for each in pc.contours(mask[..., None], holes=True)] == [16, 12, 1]


@pytest.mark.parametrize("layout", CALL_LAYOUTS)
def test_any_layout_will_do(layout):
    mask = MASKS["noise"].astype(np.int16)
    assert_identical(pc.contours(layout(mask)), pc.contours(mask))
    points = pc.contours(MASKS["photo"])[0]
    assert_identical(
        pc.simplify_polygon(layout(points), 2).astype("i4"), pc.simplify_polygon(points, 2)
    )


def to_segments(points, starts, ends):
    """The distances of points from segments."""
    sides, offsets = ends - starts, points - starts
    shares = (offsets * sides).sum(-1) / np.maximum((sides * sides).sum(-1), 1e-300)
    return np.linalg.norm(offsets - np.clip(shares, 0, 1)[..., None] * sides, axis=-1)


def douglas_peucker(points, tolerance):
    def between(first, last):
        distances = to_segments(twice[first + 1 : last], twice[first], twice[last])
        if not (distances > tolerance).any():
            return [first]
        split = first + 1 + distances.argmax()
        return between(first, split) + between(split, last)

    twice, count = np.tile(points, (2, 1)), len(points)
    start = np.linalg.norm(points - points[0], axis=1).argmax()
    opposite = start + np.linalg.norm(twice[start:][:count] - points[start], axis=1).argmax()
    return points[
        np.sort(np.r_[between(start, opposite), between(opposite, start + count)] % count)
    ]


@pytest.mark.parametrize("tolerance", [0, 0.7, 4, np.inf])
def test_a_polygon_is_douglas_and_peuckers(isa, tolerance):
    for count in (2, 3, 5, 64, 65, 150):
        points = np.random.default_rng(count).standard_normal((count, 2)).cumsum(0)
        assert_array_equal(
            pc.simplify_polygon(points, tolerance), douglas_peucker(points, tolerance)
        )


def check_tolerance(points, tolerance):
    """The points differ, so each is held to the side that replaced it."""
    polygon = pc.simplify_polygon(points, tolerance)
    kept = np.flatnonzero(np.isin(points @ [1, 1j], polygon @ [1, 1j]))
    assert_array_equal(points[kept], polygon)
    after = np.searchsorted(kept, np.arange(len(points)))
    distances = to_segments(points, polygon[after - 1], polygon[after % len(kept)])
    assert distances.max() <= tolerance
    return polygon


def test_a_growing_zigzag_is_split_in_the_middle_and_keeps_the_tolerance():
    x = np.arange(30_000.0)
    polygon = check_tolerance(np.c_[x, (-1) ** x * x / 3000], 2)
    assert len(polygon) < 28_000


def test_a_curve_that_doubles_back_keeps_the_tolerance():
    check_tolerance(np.random.default_rng(0).standard_normal((3000, 2)).cumsum(0) * [9, 1], 3)


def test_a_quadrilateral_has_four_corners_wherever_its_contour_starts():
    corners = np.int32([[62, 41], [33, 338], [270, 350], [248, 56]])
    (border,) = pc.contours(cv2.fillPoly(np.zeros((400, 300), np.uint8), [corners], 1))
    for shift in range(0, len(border), 97):
        polygon = pc.simplify_polygon(np.roll(border, shift, 0), 20)
        assert len(polygon) == 4
        assert abs(polygon[:, None] - corners).max(2).min(0).max() <= 1


@pytest.mark.parametrize("dtype", "bBhHiIlLefd")
def test_a_polygon_keeps_its_dtype_and_its_axes(dtype):
    points = np.array([[9, 0], [9, 4], [9, 9], [0, 9], [0, 0], [5, 0]], dtype)[:, None]
    assert_identical(pc.simplify_polygon(points, np.array(0)), points[[0, 2, 3, 4]])


@pytest.mark.parametrize("scale", [2.0**-1060, 2.0**-500, 2.0**1000])
def test_the_scale_does_not_matter(scale):
    points = pc.contours(MASKS["photo"])[0]
    assert_array_equal(
        pc.simplify_polygon(points * scale, 3 * scale), pc.simplify_polygon(points, 3) * scale
    )


def test_curves_without_extent():
    assert pc.simplify_polygon(np.zeros((0, 2)), 1).shape == (0, 2)
    assert pc.simplify_polygon([[3, 4]], 1).tolist() == [[3, 4]]
    assert pc.simplify_polygon([[0, 0]] * 9, 0).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("points", "tolerance", "error", "message"),
    [
        ([[0, 0], [1, np.nan]], 1, ValueError, "points must be finite"),
        ([[-np.inf, 0]], 1, ValueError, "points must be finite"),
        ([[0, 1j]], 1, TypeError, "points must be an array of real numbers"),
        ([[0, 0, 0]], 1, ValueError, r"points must have shape \(n, 2\)"),
        ([[0, 0]], -1, ValueError, "tolerance must be 0 or more"),
        ([[0, 0]], np.nan, ValueError, "tolerance must be 0 or more"),
        ([[0, 0]], "1", TypeError, "tolerance must be one real number"),
    ],
)
def test_a_bad_polygon_is_refused(points, tolerance, error, message):
    with pytest.raises(error, match=message):
        pc.simplify_polygon(points, tolerance)


def test_a_configured_pipeline_cannot_have_contours():
    with pytest.raises(TypeError, match="needs the values"):
        pc.pipeline(lambda mask: pc.contours(pc.dilate(mask))).configure(np.ones((3, 3), np.uint8))
