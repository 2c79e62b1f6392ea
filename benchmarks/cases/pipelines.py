from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark

EIGHT_K = (4320, 7680)
LEVEL = 80


def edges(gray: Any) -> Any:
    return pc.threshold(pc.magnitude(*pc.sobel(pc.gaussian_blur(gray))), LEVEL)


def opencv_edges(gray: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    soft, mask = np.empty((2, *gray.shape), np.uint8)
    gx, gy = np.empty((2, *gray.shape), np.int16)
    x, y, length = np.empty((3, *gray.shape), np.float32)

    def in_floats() -> np.ndarray:
        cv2.GaussianBlur(gray, (5, 5), 0, soft)
        cv2.magnitude(
            cv2.Sobel(soft, cv2.CV_32F, 1, 0, x), cv2.Sobel(soft, cv2.CV_32F, 0, 1, y), length
        )
        return cv2.compare(length, LEVEL + 0.5, cv2.CMP_GT, mask)

    def with_casts() -> np.ndarray:
        cv2.GaussianBlur(gray, (5, 5), 0, soft)
        np.copyto(x, cv2.Sobel(soft, cv2.CV_16S, 1, 0, gx))
        np.copyto(y, cv2.Sobel(soft, cv2.CV_16S, 0, 1, gy))
        return cv2.compare(cv2.magnitude(x, y, length), LEVEL + 0.5, cv2.CMP_GT, mask)

    return {"OpenCV in float32": in_floats, "OpenCV with casts": with_casts}


@benchmark("blur, Sobel, magnitude, threshold", [*SIZES, (480, 640), EIGHT_K], typical=True)
def edge_mask(size: Size) -> Workload:
    gray = photo(size)
    return Workload(pc.pipeline(edges), (gray,), opencv_edges(gray))


@benchmark("NV12 to RGB and an edge mask", [*USUAL, EIGHT_K], typical=True)
def camera(size: Size) -> Workload:
    @pc.pipeline
    def analyse(frame: Any) -> Any:
        rgb = pc.color_convert(frame, "nv12", "rgb")
        return rgb, edges(pc.color_convert(rgb, "rgb", "gray"))

    frame, rgb, gray = pc.color_convert(photo(size, 3), "rgb", "nv12"), photo(size, 3), photo(size)

    def after_conversion(rest: Callable[[], np.ndarray]) -> Callable[[], Any]:
        def peer() -> Any:
            cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb), cv2.COLOR_RGB2GRAY, gray)
            return rgb, rest()

        return peer

    def agree(ours: Any, theirs: Any) -> bool:
        return bool(
            cv2.absdiff(ours[0], theirs[0]).max() <= 2 and (ours[1] != theirs[1]).mean() < 0.005
        )

    peers = {name: after_conversion(rest) for name, rest in opencv_edges(gray).items()}
    return Workload(analyse, (frame,), peers, agree=agree)


@benchmark("product, bias, ReLU and residual", [(65536, 32, 128), (4096, 64, 256)])
def layer_with_ending(size: Size) -> Workload:
    rows, inner, columns = size
    shapes = (rows, inner), (inner, columns), (columns,), (rows, columns), (rows, columns)
    x, w, bias, residual, out = [np.random.default_rng(0).random(n, np.float32) for n in shapes]

    @pc.pipeline
    def layer(x: Any, w: Any, bias: Any, residual: Any) -> Any:
        return np.maximum(x @ w + bias, 0) + residual

    def in_place() -> Any:
        np.add(np.matmul(x, w, out=out), bias, out=out)
        return np.add(np.maximum(out, 0, out=out), residual, out=out)

    return Workload(layer, (x, w, bias, residual), {"NumPy": in_place}, out=out, tolerance=1e-4)
