"""Band math and stencils. These are plain NumPy, with a decorator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

Array = NDArray[Any]


@pc.pipeline
def band_math(bands: Array) -> tuple[Array, Array, Array, float]:
    """NDVI and EVI of clear land (NaN elsewhere), the mean of all 12 bands, and the mean NDVI."""
    blue, green, red, nir = (bands[i] * np.float32(1e-4) for i in (1, 2, 3, 7))
    with np.errstate(all="ignore"):
        ndvi = (nir - red) / (nir + red)
        evi = 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)
        water = (green - nir) / (green + nir) > 0.3
    clear = (bands[3] > 0) & (bands[1] < 5000) & ~water
    ndvi, evi = np.where(clear, ndvi, np.nan), np.where(clear, evi, np.nan)
    return ndvi, evi, bands.mean(0, dtype=np.float32), float(ndvi[clear].mean())


@pc.pipeline
def heat(u: Array, steps: int = 50, k: float = 0.2) -> Array:
    u = u.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] += k * (
            u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
        )
    return u


@pc.pipeline
def life(board: Array, steps: int = 50) -> Array:
    for _ in range(steps):
        p = np.pad(board, 1, mode="wrap")
        n = p[:-2, :-2] + p[:-2, 1:-1] + p[:-2, 2:] + p[1:-1, :-2]
        n += p[1:-1, 2:] + p[2:, :-2] + p[2:, 1:-1] + p[2:, 2:]
        board = ((n == 3) | ((board == 1) & (n == 2))).view(np.uint8)
    return board


def arrays(bands: Array, plate: Array, board: Array) -> tuple[Any, Array, Array]:
    return band_math(bands), heat(plate), life(board)
