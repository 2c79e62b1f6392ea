"""Resizing, warping and padding."""

from functools import partial

import cupy
import numpy as np
import torch
from cupyx.scipy import ndimage
from torch.nn import functional

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

SIZES = [(8192, 8192)]


@benchmark("resize float32 by 2/3, bilinear", SIZES)
def resize(size: Size) -> Workload:
    src, shape = random("float32", *size), (size[0] * 2 // 3, size[1] * 2 // 3)
    peer = partial(functional.interpolate, src[None, None], shape, mode="bilinear")
    # The peer's coordinates are float32.
    return Workload(pc.resize, (src, shape), {"torch": peer}, {"antialias": False}, tolerance=0.02)


@benchmark("resize float32 by 1/4, antialiased bicubic", [(2160, 3840)])
def resize_antialiased(size: Size) -> Workload:
    src, shape = random("float32", *size), (size[0] // 4, size[1] // 4)
    peer = partial(functional.interpolate, src[None, None], shape, mode="bicubic", antialias=True)
    options = {"interpolation": "bicubic"}
    return Workload(pc.resize, (src, shape), {"torch": peer}, options, tolerance=0.02)


@benchmark("warp_affine uint8, bilinear", SIZES)
def warp_affine(size: Size) -> Workload:
    src, matrix = random("uint8", *size), np.array([[0.98, 0.17, -600], [-0.17, 0.98, 700]])
    rows_first = np.linalg.inv([*matrix, [0, 0, 1]])[[1, 0]][:, [1, 0, 2]]
    arrays = cupy.asarray(src), cupy.asarray(rows_first)
    peer = partial(ndimage.affine_transform, *arrays, order=1, mode="grid-constant")
    return Workload(pc.warp_affine, (src, matrix, size), {"CuPy": peer}, tolerance=1)


@benchmark("warp_perspective uint8, bilinear", [(2160, 3840)])
def warp_perspective(size: Size) -> Workload:
    """The peer gets its coordinates ready made."""
    src = random("uint8", *size)
    matrix = np.array([[1.3, 0.2, -700], [-0.05, 1.5, -200], [1e-5, 8e-5, 1]])
    y, x = np.indices(size)
    xs, ys, depth = np.tensordot(np.linalg.inv(matrix), [x, y, np.ones(size)], 1)
    arrays = cupy.asarray(src), cupy.asarray(np.array([ys, xs]) / depth)
    peer = partial(ndimage.map_coordinates, *arrays, order=1, mode="grid-constant")
    return Workload(pc.warp_perspective, (src, matrix, size), {"CuPy": peer}, tolerance=1)


@benchmark("remap float32, bilinear", SIZES)
def remap(size: Size) -> Workload:
    src = random("float32", *size)
    y, x = torch.meshgrid(*(torch.arange(n, device="cuda").float() for n in size), indexing="ij")
    maps = torch.stack([y + 9 * (x / 90).sin(), x + 9 * (y / 90).sin()])
    arrays = cupy.asarray(src), cupy.asarray(maps)
    peer = partial(ndimage.map_coordinates, *arrays, order=1, mode="grid-constant")
    return Workload(pc.remap, (src, maps[1], maps[0]), {"CuPy": peer}, tolerance=1e-3)


@benchmark("pad float32 by 3", SIZES)
def pad(size: Size) -> Workload:
    src = random("float32", *size)
    peer = partial(functional.pad, src[None], (3,) * 4, "reflect")
    return Workload(pc.pad, (src, 3), {"torch": peer})
