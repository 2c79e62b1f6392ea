"""Following points from one image to the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pycompute._graph.nodes import SAME, Read, Write, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import BOOL, F32, Input, Output, Shape, Tensor, as_tensor
from pycompute._ops.features.common import as_gray
from pycompute._ops.filters.gaussian import MAX_LEVELS, gaussian_pyramid
from pycompute._ops.images import Image
from pycompute._ops.options import as_finite, as_pair, as_within
from pycompute._ops.reals import REAL_TYPES, cast

MIN_WINDOW, MAX_WINDOW = 3, 255
MAX_ITERATIONS = 1000
MAX_EPSILON = 1000
# OpenCV's default minEigThreshold, for each pixel of the window, in the units of the kernel's sums.
LEAST_TEXTURE = 1e-4 * 2**20


class Flow(NamedTuple):
    """Where points went. One that is not found stays where it was, with an error of 0."""

    points: Output
    found: Output
    error: Output


def _halved(shape: Shape) -> Shape:
    return (shape[0] + 1) // 2, (shape[1] + 1) // 2


def _given_levels(name: str, value: Input | Sequence[Input]) -> list[Image]:
    """An image is a pyramid of one level."""
    if not (isinstance(value, (tuple, list)) and value and getattr(value[0], "ndim", 0) >= 2):
        return [as_gray(name, value)]
    images = [as_gray(f"{name}[{level}]", each) for level, each in enumerate(value)]
    for level, image in enumerate(images[1:], 1):
        expected = _halved(images[level - 1].tensor.shape) + image.tensor.shape[2:]
        if image.tensor.shape != expected:
            raise ValueError(
                f"{name}[{level}] must have shape {expected}, as from gaussian_pyramid;"
                f" got {image.tensor.shape}"
            )
    return images


def _pyramid(given: list[Image], levels: int) -> list[Image]:
    *larger, last = given[:levels]
    missing = levels - len(given)
    smaller = gaussian_pyramid(last.tensor, missing + 1)[1:] if missing > 0 else ()
    return [*larger, last, *map(Image, smaller)]


def _useful_levels(levels: int, shape: Shape, window: Shape) -> int:
    for level in range(1, levels):
        shape = _halved(shape)
        if shape[0] <= window[0] or shape[1] <= window[1]:
            return level
    return levels


def _as_points(name: str, value: object) -> Tensor:
    points = as_tensor(name, value, REAL_TYPES, prefer=F32)
    if points.shape[1:] not in ((2,), (1, 2)) and points.shape != (0,):
        raise ValueError(f"{name} must have shape (n, 2) or (n, 1, 2); got {points.shape}")
    floats = cast(points, F32)
    floats.total = points.total
    return floats


@operation
def optical_flow(
    previous: Input | Sequence[Input],
    current: Input | Sequence[Input],
    points: Input,
    *,
    window: int | tuple[int, int] = 21,
    levels: int = 4,
    iterations: int = 30,
    epsilon: float = 0.01,
    initial: Input | None = None,
    out: Output = None,
) -> Flow:
    """Follow (x, y) points by pyramidal Lucas-Kanade, as `cv2.calcOpticalFlowPyrLK`.

    Each of `previous` and `current` is an image or its `gaussian_pyramid`. `levels` counts the full
    size: a pyramid's missing levels are built, and spare ones ignored, as are those no larger than
    the window. The search starts at `initial`, or else at the points. On each level it ends after
    `iterations` steps, or one of at most `epsilon` pixels.

    Returns `(points, found, error)`; the error is the mean absolute difference of the two windows.
    A point that is NaN, is on a flat patch, or starts or ends outside the image is not found.
    """
    before, after = _given_levels("previous", previous), _given_levels("current", current)
    size = before[0].tensor.shape[:2]
    if after[0].tensor.shape[:2] != size:
        raise ValueError(f"current must have previous's shape {size}; got {after[0].tensor.shape}")
    starts = _as_points("points", points)
    guesses = starts if initial is None else _as_points("initial", initial)
    count = len(starts)
    if len(guesses) != count:
        raise ValueError(f"initial must have a row for each of {count} points; got {guesses.shape}")
    sides = as_pair("window", window)
    for side in sides:
        as_within("window", side, MIN_WINDOW, MAX_WINDOW)
    depth = _useful_levels(as_within("levels", levels, 1, MAX_LEVELS), size, sides)
    steps = as_within("iterations", iterations, 0, MAX_ITERATIONS, varies=True)
    least_step = as_finite("epsilon", epsilon)
    if not 0 <= least_step <= MAX_EPSILON:
        raise ValueError(f"epsilon must be from 0 to {MAX_EPSILON}; got {epsilon!r}")

    area = sides[0] * sides[1]
    before, after = _pyramid(before, depth), _pyramid(after, depth)
    writes = [Write((count, 2), F32), Write((count,), BOOL), Write((count,), F32)]
    listed = [] if starts.total is None else [Read(starts.total)]
    for level in reversed(range(depth)):
        guesses, *verdict = node(
            "flow_level",
            [
                before[level].read(),
                after[level].read(),
                Read(starts, SAME),
                Read(guesses, SAME),
                *listed,
            ],
            writes[:1] if level else writes,
            cost=count * (200 + area),
            cuts=(1,),
            level=level,
            iterations=steps,
            size=size,
            window=sides,
            least_texture=LEAST_TEXTURE * area,
            settled=least_step**2,
        )
    return Flow(guesses, *verdict)
