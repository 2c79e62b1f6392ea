"""Colour conversion, beside array operations and one fused CuPy kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, beside_the_cpu, random
from benchmarks.images import UHD, photo
from benchmarks.workload import Size

SIZES = [(8192, 8192), (8190, 8202)]
ODD_SIZES = [(8192, 8192), (8191, 8193)]

Peers = dict[str, Callable[[], Any]]


def with_arrays(function: Callable[[Any, Any], Any], src: torch.Tensor) -> Peers:
    """`function` takes the library and an array."""
    return {
        "torch": partial(function, torch, src),
        "CuPy": partial(function, cupy, cupy.asarray(src)),
    }


def fused(body: str, src: torch.Tensor, size: Size, *pixel: int) -> Peers:
    """`body` makes pixel `i` of `out` from `src`, for an image of `h` by `w`."""
    kernel = cupy.ElementwiseKernel("raw uint8 src, int32 h, int32 w", "raw uint8 out", body)
    flat, out = cupy.asarray(src).ravel(), cupy.empty((*size, *pixel), "uint8").ravel()
    return {"CuPy, fused": partial(kernel, flat, *size, out, size=size[0] * size[1])}


def floats(xp: Any, array: Any) -> Any:
    return array.float() if xp is torch else array.astype("float32")


def rounded(xp: Any, array: Any) -> Any:
    kept = (array + 0.5).clip(0, 255)
    return kept.byte() if xp is torch else kept.astype("uint8")


def split_yuv(src: Any, format: str, size: Size) -> tuple[Any, Any, Any]:
    """Planes with the axes (chroma row, row, chroma column, column), which broadcast."""
    height, half = size[0], size[1] // 2
    if format == "yuyv":
        quads = src.reshape(height, 1, half, 4)
        return quads[..., ::2], quads[..., 1:2], quads[..., 3:]
    y, chroma = src[:height].reshape(-1, 2, half, 2), src[height:]
    if format == "i420":
        u, v = chroma.reshape(2, -1, 1, half, 1)
        return y, u, v
    pairs = chroma.reshape(-1, 1, half, 2)
    return y, pairs[..., :1], pairs[..., 1:]


PLACES = {
    "nv12": "int l = i, a = (h + y / 2) * w + x / 2 * 2, b = a + 1;",
    "i420": "int l = i, a = h * w + y / 2 * (w / 2) + x / 2, b = a + h * w / 4;",
    "yuyv": "int l = 2 * i, a = i / 2 * 4 + 1, b = a + 2;",
}
DECODE = """
    float luma = 1.1644f * (src[l] - 16), u = src[a] - 128, v = src[b] - 128;
    float rgb[] = {luma + 1.596f * v, luma - 0.3918f * u - 0.813f * v, luma + 2.0172f * u};
    for (int c = 0; c < 3; c++) out[3 * i + c] = min(max(__float2int_rn(rgb[c]), 0), 255);
"""


@benchmark("NV12 to RGB", SIZES, format="nv12")
@benchmark("I420 to RGB", SIZES, format="i420")
@benchmark("YUYV to RGB", SIZES, format="yuyv")
def decode(size: Size, format: str) -> Workload:
    def convert(xp: Any, src: Any) -> Any:
        y, u, v = (floats(xp, plane) for plane in split_yuv(src, format, size))
        y, u, v = 1.1644 * (y - 16), u - 128, v - 128
        rgb = y + 1.596 * v, y - (0.3918 * u + 0.813 * v), y + 2.0172 * u
        return xp.stack([rounded(xp, each) for each in rgb], -1)

    src = random("uint8", *((*size, 2) if format == "yuyv" else (size[0] * 3 // 2, size[1])))
    body = "int y = (int)i / w, x = i - y * w;" + PLACES[format] + DECODE
    peers = with_arrays(convert, src) | fused(body, src, size, 3)
    return Workload(pc.color_convert, (src, format, "rgb"), peers, tolerance=1)


@benchmark("RGB to NV12", SIZES)
def encode(size: Size) -> Workload:
    def convert(xp: Any, src: Any) -> Any:
        rgb = floats(xp, src)
        y = 0.2568 * rgb[..., 0] + 0.5041 * rgb[..., 1] + 0.0979 * rgb[..., 2] + 16
        rows = rgb[::2] + rgb[1::2]
        r, g, b = ((rows[:, ::2, c] + rows[:, 1::2, c]) / 4 for c in range(3))
        uv = xp.stack(
            [0.4392 * b - 0.1482 * r - 0.291 * g, 0.4392 * r - 0.3678 * g - 0.0714 * b], -1
        )
        return xp.vstack([rounded(xp, y), rounded(xp, uv + 128).reshape(-1, size[1])])

    src = random("uint8", *size, 3)
    return Workload(pc.color_convert, (src, "rgb", "nv12"), with_arrays(convert, src), tolerance=1)


@benchmark("RGB to gray", ODD_SIZES)
def gray(size: Size) -> Workload:
    def convert(xp: Any, src: Any) -> Any:
        r, g, b = (floats(xp, src[..., c]) for c in range(3))
        return rounded(xp, 0.299 * r + 0.587 * g + 0.114 * b)

    src = random("uint8", *size, 3)
    body = "out[i] = 0.299f * src[3 * i] + 0.587f * src[3 * i + 1] + 0.114f * src[3 * i + 2] + 0.5f"
    peers = with_arrays(convert, src) | fused(body, src, size)
    return Workload(pc.color_convert, (src, "rgb", "gray"), peers, tolerance=1)


@benchmark("RGB to BGR", ODD_SIZES)
def swap(size: Size) -> Workload:
    src = random("uint8", *size, 3)
    peers = with_arrays(lambda xp, a: a.flip(-1) if xp is torch else a[..., ::-1].copy(), src)
    peers |= fused("for (int c = 0; c < 3; c++) out[3 * i + c] = src[3 * i + 2 - c]", src, size, 3)
    return Workload(pc.color_convert, (src, "rgb", "bgr"), peers)


@benchmark("RGB to RGBA", ODD_SIZES)
def add_alpha(size: Size) -> Workload:
    src = random("uint8", *size, 3)
    peers = with_arrays(lambda xp, a: xp.dstack([a, xp.full_like(a[..., :1], 255)]), src)
    body = "for (int c = 0; c < 4; c++) out[4 * i + c] = c < 3 ? src[3 * i + c] : 255"
    return Workload(pc.color_convert, (src, "rgb", "rgba"), peers | fused(body, src, size, 4))


@benchmark("channel_extract from RGB", SIZES[:1])
def extract(size: Size) -> Workload:
    src = random("uint8", *size, 3)
    return Workload(pc.channel_extract, (src, 1), {"torch": src[..., 1].contiguous})


@benchmark("channel_combine to RGB", SIZES[:1])
def combine(size: Size) -> Workload:
    planes = [random("uint8", *size) for _ in range(3)]
    return Workload(pc.channel_combine, (planes,), {"torch": partial(torch.stack, planes, -1)})


@benchmark("RGB to HSV", [UHD], source="rgb", target="hsv")
@benchmark("HSV to RGB", [UHD], source="hsv", target="rgb")
@benchmark("RGB to Lab", [UHD], source="rgb", target="lab")
@benchmark("Lab to RGB", [UHD], source="lab", target="rgb")
def colour_models(size: Size, source: str, target: str) -> Workload:
    src = pc.color_convert(photo(size, 3), "rgb", source)
    return beside_the_cpu(pc.color_convert, src, source, target)
