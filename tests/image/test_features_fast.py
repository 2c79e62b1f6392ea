import cv2
import numpy as np
import pytest

import pycompute as pc
from cases.features_fast import fast_corners
from support.acl import acl_cases
from support.arrays import assert_identical
from support.photo import photo

NOISE = np.random.default_rng(0).integers(0, 256, (90, 131), np.uint8)


@pytest.mark.parametrize("nonmax", [True, False])
@pytest.mark.parametrize("threshold", [0, 7, 40, 100])
def test_the_corners_are_opencvs(isa, nonmax, threshold):
    for src in (photo()[100:300], NOISE):
        found = cv2.FastFeatureDetector.create(threshold, nonmax).detect(src)
        points, scores, total = pc.fast_corners(src, threshold, nonmax=nonmax)
        assert total == len(found)
        assert points.tolist() == [list(each.pt) for each in found]
        if nonmax:
            assert scores.tolist() == [each.response for each in found]


@pytest.mark.parametrize("width", [127, 128, 129, 134, 256, 261, 300])
def test_a_corner_is_found_after_any_calm_start(isa, width):
    columns = np.arange(3, width - 3)
    src = np.full((8 * len(columns), width), 50, np.uint8)
    src[8 * columns - 21, columns] = 200
    expected = [[x, 8 * x - 21] for x in columns]
    assert pc.fast_corners(src, 30).points.tolist() == expected


def test_the_corners_are_arms():
    cases = [each for each in acl_cases("fast_corners") if not each[0]["nonmax"]]
    assert cases
    for params, inputs, outputs in cases:
        points = pc.fast_corners(inputs["src"], params["threshold"], nonmax=False).points
        assert points[:, ::-1].tolist() == sorted(outputs["yx"].tolist())


@pytest.mark.parametrize("limit", [1, 2, 700, 5000])
def test_a_full_list_keeps_the_strongest_and_reports_its_total(limit):
    expected = fast_corners(NOISE & 0xF8, 10, max_corners=limit)
    assert expected[2] > 700
    assert_identical(
        pc.fast_corners(NOISE & 0xF8, 10, max_corners=limit), tuple(map(np.asarray, expected))
    )


def test_a_kernels_list_is_zero_past_its_total():
    src = NOISE.copy()
    kernel = pc.fast_corners.configure(src, 10, max_corners=100)
    kernel.run()
    src[:] = 0
    src[5, 7] = 200
    kernel.run()
    points, scores, total = kernel.out
    assert (total, points[0].tolist(), scores[0]) == (1, [7, 5], 199)
    assert not points[1:].any()
    assert not scores[1:].any()


@pytest.mark.parametrize("shape", [(0, 0), (0, 50), (50, 0), (6, 50), (50, 50)])
def test_a_flat_or_tiny_image_has_no_corners(shape):
    points, scores, total = pc.fast_corners(np.zeros(shape, np.uint8), 0)
    assert (points.shape, scores.shape, total) == ((0, 2), (0,), 0)


def test_only_a_call_that_can_cut_its_list_takes_no_limit():
    whole = pc.pipeline(lambda src: pc.fast_corners(src, 10))
    assert_identical(whole(NOISE), pc.fast_corners(NOISE, 10))
    assert_identical(pc.pipeline(lambda x: pc.floor(whole(x).points))(NOISE), whole(NOISE).points)
    out = pc.fast_corners.configure(NOISE, 10, max_corners=45 * 65).out
    for attempt in (
        lambda: pc.fast_corners.configure(NOISE, 10),
        lambda: pc.fast_corners.validate(NOISE, 10),
        lambda: pc.fast_corners(NOISE, 10, out=out),
        lambda: pc.fast_corners(NOISE, 10, out=(out.points[:9], out.scores[:9], out.total)),
        lambda: whole.configure(NOISE),
    ):
        with pytest.raises(ValueError, match="max_corners must be a number"):
            attempt()


@pytest.mark.parametrize(
    "options",
    [{"threshold": -1}, {"threshold": np.nan}, {"max_corners": 0}, {"max_corners": 2**40}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        pc.fast_corners(NOISE, **{"threshold": 10} | options)
