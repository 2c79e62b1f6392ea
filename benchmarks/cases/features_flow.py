from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.cases.statistics import flat, noise
from benchmarks.images import SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark

MOTION = np.array([[1.001, -0.003, 5.3], [0.003, 1.001, -6.6]])


def mostly_agree(size: Size, ours: Any, theirs: Any) -> bool:
    """A search that fails may end anywhere. Only OpenCV finds points outside the image."""
    points, found, _ = ours
    is_inside = ((theirs[0] >= 0) & (theirs[0] < size[::-1])).all(1)
    close = (abs(points - theirs[0]) < 0.05).all(1) | ~found
    return bool(np.mean(close & (found == theirs[1].ravel() & is_inside)) > 0.9)


@benchmark("optical_flow of 1000 points", SIZES, typical=True)
@benchmark("optical_flow of 1000 points, window 9", USUAL, window=9)
@benchmark("optical_flow of 1000 points, window 31", USUAL, window=31)
@benchmark("optical_flow of 1000 points, noise", USUAL, stress=True, picture=noise)
@benchmark("optical_flow of 1000 points, flat", USUAL, stress=True, picture=flat)
def optical_flow(
    size: Size, picture: Callable[[Size], np.ndarray] = photo, window: int = 21
) -> Workload:
    """Both sides make their pyramids, since OpenCV takes no ready ones from Python."""
    previous = picture(size)
    current = pc.warp_affine(previous, MOTION, size, border="reflect101")
    corners = cv2.goodFeaturesToTrack(photo(size), 1000, 0.001, 10)
    points = np.resize(corners, (1000, 2))
    results = np.empty_like(points), np.empty((1000, 1), np.uint8), np.empty((1000, 1), np.float32)
    args = previous, current, points
    peer = partial(cv2.calcOpticalFlowPyrLK, *args, *results, winSize=(window,) * 2)
    agree = partial(mostly_agree, size)
    return Workload(pc.optical_flow, args, {"OpenCV": peer}, {"window": window}, agree=agree)
