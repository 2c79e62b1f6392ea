"""Whole jobs as users write them: results are allocated, and numbers and shapes keep changing."""

import itertools
import multiprocessing
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.floors.floor import Pair, best_of_rounds, floor, microseconds_each
from benchmarks.images import HD, photo

BATCH = 64
BLURS = 500


def check(work: str, ours: np.ndarray, theirs: np.ndarray, tolerance: int) -> None:
    if (worst := np.abs(ours.astype(int) - theirs).max()) > tolerance:
        raise SystemExit(f"{work} differs by {worst}")


@floor("jobs", "a new crop, resized", "224x224", "OpenCV", "×", 1)
def crop() -> Pair:
    image, rng = photo((480, 640), 3), np.random.default_rng(0)
    sizes = iter(rng.permutation(list(itertools.product(range(140, 480), range(180, 640)))))

    def crops() -> Iterator[np.ndarray]:
        for height, width in itertools.islice(sizes, BATCH):
            top, left = rng.integers(480 - height), rng.integers(640 - width)
            yield image[top : top + height, left : left + width]

    def ours(view: np.ndarray) -> np.ndarray:
        return pc.resize(view, (224, 224), antialias=False)

    def theirs(view: np.ndarray) -> np.ndarray:
        return cv2.resize(view, (224, 224))

    for view in crops():
        check("resize", ours(view), theirs(view), 2)
    return best_of_rounds(
        lambda: microseconds_each(ours, list(crops())),
        lambda: microseconds_each(theirs, list(crops())),
    )


def augmentations(seed: int, count: int, side: int, size: int) -> Iterator[tuple[Any, ...]]:
    """A fresh matrix, gain, bias and sigma for each image."""
    rng = np.random.default_rng(seed)
    angle, zoom = rng.uniform(-0.5, 0.5, count), rng.uniform(0.8, 1.2, count)
    c, s, centre = zoom * np.cos(angle), zoom * np.sin(angle), (side - 1) / 2
    x, y = (size - 1) / 2 + rng.uniform(-0.05, 0.05, (2, count)) * size
    matrices = np.stack([c, s, x - (c + s) * centre, -s, c, y - (c - s) * centre], 1)
    numbers = (rng.uniform(*span, count).tolist() for span in [(0.7, 1.3), (-20, 20), (0.1, 2)])
    return zip(matrices.reshape(-1, 2, 3), *numbers, strict=True)


def augment(batch: np.ndarray, size: int, seed: int) -> np.ndarray:
    out = np.empty((len(batch), size, size, 3), np.uint8)
    draws = augmentations(seed, len(batch), batch.shape[1], size)
    for image, result, (matrix, gain, bias, sigma) in zip(batch, out, draws, strict=True):
        x = pc.warp_affine(image, matrix, (size, size), border="reflect101")
        x = pc.convert(x, "uint8", scale=gain, offset=bias)
        pc.gaussian_blur(x, sigma=sigma, out=result)
    return out


def augment_in_opencv(batch: np.ndarray, size: int, seed: int) -> np.ndarray:
    out = np.empty((len(batch), size, size, 3), np.uint8)
    draws = augmentations(seed, len(batch), batch.shape[1], size)
    for image, result, (matrix, gain, bias, sigma) in zip(batch, out, draws, strict=True):
        x = cv2.warpAffine(image, matrix, (size, size), borderMode=cv2.BORDER_REFLECT_101)
        x = cv2.addWeighted(x, gain, x, 0, bias)
        cv2.GaussianBlur(x, (0, 0), sigma, dst=result)
    return out


@floor("jobs", "warp, gain and blur, each image", "32x32", "OpenCV", "×", 1.3, side=36, size=32)
@floor("jobs", "warp, gain and blur, each image", "224x224", "OpenCV", "×", 2.5, side=256, size=224)
def augmenting(side: int, size: int) -> Pair:
    batch = np.stack([photo((side, side), 3, shift=shift) for shift in range(BATCH)])
    seeds = itertools.count(1)
    check("augmenting", augment(batch, size, 0), augment_in_opencv(batch, size, 0), 3)

    def timed(job: Callable[..., np.ndarray]) -> Callable[[], float]:
        return lambda: microseconds_each(lambda seed: job(batch, size, seed), [next(seeds)]) / BATCH

    return best_of_rounds(timed(augment), timed(augment_in_opencv))


def blur_often(image: Any) -> Any:
    for _ in range(BLURS):
        image = pc.box_blur(image)
    return image


@floor("pipelines", f"{BLURS} box blurs", "1080x1920", "plain calls", "×", 1)
def deep_time() -> Pair:
    image, fused = photo(HD), pc.pipeline(blur_often)
    check("the pipeline", fused(image), blur_often(image), 0)
    return best_of_rounds(
        lambda: microseconds_each(fused, [image]), lambda: microseconds_each(blur_often, [image])
    )


def resident_megabytes(field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def peak_megabytes(as_pipeline: bool) -> float:
    pc.set_num_threads(1)
    image, job = photo(HD), pc.pipeline(blur_often) if as_pipeline else blur_often
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_megabytes("VmRSS")
    job(image)
    return resident_megabytes("VmHWM") - before


@floor("pipelines", f"{BLURS} box blurs, peak memory", "1080x1920", "plain calls", "MB more", None)
def deep_memory() -> Pair:
    """Each in a new process, which holds no freed memory from other work."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as processes:
        return Pair(*processes.map(peak_megabytes, [True, False]))
