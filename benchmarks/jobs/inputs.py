"""Seeded inputs for the jobs, from the photos that come with scikit-image."""

from typing import Any

import cv2
import numpy as np
from skimage import data


def _photo(height: Any, width: Any, name: str = "coffee", seed: int = 0) -> Any:
    """A real photo at this size, with a sensor's noise so that it has detail in every pixel."""
    big = cv2.resize(getattr(data, name)(), (width, height), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(seed).integers(-4, 5, big.shape, np.int16)
    return np.clip(big + noise, 0, 255).astype(np.uint8)


def preprocess() -> Any:
    names = ["astronaut", "coffee", "chelsea", "rocket", "retina", "hubble_deep_field"]
    names.append("immunohistochemistry")
    return [getattr(data, n)() for n in names] + [_photo(1080, 1920)], _photo(1080, 1920)


def scanner() -> Any:
    page = np.full((2339, 1654), 235, np.uint8)
    page[100:-100, 100:-100] = cv2.resize(np.tile(data.page(), (6, 2)), (1454, 2139))
    corners = np.float32([[620, 410], [2480, 560], [2700, 3500], [330, 3380]])
    m = cv2.getPerspectiveTransform(
        np.float32([[0, 0], [1653, 0], [1653, 2338], [0, 2338]]), corners
    )
    desk = _photo(4000, 3000) // 4
    rgb = cv2.cvtColor(page, cv2.COLOR_GRAY2RGB)
    return (cv2.warpPerspective(rgb, m, (3000, 4000), desk, borderMode=cv2.BORDER_TRANSPARENT),)


def cells(n: int = 2048, cells: int = 1500) -> Any:
    rng = np.random.default_rng(0)
    image = np.zeros((n, n), np.float32)
    for x, y in rng.integers(0, n, (cells, 2)).tolist():
        cv2.circle(image, (x, y), int(rng.integers(7, 14)), float(rng.uniform(1500, 3000)), -1)
    yy, xx = np.ogrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j]
    image = rng.poisson(cv2.GaussianBlur(image, (0, 0), 1.5) + 2000 - 700 * (xx**2 + yy**2))
    image[rng.random((n, n)) < 1e-3] = 16383  # hot pixels
    return (image.astype(np.uint16),)


def motion(count: int = 30) -> Any:
    scenes, patch = [_photo(1080, 1920, seed=s) for s in range(3)], _photo(200, 200, "astronaut")
    frames = []
    for i in range(count):
        frame = scenes[i % 3].copy()
        frame[100:300, 100 + 24 * i :][:, :200] = patch
        frame[800 - 10 * i :, 1400:1600][:200] = patch
        frames.append(frame)
    return frames, np.linspace(15.5, 40.5, count).tolist()


def photo() -> Any:
    overlay = cv2.resize(data.logo(), (3000, 2000))
    overlay[..., 3] = np.linspace(0, 160, 3000).astype(np.uint8)
    return _photo(2000, 3000), overlay


def arrays(n: int = 2048) -> Any:
    rng = np.random.default_rng(0)
    base = _photo(n, n, "immunohistochemistry").astype(np.uint16)
    bands = np.stack([base[..., i % 3] * (8 + 3 * (i * 5 % 7)) for i in range(12)])
    bands += rng.integers(1, 200, bands.shape, np.uint16)
    bands[:, :64] = 0  # no data
    plate = rng.random((1024, 1024), np.float32)
    return bands, plate, (rng.random((1024, 1024)) < 0.3).astype(np.uint8)


def augment(count: int = 64, side: int = 256) -> Any:
    rng, photo = np.random.default_rng(0), data.astronaut()
    corners = rng.integers(0, 512 - side, (count, 2))
    return (np.stack([photo[y : y + side, x : x + side] for y, x in corners]),)
