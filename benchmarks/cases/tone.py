from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, deep_photo, photo
from benchmarks.workload import Size, Workload, benchmark

Picture = Callable[[Size], np.ndarray]


@benchmark("otsu_level and threshold, uint8", SIZES, picture=photo)
@benchmark("otsu_level and threshold, uint16", [(2048, 2048)], picture=deep_photo)
def otsu_level(size: Size, picture: Picture) -> Workload:
    """OpenCV does not give the level without the mask."""

    @pc.pipeline
    def bright(x: np.ndarray) -> np.ndarray:
        return pc.threshold(x, pc.otsu_level(x))

    x = picture(size)
    mask = np.empty_like(x)
    peers = {"OpenCV": lambda: cv2.threshold(x, 0, 255, cv2.THRESH_OTSU, mask)[1]}
    return Workload(bright, (x,), peers)


@benchmark("equalize_histogram uint8", SIZES)
def equalize_histogram(size: Size) -> Workload:
    x = photo(size)
    peers = {"OpenCV": partial(cv2.equalizeHist, x, np.empty_like(x))}
    return Workload(pc.equalize_histogram, (x,), peers)


@benchmark("clahe uint8", [*SIZES, (2000, 3000)], picture=photo)
@benchmark("clahe uint16", USUAL, picture=deep_photo)
def clahe(size: Size, picture: Picture) -> Workload:
    x = picture(size)
    peers = {"OpenCV": partial(cv2.createCLAHE(2, (8, 8)).apply, x, np.empty_like(x))}
    return Workload(pc.clahe, (x,), peers, options={"clip_limit": 2}, tolerance=1)


@benchmark("equalize_histogram, a batch of 256", [(32, 32)], name="equalize_histogram")
@benchmark("clahe, a batch of 256", [(32, 32)], name="clahe")
def batch(size: Size, name: str) -> Workload:
    x = photo((16 * size[0], 16 * size[1])).reshape(16, size[0], 16, size[1]).swapaxes(1, 2)
    x = x.reshape(256, *size, 1)
    out = np.empty_like(x)
    one: Callable[..., object] = cv2.createCLAHE().apply if name == "clahe" else cv2.equalizeHist
    pairs = list(zip(x[..., 0], out[..., 0], strict=True))

    def loop() -> np.ndarray:
        for image, result in pairs:
            one(image, result)
        return out

    return Workload(getattr(pc, name), (x,), {"OpenCV": loop}, tolerance=1)
