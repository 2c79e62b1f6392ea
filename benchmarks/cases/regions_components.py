"""Labels, measures and outlines of masks. The peers write their labels into arrays that exist."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cc3d
import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, noise, photo, spiral
from benchmarks.workload import AllocatingWorkload, Size, Workload, benchmark

Picture = Callable[[Size], np.ndarray]


def thresholded(size: Size) -> np.ndarray:
    return photo(size) > 90


def speckled(size: Size) -> np.ndarray:
    return noise(size) > 127


def checkered(size: Size) -> np.ndarray:
    return np.indices(size).sum(0) % 2 == 0


def wound(size: Size) -> np.ndarray:
    return spiral(size) > 0


def nearly_empty(size: Size) -> np.ndarray:
    mask = np.zeros(size, bool)
    mask[100:300, 300:330] = mask[500:700, 1400:1600] = True
    return mask


def edges(size: Size) -> np.ndarray:
    return pc.dilate(pc.canny(pc.gaussian_blur(photo(size), size=5), 75, 200)) > 0


def same_regions(ours: Any, theirs: Any) -> bool:
    """The peers number them in other orders."""
    labels = theirs[1] if isinstance(theirs, tuple) else theirs
    pairs = np.unique(np.r_[0, (ours.labels.astype(np.int64) << 32 | labels).ravel()])
    return bool(len(pairs) == ours.count + 1 == labels.max() + 1)


@benchmark("label", SIZES, typical=True, picture=thresholded)
@benchmark("label, noise", USUAL, stress=True, picture=speckled)
@benchmark("label, checkerboard", USUAL, stress=True, picture=checkered)
@benchmark("label, spiral", USUAL, stress=True, picture=wound)
def label(size: Size, picture: Picture) -> Workload:
    mask, labels = picture(size), np.empty(size, np.int32)
    peers = {
        "OpenCV": partial(cv2.connectedComponents, mask.view(np.uint8), labels),
        "cc3d": partial(cc3d.connected_components, mask, connectivity=8),
    }
    out = labels, np.empty((), np.int64)
    return Workload(pc.label, (mask,), peers, out=out, agree=same_regions)


@benchmark("regions", SIZES, typical=True, picture=thresholded)
@benchmark("regions, noise", USUAL, stress=True, picture=speckled)
@benchmark("regions, nearly empty", USUAL, stress=True, picture=nearly_empty)
def regions(size: Size, picture: Picture) -> Workload:
    mask, labels = picture(size), np.empty(size, np.int32)

    def by_opencv() -> np.ndarray:
        return cv2.connectedComponentsWithStats(mask.view(np.uint8), labels)[2][
            1:, cv2.CC_STAT_AREA
        ]

    def by_cc3d() -> np.ndarray:
        return cc3d.statistics(cc3d.connected_components(mask, connectivity=8), True)[
            "voxel_counts"
        ][1:]

    return AllocatingWorkload(
        pc.regions,
        (mask,),
        {"OpenCV": by_opencv, "cc3d": by_cc3d},
        agree=lambda ours, areas: sorted(ours.area) == sorted(areas),
    )


@benchmark("contours", SIZES, picture=thresholded, holes=False)
@benchmark("contours with holes", USUAL, picture=thresholded, holes=True)
@benchmark("contours of edges", [(1000, 750)], picture=edges, holes=False)
def contours(size: Size, picture: Picture, holes: bool) -> Workload:
    mask, mode = picture(size), cv2.RETR_LIST if holes else cv2.RETR_EXTERNAL
    peer = partial(cv2.findContours, mask.view(np.uint8), mode, cv2.CHAIN_APPROX_NONE)

    def agree(ours: Any, theirs: Any) -> bool:
        return sorted(map(bytes, ours)) == sorted(map(bytes, theirs[0]))

    return AllocatingWorkload(pc.contours, (mask,), {"OpenCV": peer}, {"holes": holes}, agree=agree)


@benchmark("simplify_polygon", USUAL)
def simplify_polygon(size: Size) -> Workload:
    """The longest contour of a mask of this size. OpenCV keeps other points, about as many."""
    points = max(pc.contours(thresholded(size)), key=len)
    return AllocatingWorkload(
        pc.simplify_polygon,
        (points, 3.0),
        {"OpenCV": partial(cv2.approxPolyDP, points, 3.0, True)},
        agree=lambda ours, theirs: abs(len(ours) / len(theirs) - 1) < 0.2,
    )
