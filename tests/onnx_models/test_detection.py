"""Suppressing boxes, and pooling regions."""

import numpy as np
import pytest

from support.boxes import greedy
from support.one_operator import check, floats, regions, run

F = np.float32


@pytest.mark.parametrize(("most", "overlap", "least"), [(9, 0.05, -9), (2**62, 0.4, 0.5)])
def test_suppression_is_greedy(most, overlap, least):
    boxes, scores = floats(2, 150, 4), floats(2, 2, 150).round(1)
    scores[0, 0, 5] = boxes[1, :9, 2] = np.nan
    expected = [
        [image, kind, box]
        for image, kind in np.ndindex(2, 2)
        for box in greedy(boxes[image], scores[image, kind], most, F(overlap), least)
    ]
    (got,) = run("NonMaxSuppression", boxes, scores, [most], [F(overlap)], [F(least)])
    assert got.tolist() == expected


def test_no_box_may_be_left():
    boxes, scores = floats(1, 5, 4), floats(1, 2, 5)
    assert run("NonMaxSuppression", boxes, scores)[0].shape == (0, 3)
    assert run("NonMaxSuppression", boxes, scores, [3], [F(0.5)], [F(9)])[0].shape == (0, 3)
    assert run("RoiAlign", *regions(0))[0].shape == (0, 11, 1, 1)


@pytest.mark.parametrize(
    ("mode", "samples", "dtype"), [("avg", 0, "f4"), ("max", 2, "f8"), ("max", 0, "f4")]
)
def test_aligned_regions(mode, samples, dtype):
    options = {"output_height": 2, "output_width": 3, "spatial_scale": 0.75}
    check("RoiAlign", *regions(6, dtype=dtype), mode=mode, sampling_ratio=samples, **options)


def test_pooled_regions():
    x = floats(2, 11, 9, 12)
    (got,) = run(
        "MaxRoiPool",
        x,
        F([[1, 2, 4, 11, 10], [0, 40, 0, 50, 4]]),
        pooled_shape=(2, 2),
        spatial_scale=0.5,
    )
    rows, columns = (slice(2, 4), slice(4, 6)), (slice(1, 4), slice(4, 7))
    expected = [[x[1, :, row, column].max((1, 2)) for column in columns] for row in rows]
    np.testing.assert_array_equal(got[0].transpose(1, 2, 0), expected)
    assert not got[1].any()


@pytest.mark.parametrize("far", [1e9, 3e38, np.inf, np.nan])
def test_a_huge_box_takes_no_longer(far):
    x, boxes = np.ones((1, 3, 5, 5), F), F([[-far, -far, far, far], [0, 0, far, far]])
    assert (abs(run("RoiAlign", x, boxes, [0, 0])[0]) < 1e-9).all()
    assert run("MaxRoiPool", x, np.insert(boxes, 0, 0, 1), pooled_shape=(2, 2))[0].max() <= 1


@pytest.mark.parametrize("bad", [2, -1])
def test_a_region_needs_an_image(bad):
    with pytest.raises(IndexError, match="size 2"):
        run("RoiAlign", *regions(2)[:2], [0, bad])
