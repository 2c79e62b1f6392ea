"""Turning, zooming, lighting and blurring each training image in its own random way."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

Pixels = NDArray[np.uint8]


def draw_augmentations(
    rng: np.random.Generator, count: int, side: int, size: int
) -> Iterator[tuple[Any, ...]]:
    """A fresh (matrix, gain, bias, sigma) for each image."""
    angle, zoom = rng.uniform(-0.5, 0.5, count), rng.uniform(0.8, 1.2, count)
    c, s, centre = zoom * np.cos(angle), zoom * np.sin(angle), (side - 1) / 2
    tx, ty = (size - 1) / 2 + rng.uniform(-0.05, 0.05, (2, count)) * size
    m = np.stack([c, s, tx - (c + s) * centre, -s, c, ty - (c - s) * centre], 1).reshape(-1, 2, 3)
    gain, bias, sigma = (
        rng.uniform(a, b, count).tolist() for a, b in ((0.7, 1.3), (-20, 20), (0.1, 2))
    )
    return zip(m, gain, bias, sigma, strict=True)


def augment(batch: Pixels, size: int = 224, seed: int | None = None) -> Pixels:
    out = np.empty((len(batch), size, size, 3), np.uint8)
    draws = draw_augmentations(np.random.default_rng(seed), len(batch), batch.shape[1], size)
    for image, result, (matrix, gain, bias, sigma) in zip(batch, out, draws, strict=True):
        x = pc.warp_affine(image, matrix, (size, size), border="reflect101")
        x = pc.convert(x, "uint8", scale=gain, offset=bias)
        pc.gaussian_blur(x, sigma=sigma, out=result)
    return out
