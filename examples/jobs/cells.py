"""Counting and measuring cells in a 16-bit micrograph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

ROWS, COLUMNS = np.ogrid[-4:5, -4:5]
DISC = abs(COLUMNS) <= np.rint(np.sqrt(16 - ROWS**2))


@pc.pipeline
def without_background(image: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """The median takes out hot pixels, and the top-hat uneven light."""
    clean = pc.median_blur(image)
    return clean - pc.opening(clean, size=51)


@pc.pipeline
def bright_spots(flat: NDArray[np.uint16], level: int) -> NDArray[np.bool_]:
    return pc.opening(flat > level, footprint=DISC)


def cells(image: NDArray[np.uint16]) -> tuple[Any, NDArray[np.float32], int]:
    """The regions, each pixel's depth inside its cell, and the level that tells them apart."""
    flat = without_background(image)
    level = int(pc.otsu_level(flat))
    mask = bright_spots(flat, level)
    return pc.regions(mask, flat), pc.distance_transform(mask), level
