"""The cost of a call on a tiny image: as it is, with fresh numbers, and as a pipeline's step."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.floors.floor import Pair, best_of_rounds, floor, microseconds_each
from benchmarks.images import photo
from benchmarks.timing import best_of_burst

SIZE, LABEL = (8, 8), "8x8"
CALLS = 100
ROUNDS = 200  # many short ones, of which some meet a quiet moment
STEPS = 48

gray, floats = photo(SIZE), photo(SIZE, dtype="float32")
out = np.empty(SIZE, np.uint8)
rng = np.random.default_rng(0)


def burst(call: Callable[[], Any]) -> Callable[[], float]:
    return lambda: best_of_burst(call) * 1e6


@floor("calls", "a tiny call", LABEL, "OpenCV", "×", None, configured=False)
@floor("calls", "Kernel.run()", LABEL, "OpenCV", "×", None, configured=True)
def tiny(configured: bool) -> Pair:
    kernel = pc.add.configure(gray, gray, out=out)
    return best_of_rounds(
        burst((lambda: kernel.run()) if configured else lambda: pc.add(gray, gray, out=out)),
        burst(lambda: cv2.add(gray, gray, out)),
    )


def between(low: float, high: float) -> Callable[[], list[float]]:
    return lambda: rng.uniform(low, high, CALLS).tolist()


def turns() -> list[np.ndarray]:
    return [cv2.getRotationMatrix2D((3.5, 3.5), angle, 1) for angle in between(5, 30)()]


def fresh_and_same(call: Callable[[Any], Any], draw: Callable[[], list[Any]]) -> Pair:
    same = draw()[:1] * CALLS
    return best_of_rounds(
        lambda: microseconds_each(call, draw()), lambda: microseconds_each(call, same), count=ROUNDS
    )


def fresh(
    work: str, bound: float, draw: Callable[[], list[Any]], call: Callable[[Any], Any]
) -> None:
    labels = f"a fresh {work}", LABEL, "the same one", "µs more"
    floor("numbers", *labels, bound, call=call, draw=draw)(fresh_and_same)


fresh(
    "scale, multiply", 1.5, between(0.1, 0.9), lambda n: pc.multiply(gray, gray, scale=n, out=out)
)
fresh(
    "scale, convert", 1.5, between(0.7, 1.3), lambda n: pc.convert(gray, "uint8", scale=n, out=out)
)
fresh("offset", 1.5, between(-20, 20), lambda n: pc.convert(gray, "uint8", offset=n, out=out))
fresh("level", 1.5, between(1, 254), lambda n: pc.threshold(floats, n, out=out))
fresh("matrix", 1.5, turns, lambda matrix: pc.warp_affine(gray, matrix, SIZE, out=out))
# All of these sigmas give 7 taps.
fresh("sigma", 5, between(0.95, 1.05), lambda n: pc.gaussian_blur(gray, sigma=n, out=out))


@floor("numbers", "bind of a fresh level", LABEL, "", "µs", 2)
def bind() -> Pair:
    kernel, draw = pc.threshold.configure(floats, 80.5, out=out), between(1, 254)
    return best_of_rounds(
        lambda: microseconds_each(lambda n: kernel.bind(level=n), draw()), count=ROUNDS
    )


@floor("pipelines", "recording again, each step", LABEL, "Kernel.run()", "µs more", 1.5)
def recording() -> Pair:
    @pc.pipeline
    def chain(image: Any) -> Any:
        for _ in range(STEPS // 3):
            soft = pc.box_blur(image, size=3)
            image = pc.convert(pc.absdiff(image, soft), "uint8", scale=1.5, offset=3)
        return image

    kernel = chain.configure(gray, out=out)
    whole = best_of_rounds(burst(lambda: chain(gray, out=out)), burst(kernel.run))
    return Pair(whole.ours / STEPS, whole.other / STEPS)
