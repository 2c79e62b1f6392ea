from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark

SUBSAMPLED = ("nv12", "nv21", "i420", "yuyv", "uyvy")


def picture(size: Size, format: str) -> np.ndarray:
    return photo(size, 4) if format == "rgba" else pc.color_convert(photo(size, 3), "rgb", format)


def opencv_code(source: str, target: str) -> int:
    if source in SUBSAMPLED:
        name = f"YUV2{target}_{source}"
    else:
        name = f"{source}2YUV_{target}" if target in SUBSAMPLED else f"{source}2{target}"
    return getattr(cv2, f"COLOR_{name.upper()}")


def with_other_chroma(height: int) -> Callable[[Any, Any], bool]:
    """OpenCV takes the chroma of one pixel in four, where we take their mean."""

    def agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
        error = abs(ours.astype(int) - theirs)
        return bool(error[:height].max() <= 1 and error[height:].mean() < 2)

    return agree


@benchmark("NV12 to RGB", SIZES, typical=True, source="nv12", target="rgb")
@benchmark("RGB to gray", SIZES, typical=True, source="rgb", target="gray")
@benchmark("NV21 to BGRA", USUAL, source="nv21", target="bgra")
@benchmark("I420 to RGB", USUAL, source="i420", target="rgb")
@benchmark("YUYV to RGB", USUAL, source="yuyv", target="rgb")
@benchmark("UYVY to BGRA", USUAL, source="uyvy", target="bgra")
@benchmark("RGB to I420", USUAL, source="rgb", target="i420")
@benchmark("RGBA to I420", USUAL, source="rgba", target="i420")
@benchmark("RGB to YUYV", USUAL, source="rgb", target="yuyv")
@benchmark("RGBA to gray", USUAL, source="rgba", target="gray")
@benchmark("RGB to BGR", USUAL, source="rgb", target="bgr")
@benchmark("RGB to RGBA", USUAL, source="rgb", target="rgba")
@benchmark("RGBA to BGR", USUAL, source="rgba", target="bgr")
@benchmark("RGBA to BGRA", USUAL, source="rgba", target="bgra")
@benchmark("gray to RGB", USUAL, source="gray", target="rgb")
@benchmark("gray to RGBA", USUAL, source="gray", target="rgba")
@benchmark("NV12 to gray, full range", USUAL, source="nv12", target="gray", full_range=True)
@benchmark("YUYV to gray, full range", USUAL, source="yuyv", target="gray", full_range=True)
def conversion(size: Size, source: str, target: str, **options: Any) -> Workload:
    src, out = picture(size, source), picture(size, target)
    peers = {"OpenCV": partial(cv2.cvtColor, src, opencv_code(source, target), out)}
    agree = with_other_chroma(size[0]) if target == "i420" else None
    return Workload(pc.color_convert, (src, source, target), peers, options, out, 1, agree)


def colors(size: Size, format: str, dtype: str) -> np.ndarray:
    rgb = photo(size, 3, dtype)
    if rgb.dtype.kind == "f":
        rgb /= 255
    elif dtype == "uint16":
        rgb *= 257
    return pc.color_convert(rgb, "rgb", format)


@benchmark("RGB to HSV", SIZES, typical=True, source="rgb", target="hsv")
@benchmark("HSV to RGB", SIZES, source="hsv", target="rgb")
@benchmark("RGB to Lab", USUAL, source="rgb", target="lab", tolerance=3)
@benchmark("Lab to RGB", USUAL, source="lab", target="rgb", tolerance=2)
@benchmark("RGB to HSV float32", USUAL, source="rgb", target="hsv", dtype="float32", tolerance=0.01)
@benchmark("HSV to RGB float32", USUAL, source="hsv", target="rgb", dtype="float32", tolerance=1e-5)
@benchmark("RGB to Lab float32", USUAL, source="rgb", target="lab", dtype="float32", tolerance=0.5)
@benchmark("Lab to RGB float32", USUAL, source="lab", target="rgb", dtype="float32", tolerance=0.01)
@benchmark(
    "RGB to gray float32", USUAL, source="rgb", target="gray", dtype="float32", tolerance=1e-6
)
@benchmark("RGB to gray uint16", USUAL, source="rgb", target="gray", dtype="uint16", tolerance=2)
@benchmark("RGB to BGR uint16", USUAL, source="rgb", target="bgr", dtype="uint16")
@benchmark("RGB to RGBA uint16", USUAL, source="rgb", target="rgba", dtype="uint16")
def conversion_of_any_type(
    size: Size, source: str, target: str, dtype: str = "uint8", tolerance: float = 1
) -> Workload:
    src, out = colors(size, source, dtype), colors(size, target, dtype)
    peers = {"OpenCV": partial(cv2.cvtColor, src, opencv_code(source, target), out)}
    return Workload(pc.color_convert, (src, source, target), peers, out=out, tolerance=tolerance)


@benchmark("RGB to gray float64", USUAL)
def gray_of_doubles(size: Size) -> Workload:
    src, out, weights = colors(size, "rgb", "float64"), np.empty(size), [0.299, 0.587, 0.114]
    peers = {
        "NumPy": partial(np.matmul, src, weights, out),
        "OpenCV": partial(cv2.transform, src, np.array([weights]), out),
    }
    return Workload(pc.color_convert, (src, "rgb", "gray"), peers, out=out, tolerance=1e-14)


@benchmark("RGB to gray, a batch of 256", [(32, 32)], target="gray")
@benchmark("RGB to HSV, a batch of 256", [(32, 32)], target="hsv")
def batch_conversion(size: Size, target: str) -> Workload:
    src = photo((256 * size[0], size[1]), 3).reshape(256, *size, 3)
    out, code = pc.color_convert(src, "rgb", target), opencv_code("rgb", target)
    pairs = list(zip(src, out, strict=True))

    def loop() -> np.ndarray:
        for image, result in pairs:
            cv2.cvtColor(image, code, result)
        return out

    return Workload(pc.color_convert, (src, "rgb", target), {"OpenCV": loop}, out=out, tolerance=1)


@benchmark("NV12 to gray", USUAL)
def stretched_luma(size: Size) -> Workload:
    src, out, gain = picture(size, "nv12"), photo(size), 255 / 219
    peers = {"OpenCV": partial(cv2.convertScaleAbs, src[: size[0]], out, gain, -16 * gain)}
    return Workload(pc.color_convert, (src, "nv12", "gray"), peers, out=out, tolerance=1)


@benchmark("RGB to NV12", USUAL)
def to_nv12(size: Size) -> Workload:
    src, out, (height, width) = photo(size, 3), picture(size, "nv12"), size
    pairs = out[height:].reshape(height // 2, width // 2, 2)
    planes = np.empty((2, *pairs.shape[:2]), np.uint8)

    def peer() -> np.ndarray:
        cv2.cvtColor(src, cv2.COLOR_RGB2YUV_I420, out)
        np.copyto(planes, out[height:].reshape(planes.shape))
        cv2.merge(tuple(planes), pairs)
        return out

    peers, agree = {"OpenCV, through I420": peer}, with_other_chroma(height)
    return Workload(pc.color_convert, (src, "rgb", "nv12"), peers, out=out, agree=agree)


@benchmark("RGB to YUV444", USUAL)
def to_planar(size: Size) -> Workload:
    src, packed, out = photo(size, 3), photo(size, 3), picture(size, "yuv444")

    def peer() -> np.ndarray:
        cv2.split(cv2.cvtColor(src, cv2.COLOR_RGB2YCrCb, packed), [out[0], out[2], out[1]])
        return out

    peers, options = {"OpenCV, two calls": peer}, {"full_range": True}
    return Workload(pc.color_convert, (src, "rgb", "yuv444"), peers, options, out, tolerance=1)


def planes_of(size: Size, channels: int, dtype: str) -> list[np.ndarray]:
    return [photo(size, dtype=dtype, shift=shift) for shift in range(channels)]


@benchmark("channel_extract of RGB", SIZES, channels=3)
@benchmark("channel_extract of RGBA", USUAL, channels=4)
@benchmark("channel_extract of RGB float32", USUAL, channels=3, dtype="float32")
@benchmark("channel_extract of RGB uint16", USUAL, channels=3, dtype="uint16")
@benchmark("channel_extract of RGB float64", USUAL, channels=3, dtype="float64")
@benchmark("channel_extract of 8 channels", USUAL, channels=8)
def extraction(size: Size, channels: int, dtype: str = "uint8") -> Workload:
    src, out = np.dstack(planes_of(size, channels, dtype)), photo(size, dtype=dtype)
    peers = {"OpenCV": partial(cv2.extractChannel, src, 1, out)}
    return Workload(pc.channel_extract, (src, 1), peers, out=out)


@benchmark("channel_combine of two", USUAL, channels=2)
@benchmark("channel_combine of RGB", SIZES, channels=3)
@benchmark("channel_combine of RGBA", USUAL, channels=4)
@benchmark("channel_combine of RGB float32", USUAL, channels=3, dtype="float32")
@benchmark("channel_combine of RGB uint16", USUAL, channels=3, dtype="uint16")
@benchmark("channel_combine of RGB float64", USUAL, channels=3, dtype="float64")
@benchmark("channel_combine of 8 channels", USUAL, channels=8)
def combination(size: Size, channels: int, dtype: str = "uint8") -> Workload:
    planes = planes_of(size, channels, dtype)
    out = np.dstack(planes)
    peers = {"OpenCV": partial(cv2.merge, planes, out)}
    return Workload(pc.channel_combine, (planes,), peers, out=out)
