from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import ALL_SIZES, SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark

FLOAT, SHORT, DOUBLE = ({"dtype": dtype} for dtype in ("float32", "uint16", "float64"))


@benchmark("Gaussian 5x5", ALL_SIZES, typical=True, side=5)
@benchmark("Gaussian 3x3", USUAL, side=3)
@benchmark("Gaussian 5x5 RGB", USUAL, side=5, channels=3)
@benchmark("Gaussian 7x7, sigma 1.2", USUAL, side=7, sigma=1.2)
@benchmark("Gaussian 49x49, sigma 8", USUAL, side=49, sigma=8)
@benchmark("Gaussian 3x3 float32", USUAL, side=3, **FLOAT)
@benchmark("Gaussian 5x5 float32", USUAL, side=5, **FLOAT)
@benchmark("Gaussian 17x17 float32 RGB", USUAL, side=17, sigma=2, channels=3, **FLOAT)
@benchmark("Gaussian 31x31, sigma 5", USUAL, side=31, sigma=5)
@benchmark("Gaussian 13x13 RGB, sigma 2", USUAL, side=13, sigma=2, channels=3)
@benchmark("Gaussian 5x5 uint16", USUAL, side=5, **SHORT)
@benchmark("Gaussian 17x17 uint16", USUAL, side=17, sigma=2, **SHORT)
@benchmark("Gaussian 5x5 float64", USUAL, side=5, **DOUBLE)
@benchmark("Gaussian 5x5, 8 channels", USUAL, side=5, channels=8)
def gaussian(
    size: Size, side: int, sigma: float | None = None, channels: int = 1, dtype: str = "uint8"
) -> Workload:
    src, out = photo(size, channels, dtype), photo(size, channels, dtype)
    peers = {"OpenCV": partial(cv2.GaussianBlur, src, (side, side), sigma or 0, out)}
    tolerance = 1e-3 if "float" in dtype else 2 * bool(sigma)
    return Workload(pc.gaussian_blur, (src,), peers, {"size": side, "sigma": sigma}, out, tolerance)


@benchmark("Gaussian 5x5, a batch of 256", [(32, 32)])
def gaussian_batch(size: Size) -> Workload:
    batch = photo((256 * size[0], size[1]), 3).reshape(256, *size, 3)
    out = np.empty_like(batch)
    pairs = list(zip(batch, out, strict=True))

    def peer() -> np.ndarray:
        for image, result in pairs:
            cv2.GaussianBlur(image, (5, 5), 0, result)
        return out

    return Workload(pc.gaussian_blur, (batch,), {"OpenCV, in a loop": peer}, {}, out)


@benchmark("box 3x3", SIZES, side=3)
@benchmark("box 5x5 RGB", USUAL, side=5, channels=3)
@benchmark("box 11x11", USUAL, side=11)
@benchmark("box 51x51", USUAL, side=51)
@benchmark("box 3x3 float32", USUAL, side=3, **FLOAT)
@benchmark("box 21x21 float32", USUAL, side=21, **FLOAT)
@benchmark("box 5x5 uint16", USUAL, side=5, **SHORT)
@benchmark("box 51x51 uint16", USUAL, side=51, **SHORT)
@benchmark("box 5x5 float64", USUAL, side=5, **DOUBLE)
@benchmark("box 51x51 float64", USUAL, side=51, **DOUBLE)
@benchmark("box 5x5, 8 channels", USUAL, side=5, channels=8)
def box(size: Size, side: int, channels: int = 1, dtype: str = "uint8") -> Workload:
    src, out = photo(size, channels, dtype), photo(size, channels, dtype)
    peers = {"OpenCV": partial(cv2.blur, src, (side, side), out)}
    return Workload(
        pc.box_blur, (src,), peers, {"size": side}, out, 1e-3 if dtype == "float32" else 1
    )


@benchmark("Sobel 3x3", SIZES, typical=True, side=3)
@benchmark("Sobel 5x5", USUAL, side=5)
@benchmark("Sobel 7x7", USUAL, side=7)
@benchmark("Scharr", USUAL, side=cv2.FILTER_SCHARR)
@benchmark("derivative", USUAL, side=1)
@benchmark("Sobel 3x3 float32", USUAL, side=3, **FLOAT)
@benchmark("Sobel 5x5 float32", USUAL, side=5, **FLOAT)
@benchmark("Sobel 3x3 uint16", USUAL, side=3, **SHORT)
@benchmark("Sobel 3x3 float64", USUAL, side=3, **DOUBLE)
def gradient(size: Size, side: int, dtype: str = "uint8") -> Workload:
    src, narrow = photo(size, 1, dtype), dtype == "uint8" and side < 7
    results = {"float64": (np.float64, cv2.CV_64F)}.get(dtype, (np.float32, cv2.CV_32F))
    result, depth = (np.int16, cv2.CV_16S) if narrow else results
    gx, gy = (np.empty(size, result) for _ in "xy")
    derive = partial(cv2.Sobel, src, depth, ksize=side)
    peers: dict[str, Callable[[], Any]] = {
        "OpenCV, two calls": lambda: (derive(1, 0, gx), derive(0, 1, gy))
    }
    if narrow and side == 3:
        peers["OpenCV spatialGradient"] = partial(cv2.spatialGradient, src, gx, gy)
    operation = {cv2.FILTER_SCHARR: pc.scharr, 1: pc.derivative}.get(side, pc.sobel)
    options = {"size": side} if operation is pc.sobel else {}
    return Workload(
        operation, (src,), peers, options, (gx, gy) if narrow or "float" in dtype else None
    )


@benchmark("pyramid down", SIZES, typical=True)
@benchmark("pyramid down RGB", USUAL, channels=3)
@benchmark("pyramid down float32", USUAL, **FLOAT)
@benchmark("pyramid down uint16", USUAL, **SHORT)
@benchmark("pyramid down float64", USUAL, **DOUBLE)
@benchmark("pyramid down, 8 channels", USUAL, channels=8)
def pyramid_down(size: Size, channels: int = 1, dtype: str = "uint8") -> Workload:
    src = photo(size, channels, dtype)
    out = cv2.pyrDown(src)
    return Workload(
        pc.pyramid_down, (src,), {"OpenCV": partial(cv2.pyrDown, src, out)}, {}, out, 1e-3
    )


@benchmark("pyramid of four levels", USUAL)
def pyramid(size: Size) -> Workload:
    src = photo(size)
    levels = [src, *pc.gaussian_pyramid(src, 4)[1:]]

    def peer() -> list[np.ndarray]:
        return [src, *map(cv2.pyrDown, levels[:-1], levels[1:])]

    return Workload(pc.gaussian_pyramid, (src, 4), {"OpenCV": peer})


@benchmark("filter2d 3x3, integer taps", SIZES, side=3, divisor=1)
@benchmark("filter2d 5x5, integer taps, divided", USUAL, side=5, divisor=25)
@benchmark("filter2d 3x3, float taps", USUAL, side=3)
@benchmark("filter2d 9x9, float taps", USUAL, side=9)
@benchmark("filter2d 3x3 float32", USUAL, side=3, **FLOAT)
@benchmark("filter2d 7x7 float32", USUAL, side=7, **FLOAT)
@benchmark("filter2d 3x3 uint16", USUAL, side=3, **SHORT)
@benchmark("filter2d 5x5 float64", USUAL, side=5, **DOUBLE)
def correlation(
    size: Size, side: int, divisor: int | None = None, dtype: str = "uint8"
) -> Workload:
    src, out = photo(size, 1, dtype), photo(size, 1, dtype)
    whole = np.random.default_rng(0).choice([-2, -1, 1, 2, 3], (side, side))
    weights = (whole / (divisor or 1.1 * side**2)).astype(np.float32)
    peers = {"OpenCV": partial(cv2.filter2D, src, -1, weights, out)}
    args, options = (src, whole if divisor else weights), {"divisor": divisor or 1}
    return Workload(pc.filter2d, args, peers, options, out, 1e-3 if "float" in dtype else 1)
