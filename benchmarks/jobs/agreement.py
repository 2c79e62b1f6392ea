"""How close each job's result must be to its original's."""

from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def _levels_apart(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return abs(ours.astype(np.int16) - theirs)


def preprocess(ours: Any, theirs: Any) -> None:
    for mine, other, level in zip(ours, theirs, (1 / 255 / 0.224, 1 / 255), strict=True):
        assert_allclose(mine, other, 0, 1.001 * level, strict=True)


def scanner(ours: np.ndarray, theirs: np.ndarray) -> None:
    """A level's difference turns a pixel that lies at the threshold."""
    assert _levels_apart(ours, theirs).astype(bool).mean() < 0.005


def cells(ours: Any, theirs: Any) -> None:
    """OpenCV numbers regions in an order of its own."""
    (found, depths, level), (count, stats, centroids, means, their_depths, their_level) = (
        ours,
        theirs,
    )
    assert (len(found.area), level) == (count, their_level)
    order, their_order = np.lexsort(found.box.T), np.lexsort(stats[:, :4].T)
    assert_array_equal(np.c_[found.box, found.area][order], stats[their_order])
    assert_allclose(found.centroid[order], centroids[their_order])
    assert_allclose(found.mean[order], means[their_order])
    assert_allclose(depths, their_depths, 1e-6)


def motion(ours: Any, theirs: Any) -> None:
    """The original measures the area inside a contour, which is less than its pixels' count."""
    mine, other = (
        {(index, *box) for index, boxes in enumerate(each) for box in np.asarray(boxes).tolist()}
        for each in (ours, theirs)
    )
    assert len(other - mine) <= 0.02 * len(other)
    assert len(mine) <= 1.15 * len(other)


def photo(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Sharpening and CLAHE magnify the level by which each step may differ."""
    apart = _levels_apart(ours, theirs)
    assert apart.mean() < 0.7
    assert (apart > 6).mean() < 0.001


def arrays(ours: Any, theirs: Any) -> None:
    (*bands, mean), (*their_bands, their_mean) = ours[0], theirs[0]
    for mine, other in zip((*bands, *ours[1:]), (*their_bands, *theirs[1:]), strict=True):
        assert_array_equal(mine, other, strict=True)
    assert_allclose(mean, their_mean, 1e-5)


def augment(ours: np.ndarray, theirs: np.ndarray) -> None:
    assert _levels_apart(ours, theirs).max() <= 3
