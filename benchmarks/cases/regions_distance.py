from collections.abc import Callable
from functools import partial

import cv2
import edt
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, diagonal, noise, photo
from benchmarks.workload import Size, Workload, benchmark


def corner(size: Size) -> np.ndarray:
    return np.indices(size).any(axis=0)


@benchmark("distance_transform", SIZES, mask_of=lambda size: photo(size) > 100)
@benchmark("distance_transform, far", USUAL, mask_of=lambda size: photo(size) < 200)
@benchmark("distance_transform, noise", USUAL, stress=True, mask_of=lambda size: noise(size) > 127)
@benchmark("distance_transform, one zero", USUAL, stress=True, mask_of=corner)
@benchmark("distance_transform, a diagonal", USUAL, stress=True, mask_of=diagonal)
def distance_transform(size: Size, mask_of: Callable[[Size], np.ndarray]) -> Workload:
    mask, out = mask_of(size), np.empty(size, np.float32)
    precise = cv2.DIST_L2, cv2.DIST_MASK_PRECISE
    peers = {
        "OpenCV": partial(cv2.distanceTransform, mask.view(np.uint8), *precise, out),
        "edt": lambda: edt.edt(mask, parallel=pc.get_num_threads()),
    }
    return Workload(pc.distance_transform, (mask,), peers, out=out, tolerance=0.01)
