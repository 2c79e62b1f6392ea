from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, flat, noise, photo
from benchmarks.workload import Size, Workload, benchmark

OpenCVHog: Any = getattr(cv2, "HOGDescriptor")  # noqa: B009  (the stubs lack contrib's classes)


@benchmark("hog_descriptor", SIZES, typical=True)
@benchmark("hog_descriptor, noise", USUAL, stress=True, picture=noise)
@benchmark("hog_descriptor, flat", USUAL, stress=True, picture=flat)
@benchmark("hog_descriptor, 18 signed bins", USUAL, bins=18, signed=True)
@benchmark("hog_descriptor, 3x3 cells of 6", USUAL, cell=6, block=3)
@benchmark("hog_descriptor, cells of 4", USUAL, cell=4)
def descriptor(
    size: Size,
    picture: Callable[[Size], np.ndarray] = photo,
    cell: int = 8,
    block: int = 2,
    bins: int = 9,
    signed: bool = False,
) -> Workload:
    # The peer's window is the whole image, so that it computes each block once.
    sizes = size[::-1], (cell * block,) * 2, (cell, cell), (cell, cell)
    src, peer = picture(size), OpenCVHog(*sizes, bins, 1, -1, 0, 0.2, True, 64, signed)

    def agree(ours: Any, theirs: Any) -> bool:
        return np.allclose(ours.transpose(1, 0, 2).ravel(), theirs.ravel(), atol=2e-3)

    options = {"cell": cell, "block": block, "bins": bins, "signed": signed}
    peers = {"OpenCV": partial(peer.compute, src)}
    return Workload(pc.hog_descriptor, (src,), peers, options, agree=agree)


@benchmark("hog_descriptor and hog_detect, people", [*USUAL, (2160, 3840)])
def detect(size: Size) -> Workload:
    src, peer, w = photo(size), OpenCVHog(), OpenCVHog.getDefaultPeopleDetector()
    peer.setSVMDetector(w)

    @pc.pipeline
    def find(gray: Any, weights: Any) -> Any:
        blocks = pc.hog_descriptor(gray)
        return pc.hog_detect(blocks, weights, w[-1], threshold=-1, max_detections=4096)

    def agree(ours: Any, theirs: Any) -> bool:
        best = np.sort(ours[1][: ours[2]])[-5:], np.sort(np.ravel(theirs[1]))[-5:]
        return np.allclose(*best, atol=0.01)

    weights = w[:-1].reshape(7, 15, 36).transpose(1, 0, 2)
    peers = {"OpenCV": partial(peer.detect, src, -1, (8, 8), (0, 0))}
    return Workload(find, (src, weights), peers, agree=agree)
