"""Masks whose nearest zeros are hard to find."""

import numpy as np


def _chance(y):
    return np.random.default_rng(0).random(y.shape)


HARD_MASKS = {
    "corner": lambda y, x: x + y > 0,
    "diagonal": lambda y, x: x * y.max() // x.max() != y,
    "top row": lambda y, x: y > 0,
    "disc": lambda y, x: np.hypot(y - y.max() / 2, x - x.max() / 2) < 64,
    "outside a disc": lambda y, x: np.hypot(y, x - x.max() / 2) > 40,
    "scattered": lambda y, x: _chance(y) > 4e-4,
    "noise beside space": lambda y, x: (x % 300 > 40) | (_chance(y) > 0.1),
    "checkerboard": lambda y, x: (x + y) % 2 > 0,
    "clear": lambda y, x: x < 0,
}


def longest(tall):
    """A mask with one zero, and its distances, most of whose squares float32 cannot hold."""
    y, x = np.indices((2**15, 3) if tall else (3, 2**15))
    return x + y > 0, np.sqrt(x * x + y * y).astype(np.float32)
