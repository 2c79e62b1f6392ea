"""Filters. torch gets planes of floats and pads with zeros, so every row has a border of zeros."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
import torch
from cupyx.scipy import ndimage
from torch.nn import functional

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

Peers = dict[str, Callable[[], Any]]
Taps = np.ndarray[Any, Any]

SIZES = {
    "uint8": [(12288, 16384), (8192, 8192, 3), (12287, 16385)],
    "float32": [(8192, 8192), (4096, 6144, 3), (8191, 8193)],
}
ZEROS = {"border": "constant"}
SMOOTH = {3: [1, 2, 1], 5: [1, 4, 6, 4, 1]}
DIFFER = {3: [-1, 0, 1], 5: [-1, -2, 0, 2, 1]}


def planes_of(image: torch.Tensor) -> torch.Tensor:
    """Each channel as an image of a batch, in the narrowest floats that hold it."""
    planes = image.reshape(*image.shape[:2], -1).permute(2, 0, 1)[:, None].contiguous()
    return planes.half() if image.dtype == torch.uint8 else planes


def interleaved(planes: torch.Tensor) -> torch.Tensor:
    """A view of the first result."""
    return planes[:, 0].permute(1, 2, 0)


def correlations(image: torch.Tensor, taps: list[Taps], result: Any = None, step: int = 1) -> Peers:
    planes, array = planes_of(image), cupy.asarray(image)
    weights = torch.as_tensor(np.stack(taps)[:, None], device="cuda").to(planes.dtype)
    windows = [cupy.asarray(each, "float32") for each in taps]
    windows = [each[..., None] if image.ndim == 3 else each for each in windows]
    outs = [cupy.empty(array.shape, result or array.dtype) for _ in taps]

    def with_cupy() -> Any:
        for window, out in zip(windows, outs, strict=True):
            ndimage.correlate(array, window, out, mode="constant")
        return outs[0][::step, ::step].copy() if step > 1 else outs[0]

    convolve = partial(functional.conv2d, planes, weights, None, step, len(taps[0]) // 2)
    return {"CuPy": with_cupy, "torch": lambda: interleaved(convolve())}


def separated(image: torch.Tensor, taps: Taps) -> Peers:
    array, line = cupy.asarray(image), cupy.asarray(taps, "float32")
    between, out = cupy.empty_like(array), cupy.empty_like(array)

    def with_cupy() -> Any:
        ndimage.correlate1d(array, line, 1, between, mode="constant")
        return ndimage.correlate1d(between, line, 0, out, mode="constant")

    return {"CuPy, separated": with_cupy}


def blur(operation: Any, image: torch.Tensor, taps: Taps, **options: Any) -> Workload:
    peers = separated(image, taps)
    if len(taps) <= 5 and image.dtype != torch.int16:
        peers |= correlations(image, [np.outer(taps, taps)])
    tolerance = 1e-4 if image.dtype.is_floating_point else 3
    return Workload(operation, (image,), peers, {"size": len(taps), **ZEROS, **options}, tolerance)


def gaussian(size: Size, dtype: str, side: int) -> Workload:
    sigma = None if side in SMOOTH else side / 6
    taps = np.array(SMOOTH.get(side) or np.exp(-18 * (np.arange(side) - side // 2) ** 2 / side**2))
    return blur(pc.gaussian_blur, random(dtype, *size), taps / taps.sum(), sigma=sigma)


def box(size: Size, dtype: str, side: int) -> Workload:
    return blur(pc.box_blur, random(dtype, *size), np.full(side, 1 / side))


def sobel(size: Size, dtype: str, side: int) -> Workload:
    image, across = random(dtype, *size), np.outer(SMOOTH[side], DIFFER[side])
    peers = correlations(image, [across, across.T], "int16" if dtype == "uint8" else None)
    tolerance = 16 if dtype == "uint8" else 1e-3  # torch's sums are float16
    return Workload(pc.sobel, (image,), peers, {"size": side, **ZEROS}, tolerance)


def filter2d(size: Size, dtype: str, side: int) -> Workload:
    image, taps = random(dtype, *size), np.random.default_rng(0).integers(1, 9, (side, side))
    peers, options = correlations(image, [taps / taps.sum()]), {"divisor": int(taps.sum()), **ZEROS}
    given = taps.astype("int8" if dtype == "uint8" else dtype)
    return Workload(pc.filter2d, (image, given), peers, options, 2 if dtype == "uint8" else 1e-4)


def dilate(size: Size, dtype: str, side: int) -> Workload:
    image = random(dtype, *size)
    planes, array = planes_of(image), cupy.asarray(image)
    window, out = (side, side, 1)[: image.ndim], cupy.empty_like(array)
    peers: Peers = {"CuPy": partial(ndimage.maximum_filter, array, window, None, out, "nearest")}
    if side <= 5:
        peers["torch"] = lambda: interleaved(functional.max_pool2d(planes, side, 1, side // 2))
    return Workload(pc.dilate, (image,), peers, {"size": side})


def pyramid_down(size: Size, dtype: str, side: int) -> Workload:
    image = random(dtype, *size)
    peers = correlations(image, [np.outer(SMOOTH[side], SMOOTH[side]) / 256], step=2)
    return Workload(pc.pyramid_down, (image,), peers, ZEROS, 2 if dtype == "uint8" else 1e-4)


SIDES = {
    gaussian: (3, 5, 13, 31),
    box: (3, 5, 31),
    sobel: (3, 5),
    filter2d: (3, 5, 13),
    dilate: (3, 5, 31),
    pyramid_down: (5,),
}
for make in (gaussian, box):
    benchmark(f"{make.__name__} 5×5, int16", [(2160, 3840)], dtype="int16", side=5)(make)
    benchmark(f"{make.__name__} 5×5, float64", [(2160, 3840)], dtype="float64", side=5)(make)
    benchmark(f"{make.__name__} 5×5, 8 channels", [(2160, 3840, 8)], dtype="uint8", side=5)(make)
for make, sides in SIDES.items():
    for dtype, sizes in SIZES.items():
        for side in sides:
            name = f"{make.__name__} {side}×{side}, {dtype}"
            benchmark(name, sizes if side == 5 else sizes[:1], dtype=dtype, side=side)(make)
