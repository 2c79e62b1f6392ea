"""The work that `benchmarks.arm` counts. It runs under emulation, so it is small."""

import math
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import pycompute as pc
from benchmarks.images import photo
from benchmarks.workload import Size

STRIP = (128, 1920)
random = np.random.default_rng(0)


class Case(NamedTuple):
    work: str
    size: Size
    element: str  # of which there are as many as the size's product
    call: partial[Any]


def floats(*shape: int) -> np.ndarray:
    return random.random(shape, np.float32)


def edges(gray: Any) -> Any:
    return pc.threshold(pc.magnitude(*pc.sobel(pc.gaussian_blur(gray))), 80)


def on_images() -> Iterator[Case]:
    rgb = photo(STRIP, 3)
    gray, other = rgb[..., 1].copy(), rgb[..., 0].copy()
    real, (gx, gy) = gray.astype("float32"), pc.sobel(gray)
    nv12 = pc.color_convert(rgb, "rgb", "nv12")
    y, x = np.indices(STRIP, "float32") * 0.97 + 0.3
    tilt = np.array([[1.1, 0.004, -5], [-0.004, 1.1, -2]])
    calls: dict[str, partial[Any]] = {
        "add uint8": partial(pc.add, gray, other),
        "multiply uint8, 1/255": partial(pc.multiply, gray, other, scale=1 / 255),
        "multiply int16, 1/256": partial(pc.multiply, gx, gy, scale=1 / 256),
        "blend RGB by a mask": partial(pc.blend, rgb, rgb[::-1].copy(), gray[..., None]),
        "convert float32 to uint8": partial(pc.convert, real, "uint8"),
        "magnitude int16": partial(pc.magnitude, gx, gy),
        "phase int16": partial(pc.phase, gx, gy),
        "RGB to gray": partial(pc.color_convert, rgb, "rgb", "gray"),
        "NV12 to RGB": partial(pc.color_convert, nv12, "nv12", "rgb"),
        "RGB to NV12": partial(pc.color_convert, rgb, "rgb", "nv12"),
        "Gaussian 5x5": partial(pc.gaussian_blur, gray),
        "Gaussian, sigma 2": partial(pc.gaussian_blur, gray, sigma=2),
        "Gaussian 5x5 float32": partial(pc.gaussian_blur, real),
        "Sobel 3x3": partial(pc.sobel, gray),
        "box 5x5": partial(pc.box_blur, gray, size=5),
        "erode 3x3": partial(pc.erode, gray),
        "filter2d 3x3": partial(pc.filter2d, gray, np.arange(9).reshape(3, 3) - 3, divisor=9),
        "pyramid_down": partial(pc.pyramid_down, gray),
        "blur, Sobel, magnitude, threshold": partial(pc.pipeline(edges), gray),
        "resize RGB to two thirds": partial(pc.resize, rgb, (85, 1280), antialias=False),
        "remap RGB": partial(pc.remap, rgb, x, y),
        "warp_affine gray": partial(pc.warp_affine, gray, tilt, STRIP),
        "integral": partial(pc.integral, gray),
        "histogram": partial(pc.histogram, gray),
        "mean_stddev": partial(pc.mean_stddev, gray),
        "min_max_location": partial(pc.min_max_location, gray),
        "canny": partial(pc.canny, gray, 50, 150),
        "FAST": partial(pc.fast_corners, gray, 30, max_corners=10_000),
        "harris_score": partial(pc.harris_score, gray),
        "hog_descriptor": partial(pc.hog_descriptor, gray),
    }
    for work, call in calls.items():
        yield Case(work, STRIP, "source pixel", call)
    points = floats(50, 2) * np.float32([1800, 60]) + 30
    tracking = partial(pc.optical_flow, gray, np.roll(gray, 1, 1), points, levels=1)
    yield Case("optical_flow, one level", (50,), "point", tracking)


def on_matrices() -> Iterator[Case]:
    a, b, tall = floats(192, 192), floats(192, 192), floats(4096, 16)
    yield Case("GEMM float32", (192, 192, 192), "product", partial(pc.gemm, a, b))
    yield Case("gemv", (256, 1024), "product", partial(pc.gemv, floats(256, 1024), floats(1024)))
    yield Case("row sum", tall.shape, "value", partial(pc.reduce, tall, "sum"))
    for n in (4, 8):
        batch = floats(512, n, n) + n * np.eye(n, dtype="float32")
        yield Case(f"gemm, n = {n}", (512,), "matrix", partial(pc.gemm, batch, batch))
        yield Case(f"solve, n = {n}", (512,), "matrix", partial(pc.solve, batch, floats(512, n, 1)))
        yield Case(f"cholesky, n = {n}", (512,), "matrix", partial(pc.cholesky, batch))
    rows = 16**3
    columns = np.arange(rows)[:, None] + [-256, -16, -1, 0, 1, 16, 256]
    stored = (columns >= 0) & (columns < rows)
    csr = np.ones(stored.sum()), columns[stored], np.r_[0, stored.sum(1).cumsum()], (rows, rows)
    banded, lower = pc.SparseMatrix(*csr), pc.SparseMatrix(*csr, pc.MatrixDescriptor("triangular"))
    for work, call in {
        "spmv, 7 diagonals": partial(pc.spmv, banded, np.ones(rows)),
        "spmm with 16 columns": partial(pc.spmm, banded, np.ones((rows, 16))),
        "spsv, 4 diagonals": partial(pc.spsv, lower, np.zeros(rows)),
    }.items():
        yield Case(work, (rows,), "row", call)


def on_layers() -> Iterator[Case]:
    x, rows = floats(1, 28, 28, 32), floats(64, 1000)
    filters, taps = pc.constant(floats(32, 3, 3, 32)), pc.constant(floats(3, 3, 32))
    for work, call in {
        "conv2d 3x3": partial(pc.conv2d, x, filters, padding=1),
        "depthwise 3x3": partial(pc.depthwise_conv2d, x, taps, padding=1),
        "max pool 3x3, stride 2": partial(pc.pool, x, "max", size=3, stride=2, padding=1),
        "sigmoid": partial(pc.activation, x, "sigmoid"),
        "quantize": partial(pc.quantize, x, 0.01, 3),
    }.items():
        yield Case(work, x.shape[1:], "source value", call)
    yield Case("softmax", rows.shape, "value", partial(pc.softmax, rows))
    levels = random.integers(0, 256, (192, 192), np.uint8)
    yield Case("gemmlowp", (192, 192, 192), "product", partial(pc.gemmlowp, levels, levels))


def run(pattern: str) -> None:
    """Marks each run in QEMU's log."""
    for work, size, element, call in (*on_images(), *on_matrices(), *on_layers()):
        if re.search(pattern, work):
            operation: Any = call.func
            kernel = operation.configure(*call.args, **call.keywords)
            label = f"stop\t{work}\t{'x'.join(map(str, size))}\t{element}\t{math.prod(size)}\n"
            os.write(2, b"start\n")
            kernel.run()
            os.write(2, label.encode())
