"""What is timed. Images have at least the pixels of a 4K frame."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.jobs import JOBS, inputs

Call = Callable[[], Any]
WIDTH, HEIGHT = 3840, 2160
SIDE = 2880  # of a square with as many pixels


def at_4k(image: Any) -> Any:
    return cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)


def job_arguments(name: str) -> tuple[Any, ...]:
    match name:
        case "preprocess":
            frame = at_4k(inputs.preprocess()[1])
            return [frame] * 4, frame
        case "cells":
            return tuple(inputs.cells(SIDE, 3000))
        case "motion":
            frames, levels = inputs.motion(4)
            return [*map(at_4k, frames)], levels
        case "photo":
            return tuple(map(at_4k, inputs.photo()))
        case "arrays":
            bands, *grids = inputs.arrays(SIDE)
            return bands, *map(at_4k, grids)
        case "augment":
            return cv2.resize(inputs.photo()[0], (SIDE, SIDE))[None], SIDE, 0
    return tuple(getattr(inputs, name)())


def job(function: Callable[..., Any], name: str) -> Call:
    return partial(function, *job_arguments(name))


def edges() -> Call:
    @pc.pipeline
    def fused(gray: Any) -> Any:
        return pc.threshold(pc.magnitude(*pc.sobel(pc.gaussian_blur(gray))), 80)

    return fused.configure(np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)).run


def gemm() -> Call:
    return pc.gemm.configure(*np.random.default_rng(0).random((2, 2048, 2048), np.float32)).run


def resnet() -> Call:
    from benchmarks.models.making import feed_for, model_file  # which needs the Hub's client
    from pycompute import onnx

    path = model_file("resnet50")
    return partial(onnx.load(path).run, None, feed_for(path))


WORKS: dict[str, Callable[[], Call]] = {
    **{each.name: partial(job, each.ours, each.name) for each in JOBS},
    "edges": edges,
    "GEMM 2048": gemm,
    "ResNet-50": resnet,
}
