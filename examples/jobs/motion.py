"""Boxes round what moves, against a background that follows the scene."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
LEAST_AREA = 200


def smooth_gray(frame: Pixels) -> Pixels:
    return pc.gaussian_blur(pc.color_convert(frame, "rgb", "gray"), size=5)


@pc.pipeline
def changes(frame: Pixels, background: Floats, level: float, rate: float) -> NDArray[np.bool_]:
    """Where the frame differs from the background, which then moves towards it."""
    gray = smooth_gray(frame)
    changed = abs(gray - np.rint(background)) > level
    background += rate * (gray - background)
    return changed


def motion(
    frames: Sequence[Pixels], levels: Sequence[float], rate: float = 0.05
) -> list[NDArray[np.int32]]:
    background, boxes = pc.convert(smooth_gray(frames[0]), "float32"), []
    for frame, level in zip(frames, levels, strict=True):
        found = pc.regions(pc.opening(changes(frame, background, level, rate), size=5))
        boxes.append(found.box[found.area > LEAST_AREA])
    return boxes
