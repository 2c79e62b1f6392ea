from functools import partial

import cv2
import numpy as np
from scipy import ndimage

import pycompute as pc
from benchmarks.images import SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark

FLOAT, DOUBLE, WORDS = ({"dtype": dtype} for dtype in ("float32", "float64", "uint16"))
MICROSCOPE = [(2048, 2048)]


@benchmark("erode 3x3", SIZES, function="erode", side=3)
@benchmark("dilate 5x5 RGB", USUAL, function="dilate", side=5, channels=3)
@benchmark("dilate 5x5, 8 channels", USUAL, function="dilate", side=5, channels=8)
@benchmark("dilate 7x7", USUAL, function="dilate", side=7)
@benchmark("erode 21x21", USUAL, function="erode", side=21)
@benchmark("erode 101x101", USUAL, function="erode", side=101)
@benchmark("erode 5x5 uint16", USUAL, function="erode", side=5, **WORDS)
@benchmark("erode 3x3 float32", USUAL, function="erode", side=3, **FLOAT)
@benchmark("dilate 9x9 float32", USUAL, function="dilate", side=9, **FLOAT)
@benchmark("dilate 5x5 float64", USUAL, function="dilate", side=5, **DOUBLE)
def morphology(
    size: Size, function: str, side: int, channels: int = 1, dtype: str = "uint8"
) -> Workload:
    src, out = photo(size, channels, dtype), photo(size, channels, dtype)
    peers = {"OpenCV": partial(getattr(cv2, function), src, np.ones((side, side), np.uint8), out)}
    return Workload(getattr(pc, function), (src,), peers, {"size": side}, out)


@benchmark("opening 5x5", USUAL, side=5)
@benchmark("opening 51x51 uint16", MICROSCOPE, side=51, **WORDS)
@benchmark("opening by a disc of 9", USUAL + MICROSCOPE, side=9, shape=cv2.MORPH_ELLIPSE)
@benchmark("opening by a disc of 31", USUAL, side=31, shape=cv2.MORPH_ELLIPSE)
def opening(size: Size, side: int, shape: int = cv2.MORPH_RECT, dtype: str = "uint8") -> Workload:
    src, out = photo(size, 1, dtype), photo(size, 1, dtype)
    footprint = cv2.getStructuringElement(shape, (side, side))
    peers = {"OpenCV": partial(cv2.morphologyEx, src, cv2.MORPH_OPEN, footprint, out)}
    return Workload(pc.opening, (src,), peers, {"footprint": footprint}, out)


@benchmark("median 3x3", SIZES, side=3)
@benchmark("median 3x3 RGB", USUAL, side=3, channels=3)
@benchmark("median 5x5", USUAL, side=5)
@benchmark("median 7x7", USUAL, side=7)
@benchmark("median 15x15", USUAL, side=15)
@benchmark("median 101x101", USUAL, side=101)
@benchmark("median 3x3 uint16", MICROSCOPE, side=3, **WORDS)
@benchmark("median 5x5 float32", USUAL, side=5, **FLOAT)
def median(size: Size, side: int, channels: int = 1, dtype: str = "uint8") -> Workload:
    src, out = photo(size, channels, dtype), photo(size, channels, dtype)
    peers = {"OpenCV": partial(cv2.medianBlur, src, side, out)}
    return Workload(pc.median_blur, (src,), peers, {"size": side}, out)


@benchmark("median 15x15 float32", [(256, 256)], side=15, **FLOAT)
def median_that_opencv_lacks(size: Size, side: int, dtype: str) -> Workload:
    src, out = photo(size, 1, dtype), photo(size, 1, dtype)
    peers = {"SciPy": partial(ndimage.median_filter, src, side, output=out, mode="nearest")}
    return Workload(pc.median_blur, (src,), peers, {"size": side}, out)
