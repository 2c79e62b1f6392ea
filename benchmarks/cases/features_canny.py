from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, flat, noise, photo, spiral
from benchmarks.workload import Size, Workload, benchmark

GAINS = {3: 1, 5: 12, 7: 160}  # keep about as many edges for each size of Sobel


def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """With IPP, OpenCV moves a few edges."""
    return bool(np.mean(ours != theirs) < 0.01)


@benchmark("canny", SIZES, typical=True)
@benchmark("canny l2", USUAL, norm="l2")
@benchmark("canny 5x5", USUAL, side=5)
@benchmark("canny 7x7 l2", USUAL, side=7, norm="l2")
@benchmark("canny, flat", USUAL, stress=True, picture=flat)
@benchmark("canny, noise", USUAL, stress=True, picture=noise)
@benchmark("canny, a spiral", USUAL, stress=True, picture=spiral)
def canny(
    size: Size, picture: Callable[[Size], np.ndarray] = photo, side: int = 3, norm: str = "l1"
) -> Workload:
    src, out = picture(size), np.empty(size, np.uint8)
    args = src, 50 * GAINS[side], 150 * GAINS[side]
    peers = {"OpenCV": partial(cv2.Canny, *args, out, side, norm == "l2")}
    return Workload(pc.canny, args, peers, {"size": side, "norm": norm}, out, agree=agree)
