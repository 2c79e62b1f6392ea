"""FAST. OpenCV's time includes making its Python list of key points, which users cannot avoid."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, flat, noise, photo
from benchmarks.workload import AllocatingWorkload, Size, Workload, benchmark


def agree(ours: Any, theirs: Any) -> bool:
    return ours.points[: ours.total].tolist() == [list(each.pt) for each in theirs]


@benchmark("FAST", SIZES, typical=True, picture=photo)
@benchmark("FAST, noise", USUAL, stress=True, picture=noise)
@benchmark("FAST, flat", USUAL, stress=True, picture=flat)
def fast(size: Size, picture: Callable[[Size], np.ndarray]) -> Workload:
    src = picture(size)
    peer = partial(cv2.FastFeatureDetector.create(30).detect, src)
    return AllocatingWorkload(pc.fast_corners, (src, 30), {"OpenCV": peer}, agree=agree)
