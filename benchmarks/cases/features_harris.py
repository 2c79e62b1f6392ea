from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, flat, noise, photo
from benchmarks.workload import Size, Workload, benchmark


def checkerboard(size: Size) -> np.ndarray:
    y, x = np.indices(size) // 8
    return ((x + y) % 2 * 255).astype(np.uint8)


@benchmark("harris_score", SIZES, typical=True)
@benchmark("harris_score, block 2", USUAL, block=2)
@benchmark("harris_score, block 5, size 5", USUAL, block=5, size=5)
@benchmark("harris_score, block 9, size 7", USUAL, block=9, size=7)
@benchmark("harris_score, block 21", USUAL, block=21)
def harris_score(shape: Size, block: int = 3, size: int = 3) -> Workload:
    src, out = photo(shape), np.empty(shape, np.float32)
    peer = partial(cv2.cornerHarris, src, block, size, 0.04, out)
    options, tolerance = {"block": block, "size": size}, 1e-4 * peer().max()
    return Workload(pc.harris_score, (src,), {"OpenCV": peer}, options, out, tolerance)


@benchmark("harris_corners", SIZES)
@benchmark("harris_corners, noise", USUAL, stress=True, picture=noise)
@benchmark("harris_corners, noise, min_distance 0", USUAL, stress=True, picture=noise, distance=0)
@benchmark(
    "harris_corners, noise, min_distance 300", USUAL, stress=True, picture=noise, distance=300
)
@benchmark("harris_corners, flat", USUAL, stress=True, picture=flat)
@benchmark("harris_corners, checkerboard", USUAL, stress=True, picture=checkerboard)
def harris_corners(
    size: Size, picture: Callable[[Size], np.ndarray] = photo, distance: float = 10
) -> Workload:
    """OpenCV stops at the limit, so it does not count the rest."""
    src = picture(size)

    def agree(ours: Any, theirs: Any) -> bool:
        wanted = set() if theirs is None else set(map(tuple, theirs.reshape(-1, 2)))
        return len(wanted & set(map(tuple, ours.points))) >= 0.95 * len(wanted)

    peer = partial(cv2.goodFeaturesToTrack, src, 1000, 0.01, distance, useHarrisDetector=True)
    options = {"min_distance": distance}
    return Workload(pc.harris_corners, (src,), {"OpenCV": peer}, options, agree=agree)
