from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, deep_photo, flat, noise, photo
from benchmarks.workload import Size, Workload, benchmark

Picture = Callable[[Size], np.ndarray]

rgb = partial(photo, channels=3)
floats = partial(photo, dtype="float32")
rgb_floats = partial(photo, channels=3, dtype="float32")
doubles = partial(photo, dtype="float64")
bands = partial(photo, channels=8)


def speckled(size: Size) -> np.ndarray:
    """A mask with one pixel in 32 set."""
    return np.where(noise(size) < 8, 255, 0).astype(np.uint8)


def region(size: Size) -> np.ndarray:
    return photo(size)[50:-50, 75:-76]


def gradient(size: Size) -> np.ndarray:
    return cv2.Sobel(photo(size), cv2.CV_16S, 1, 0)


@benchmark("histogram uint8", SIZES, typical=True, picture=photo)
@benchmark("histogram RGB", USUAL, picture=rgb)
@benchmark("histogram uint8, flat", USUAL, stress=True, picture=flat)
@benchmark("histogram uint8, noise", USUAL, stress=True, picture=noise)
@benchmark("histogram uint8, a speckled mask", USUAL, stress=True, picture=speckled)
@benchmark("histogram uint16", USUAL, picture=deep_photo)
@benchmark("histogram float32", USUAL, picture=floats)
def histogram(size: Size, picture: Picture) -> Workload:
    src, counts = picture(size), np.empty(256, np.float32)
    values = src.reshape(len(src), -1)
    span = 0, 65536 if src.dtype == np.uint16 else 256
    peers = {"OpenCV": partial(cv2.calcHist, [values], [0], None, [256], span, counts)}
    return Workload(pc.histogram, (src,), peers, options={"range": span})


@benchmark("integral uint8", SIZES, typical=True, picture=photo)
@benchmark("integral RGB", USUAL, picture=rgb)
@benchmark("integral float32", USUAL, picture=floats)
@benchmark("integral float32 RGB", USUAL, picture=rgb_floats)
@benchmark("integral uint16", USUAL, picture=deep_photo)
@benchmark("integral float64", USUAL, picture=doubles)
@benchmark("integral, 8 channels", USUAL, picture=bands)
def integral(size: Size, picture: Picture) -> Workload:
    src = picture(size)
    dtype, depth = (np.int32, cv2.CV_32S) if src.dtype == np.uint8 else (np.float64, cv2.CV_64F)
    sums = np.empty((size[0] + 1, size[1] + 1, *src.shape[2:]), dtype)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        return np.array_equal(ours, theirs[1:, 1:])

    peers = {"OpenCV": partial(cv2.integral, src, sums, depth)}
    return Workload(pc.integral, (src,), peers, agree=agree)


@benchmark("mean_stddev uint8", SIZES, picture=photo)
@benchmark("mean_stddev uint8, a region", USUAL, picture=region)
@benchmark("mean_stddev RGB", USUAL, picture=rgb)
@benchmark("mean_stddev float32", USUAL, picture=floats)
@benchmark("mean_stddev float32 RGB", USUAL, picture=rgb_floats)
@benchmark("mean_stddev uint16", USUAL, picture=deep_photo)
@benchmark("mean_stddev float64", USUAL, picture=doubles)
@benchmark("mean_stddev, 8 channels", USUAL, picture=bands)
def mean_stddev(size: Size, picture: Picture) -> Workload:
    src = picture(size)
    peers = {"OpenCV": partial(cv2.meanStdDev, src, *cv2.meanStdDev(src))}
    return Workload(pc.mean_stddev, (src,), peers, tolerance=1e-4)


@benchmark("min_max_location uint8", SIZES, picture=photo)
@benchmark("min_max_location uint8, flat", USUAL, stress=True, picture=flat)
@benchmark("min_max_location uint8, a region", USUAL, picture=region)
@benchmark("min_max_location int16", USUAL, picture=gradient)
@benchmark("min_max_location float32", USUAL, picture=floats)
@benchmark("min_max_location uint16", USUAL, picture=deep_photo)
@benchmark("min_max_location float64", USUAL, picture=doubles)
def min_max_location(size: Size, picture: Picture) -> Workload:
    """OpenCV does not count the extremes."""
    src = picture(size)

    def agree(ours: Any, theirs: Any) -> bool:
        return all(map(np.array_equal, ours, theirs))

    peers = {"OpenCV": partial(cv2.minMaxLoc, src)}
    return Workload(pc.min_max_location, (src,), peers, agree=agree)
