from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import ALL_SIZES, HD, SIZES, UHD, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark


def pair(size: Size, dtype: str = "uint8") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    a = photo(size, dtype=dtype)
    return a, photo(size, dtype=dtype, shift=1), np.empty_like(a)


@benchmark("multiply uint8 by 1/255", ALL_SIZES, typical=True, scale=1 / 255)
@benchmark("multiply uint8 by 1/256", USUAL, scale=1 / 256)
@benchmark("multiply uint8 by 0.003", USUAL, scale=0.003)
@benchmark("multiply int16 by 1/255", USUAL, scale=1 / 255, dtype="int16")
@benchmark("multiply int16", SIZES, scale=1, dtype="int16")
def scaled_product(size: Size, scale: float, dtype: str = "uint8") -> Workload:
    a, b, out = pair(size, dtype)
    peers = {"OpenCV": partial(cv2.multiply, a, b, out, scale)}
    return Workload(pc.multiply, (a, b), peers, {"scale": scale}, out, tolerance=scale != 1)


@benchmark("add uint8", SIZES, typical=True, function="add")
@benchmark("subtract uint8", SIZES, function="subtract")
@benchmark("absdiff uint8", SIZES, function="absdiff")
@benchmark("bitwise_and uint8", SIZES, function="bitwise_and", numpy=True)
@benchmark("bitwise_or uint8", SIZES, function="bitwise_or", numpy=True)
@benchmark("bitwise_xor uint8", SIZES, function="bitwise_xor", numpy=True)
@benchmark("add float32", [HD, UHD], function="add", dtype="float32", numpy=True)
@benchmark("add float32, tiny", [(4, 4)], function="add", dtype="float32", numpy=True)
@benchmark("multiply float32", SIZES, function="multiply", dtype="float32", numpy=True)
def binary(size: Size, function: str, dtype: str = "uint8", numpy: bool = False) -> Workload:
    a, b, out = pair(size, dtype)
    peers = {"OpenCV": partial(getattr(cv2, function), a, b, out)}
    if numpy:
        peers["NumPy"] = partial(getattr(np, function), a, b, out=out)
    return Workload(getattr(pc, function), (a, b), peers, out=out)


@benchmark("add uint8 into int16", USUAL)
def widening_sum(size: Size) -> Workload:
    a, b, _ = pair(size)
    out = np.empty(size, np.int16)
    peers: dict[str, Callable[[], Any]] = {
        "OpenCV": partial(cv2.add, a, b, out, dtype=cv2.CV_16S),
        "NumPy": partial(np.add, a, b, out=out, dtype=np.int16),
    }
    return Workload(pc.add, (a, b), peers, {"dtype": "int16"}, out)


@benchmark("add uint8, a region", USUAL)
def sum_of_regions(size: Size) -> Workload:
    a, b, out = (each[50:-50, 75:-76] for each in pair(size))
    return Workload(pc.add, (a, b), {"OpenCV": partial(cv2.add, a, b, out)}, out=out)


@benchmark("bitwise_not uint8", SIZES)
def complement(size: Size) -> Workload:
    a, _, out = pair(size)
    peers = {"OpenCV": partial(cv2.bitwise_not, a, out), "NumPy": partial(np.invert, a, out=out)}
    return Workload(pc.bitwise_not, (a,), peers, out=out)


@benchmark("threshold uint8", SIZES)
def threshold(size: Size) -> Workload:
    a, _, out = pair(size)
    peers = {"OpenCV": lambda: cv2.threshold(a, 100, 255, cv2.THRESH_BINARY, out)[1]}
    return Workload(pc.threshold, (a, 100), peers, out=out)


@benchmark("floor float32", SIZES)
def floor(size: Size) -> Workload:
    a, _, out = pair(size, "float32")
    a /= 7
    return Workload(pc.floor, (a,), {"NumPy": partial(np.floor, a, out=out)}, out=out)


@benchmark("convert uint8 to float32", SIZES)
def to_float(size: Size) -> Workload:
    a, out, scale = photo(size), np.empty(size, np.float32), np.float32(1 / 255)
    peers = {"NumPy": partial(np.multiply, a, scale, out=out)}
    return Workload(pc.convert, (a, "float32"), peers, {"scale": scale}, out)


@benchmark("convert float32 to uint8, scaled", USUAL, dtype="float32")
@benchmark("convert uint8 to uint8, scaled", USUAL, dtype="uint8")
@benchmark("convert float32 fractions to uint8, scaled", USUAL, dtype="float32", blurred=True)
def to_bytes(size: Size, dtype: str, blurred: bool = False) -> Workload:
    a, out = photo(size, dtype=dtype), np.empty(size, np.uint8)
    if blurred:
        a = cv2.GaussianBlur(a, (0, 0), 1)
    peers = {"OpenCV": partial(cv2.convertScaleAbs, a, out, 1.3, 5)}
    return Workload(pc.convert, (a, "uint8"), peers, {"scale": 1.3, "offset": 5}, out, tolerance=1)


@benchmark("blend RGB by a mask", ALL_SIZES, typical=True)
def blend(size: Size) -> Workload:
    a, b, mask = photo(size, 3), photo(size, 3, shift=1), photo(size, shift=2)
    alpha, inverse, out = (np.empty_like(a) for _ in range(3))
    weight, rest = np.empty((2, *size), np.float32)

    def with_bytes() -> np.ndarray:
        cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB, alpha)
        cv2.bitwise_not(alpha, inverse)
        cv2.multiply(a, alpha, alpha, 1 / 255)
        cv2.multiply(b, inverse, inverse, 1 / 255)
        return cv2.add(alpha, inverse, out)

    def with_weights() -> np.ndarray:
        np.copyto(weight, mask)
        np.subtract(255, weight, out=rest)
        return cv2.blendLinear(a, b, weight, rest, out)

    peers = {"OpenCV, five calls": with_bytes, "OpenCV blendLinear": with_weights}
    return Workload(pc.blend, (a, b, mask[..., None]), peers, out=out, tolerance=1)


def gradients(size: Size, depth: int) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(photo(size), depth, 1, 0), cv2.Sobel(photo(size), depth, 0, 1)


def with_casts(gx: np.ndarray, gy: np.ndarray, function: Any, dtype: str) -> Callable[[], Any]:
    x, y, wide = np.empty((3, *gx.shape), np.float32)
    out = np.empty(gx.shape, dtype)

    def peer() -> np.ndarray:
        np.copyto(x, gx)
        np.copyto(y, gy)
        function(x, y, wide)
        if dtype == "uint8":
            return cv2.convertScaleAbs(wide, out, 128 / np.pi)
        np.copyto(out, wide, "unsafe")
        return out

    return peer


def on_circle(period: float, tolerance: float) -> Callable[[Any, Any], bool]:
    return lambda a, b: bool(((a.astype(float) - b + tolerance) % period <= 2 * tolerance).all())


@benchmark("magnitude int16", SIZES, typical=True)
def integer_magnitude(size: Size) -> Workload:
    gx, gy = gradients(size, cv2.CV_16S)
    peers = {"OpenCV with casts": with_casts(gx, gy, cv2.magnitude, "int16")}
    return Workload(pc.magnitude, (gx, gy), peers, tolerance=1)


@benchmark("phase int16", SIZES, typical=True)
def integer_phase(size: Size) -> Workload:
    gx, gy = gradients(size, cv2.CV_16S)
    peers = {"OpenCV with casts": with_casts(gx, gy, cv2.phase, "uint8")}
    return Workload(pc.phase, (gx, gy), peers, agree=on_circle(256, 1))


@benchmark("magnitude float32", USUAL, function="magnitude")
@benchmark("phase float32", USUAL, function="phase")
def polar(size: Size, function: str) -> Workload:
    gx, gy = gradients(size, cv2.CV_32F)
    peers = {"OpenCV": partial(getattr(cv2, function), gx, gy, np.empty_like(gx))}
    agree = on_circle(2 * np.pi, 0.01) if function == "phase" else None
    return Workload(getattr(pc, function), (gx, gy), peers, tolerance=1e-3, agree=agree)


@benchmark("lookup uint8", SIZES, dtype="uint8")
@benchmark("lookup uint8 to float32", USUAL, dtype="float32")
@benchmark("lookup RGB", [(2000, 3000)], dtype="uint8", channels=3)
def lookup(size: Size, dtype: str, channels: int = 1) -> Workload:
    x, table = photo(size, channels), (255 * np.linspace(0, 1, 256) ** 0.45).astype(dtype)
    peers = {"OpenCV": partial(cv2.LUT, x, table, np.empty(x.shape, dtype))}
    return Workload(pc.lookup, (x, table), peers)
