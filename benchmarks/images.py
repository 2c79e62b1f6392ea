"""A real photo at any size."""

import numpy as np
from numpy.typing import DTypeLike

from benchmarks.workload import Size
from examples.photos import read_photo

HD, SMALL, ODD, UHD, TEN_HD = (1080, 1920), (64, 64), (719, 1283), (2160, 3840), (3416, 6072)
USUAL = [HD]
SIZES = [HD, SMALL, UHD]
ALL_SIZES = [HD, SMALL, ODD, UHD, TEN_HD]


def photo(
    size: Size, channels: int = 1, dtype: DTypeLike = "uint8", *, shift: int = 0
) -> np.ndarray:
    """Mirrored copies side by side, which keep the detail that enlarging would smooth away.

    One channel gives `(H, W)`. Another `shift` gives another picture.
    """
    pixels = np.roll(read_photo(), (7 * shift, 31 * shift), (0, 1))
    tiled = np.pad(pixels, [(0, size[0]), (0, size[1]), (0, 0)], "symmetric")
    chosen = 1 if channels == 1 else np.resize([0, 1, 2, 1], channels)
    return np.array(tiled[: size[0], : size[1], chosen], dtype, order="C")


def deep_photo(size: Size) -> np.ndarray:
    """A gray uint16 photo of 14 bits, which takes them from all three channels."""
    return photo(size, 3, "uint16") @ np.array([19, 38, 7], "uint16")


def flat(size: Size) -> np.ndarray:
    return np.full(size, 77, np.uint8)


def noise(size: Size) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, size, np.uint8)


def diagonal(size: Size) -> np.ndarray:
    """A mask that is set but for a line from corner to corner."""
    y, x = np.indices(size)
    return x * size[0] // size[1] != y


def spiral(size: Size) -> np.ndarray:
    """One faint wall that winds from the top left to the middle, and is bright at its start.

    Its outline is a weak edge between Canny's thresholds of 50 and 150, with one strong place.
    """
    image, wall, pitch = np.zeros(size, np.uint8), 3, 7
    for inset in range(2, min(size) // 2 - pitch, pitch):
        turn = image[inset:-inset, inset:-inset]
        turn[:wall] = turn[:, -wall:] = turn[-wall:] = turn[pitch:, :wall] = 20
        turn[pitch : pitch + wall, :pitch] = 20
    image[2 : 2 + wall, 2] = 60
    return image
