"""Masks that are hard to label or to trace."""

import numpy as np

from support.photo import photo


def spiral(height, width):
    """One wall that winds from the top left to the middle."""
    mask = np.zeros((height, width), bool)
    for inset in range(0, min(height, width) // 2 - 2, 2):
        turn = mask[inset : height - inset, inset : width - inset]
        turn[0] = turn[:, -1] = turn[-1] = turn[2:, 0] = turn[2, :2] = True
    return mask


def hard_masks(height=200, width=640):
    """By default they have several bands, and rows of whole words."""
    y, x = np.indices((height, width))
    noise = np.random.default_rng(0).random((height, width))
    return {
        "clear": x < 0,
        "set": x >= 0,
        "checkerboard": (x + y) % 2 == 0,
        "dots": (x | y) % 2 == 0,
        "comb": (x % 2 == 0) | (y == height - 1),
        "rings": np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y)) % 2 == 0,
        "diagonals": (x + y) % 3 == 0,
        "spiral": spiral(height, width),
        "noise": noise < 0.5,
        "specks": noise < 0.001,
        "photo": photo() > 90,
    }
