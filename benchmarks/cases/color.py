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


@benchmark("NV12 to RGB", SIZES, headline=True, source="nv12", target="rgb")
@benchmark("RGB to gray", SIZES, headline=True, source="rgb", target="gray")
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


@benchmark("channel_extract of RGB", SIZES, channels=3)
@benchmark("channel_extract of RGBA", USUAL, channels=4)
@benchmark("channel_extract of RGB float32", USUAL, channels=3, dtype="float32")
def extraction(size: Size, channels: int, dtype: str = "uint8") -> Workload:
    src, out = photo(size, channels, dtype), photo(size, dtype=dtype)
    peers = {"OpenCV": partial(cv2.extractChannel, src, 1, out)}
    return Workload(pc.channel_extract, (src, 1), peers, out=out)


@benchmark("channel_combine of two", USUAL, channels=2)
@benchmark("channel_combine of RGB", SIZES, channels=3)
@benchmark("channel_combine of RGBA", USUAL, channels=4)
@benchmark("channel_combine of RGB float32", USUAL, channels=3, dtype="float32")
def combination(size: Size, channels: int, dtype: str = "uint8") -> Workload:
    planes = [photo(size, dtype=dtype, shift=shift) for shift in range(channels)]
    out = photo(size, channels, dtype)
    peers = {"OpenCV": partial(cv2.merge, planes, out)}
    return Workload(pc.channel_combine, (planes,), peers, out=out)
