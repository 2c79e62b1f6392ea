"""Morphology under a footprint, and the median."""

from functools import partial

import cupy
import numpy as np
from cupyx.scipy import ndimage
from pyopencl.array import to_device

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, queue, random
from benchmarks.workload import Size

UHD = [(2160, 3840)]


@benchmark("opening by a disc of 9, uint8", UHD, dtype="uint8", side=9)
@benchmark("opening by a disc of 9, float32", UHD, dtype="float32", side=9)
@benchmark("opening by a disc of 31, uint8", UHD, dtype="uint8", side=31)
def opening_by_a_disc(size: Size, dtype: str, side: int) -> Workload:
    image, offsets = random(dtype, *size), np.arange(side) - side // 2
    disc = np.hypot(offsets, offsets[:, None]) <= side / 2
    array, footprint = cupy.asarray(image), cupy.asarray(disc)
    out = cupy.empty_like(array)
    peer = partial(ndimage.grey_opening, array, footprint=footprint, output=out, mode="nearest")
    return Workload(pc.opening, (image,), {"CuPy": peer}, {"footprint": to_device(queue(), disc)})


@benchmark("opening 5×5, uint8", UHD, dtype="uint8", side=5)
@benchmark("opening 5×5, int16", UHD, dtype="int16", side=5)
@benchmark("opening 51×51, int16", UHD, dtype="int16", side=51)
def opening(size: Size, dtype: str, side: int) -> Workload:
    image = random(dtype, *size)
    array = cupy.asarray(image)
    peer = partial(ndimage.grey_opening, array, side, output=cupy.empty_like(array), mode="nearest")
    return Workload(pc.opening, (image,), {"CuPy": peer}, {"size": side})


@benchmark("median 3×3, uint8", UHD, dtype="uint8", side=3)
@benchmark("median 5×5, uint8", UHD, dtype="uint8", side=5)
@benchmark("median 15×15, uint8", UHD, dtype="uint8", side=15)
@benchmark("median 3×3, float32", UHD, dtype="float32", side=3)
@benchmark("median 9×9, float32", UHD, dtype="float32", side=9)
def median(size: Size, dtype: str, side: int) -> Workload:
    image = random(dtype, *size)
    array = cupy.asarray(image)
    out = cupy.empty_like(array)
    peer = partial(ndimage.median_filter, array, side, output=out, mode="nearest")
    return Workload(pc.median_blur, (image,), {"CuPy": peer}, {"size": side})
