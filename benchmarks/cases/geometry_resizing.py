"""Antialiased resizing, more pixel types, batches, and preparing a photo for a network."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from PIL import Image

import pycompute as pc
from benchmarks.cases.geometry import OTHER_FORMS, picture, resize
from benchmarks.images import SIZES, USUAL
from benchmarks.workload import Size, Workload, benchmark

MEAN, STD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
SHORT_SIDE, CROP = 256, 224


def by_torch(src: np.ndarray, shape: Size, mode: str) -> Callable[[], torch.Tensor]:
    """What `interpolate` calls with `antialias`, which unlike that takes an output."""
    channels_last = torch.from_numpy(np.atleast_3d(src))[None].permute(0, 3, 1, 2)
    function = getattr(torch.ops.aten, f"_upsample_{mode}2d_aa")
    args = channels_last, shape, False
    return partial(function.out, *args, out=function.default(*args))


def within_two(ours: np.ndarray, theirs: torch.Tensor | Image.Image) -> bool:
    """torch's short weights take it further from Pillow than we are."""
    pixels = theirs[0].permute(1, 2, 0) if isinstance(theirs, torch.Tensor) else theirs
    return bool(abs(ours.astype(np.int16) - np.asarray(pixels).reshape(ours.shape)).max() <= 2)


def antialiased(size: Size, form: str, factor: float, interpolation: str) -> Workload:
    src, shape = picture(size, form), tuple(round(length * factor) for length in size)
    resample = Image.Resampling[interpolation.upper()]
    peers = {"Pillow": partial(Image.fromarray(src).resize, shape[::-1], resample)}
    if interpolation != "lanczos":
        peers["torch"] = by_torch(src, shape, interpolation)
    options = {"interpolation": interpolation}
    return Workload(pc.resize, (src, shape), peers, options, agree=within_two)


@benchmark("resize RGB, crop, normalise and move to NCHW", USUAL)
def to_tensor(size: Size) -> Workload:
    src, shape = picture(size, "RGB"), (SHORT_SIDE, SHORT_SIDE * size[1] // size[0])
    rows, columns = (slice((n - CROP) // 2, (n + CROP) // 2) for n in shape)
    mean, std = (torch.from_numpy(each)[:, None, None] for each in (MEAN, STD))
    out, resized = np.empty((3, CROP, CROP), np.float32), by_torch(src, shape, "bilinear")

    @pc.pipeline
    def prepare(photo: np.ndarray) -> np.ndarray:
        crop = pc.resize(photo, shape)[rows, columns]
        return ((crop / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)

    def peer() -> np.ndarray:
        crop = resized()[0, :, rows, columns]
        torch.from_numpy(out).copy_(crop).div_(255).sub_(mean).div_(std)
        return out

    return Workload(prepare, (src,), {"torch": peer}, out=out, tolerance=0.02)


def batch(size: Size, side: int, antialias: bool) -> Workload:
    """OpenCV antialiases only with its area filter, which is narrower than ours."""
    count, height, width = size
    images = picture((count * height, width), "RGB").reshape(*size, 3)
    out = np.empty((count, side, side, 3), np.uint8)
    flag = cv2.INTER_AREA if antialias else cv2.INTER_LINEAR

    def loop() -> np.ndarray:
        for image, result in zip(images, out, strict=True):
            cv2.resize(image, (side, side), result, interpolation=flag)
        return out

    options, tolerance = {"antialias": antialias}, 64 if antialias else 1
    return Workload(pc.resize, (images, (side, side)), {"OpenCV": loop}, options, out, tolerance)


for form, kind in [
    ("RGB", "bilinear"),
    ("gray", "bilinear"),
    ("RGB", "bicubic"),
    ("RGB", "lanczos"),
]:
    for name, factor in {"2/3": 2 / 3, "1/4": 1 / 4, "1/20": 1 / 20}.items():
        fixed = {"form": form, "factor": factor, "interpolation": kind}
        sizes = SIZES if (form, kind, name) == ("RGB", "bilinear", "2/3") else USUAL
        benchmark(f"resize {form} to {name}, antialiased {kind}", sizes, **fixed)(antialiased)

for form in OTHER_FORMS:
    for name, factor in {"2/3": 2 / 3, "4/3": 4 / 3}.items():
        benchmark(f"resize {form} to {name}", USUAL, form=form, factor=factor)(resize)

benchmark("resize gray to 1/4, area", USUAL, form="gray", factor=1 / 4, interpolation="area")(
    resize
)
benchmark("resize a batch to 24x24, antialiased", [(256, 32, 32)], side=24, antialias=True)(batch)
benchmark("resize a batch to 24x24", [(256, 32, 32)], side=24, antialias=False)(batch)
benchmark("resize a batch to 64x64", [(256, 32, 32)], side=64, antialias=False)(batch)
