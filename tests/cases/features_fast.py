import numpy as np

import pycompute as pc
from cases import Call, case

ACROSS = np.array([0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1])


def strongest(scores, is_listed, limit, step=1):
    """A list of a map's places in raster order."""
    places, values = np.argwhere(is_listed)[:, ::-1] * step, scores[is_listed]
    kept = np.sort(np.argsort(-values, kind="stable")[:limit])
    return places[kept].astype("f4"), values[kept].astype("f4"), np.int64(len(places))


def fast_corners(src, threshold, *, nonmax=True, max_corners=None):
    pixels = src.astype(np.int16)
    offsets = zip(np.roll(ACROSS, 4), ACROSS, strict=True)
    circle = np.array([np.roll(pixels, each, (0, 1)) - pixels for each in offsets])
    twice = np.concatenate([circle, circle])
    arcs = [np.maximum(twice[i : i + 9].min(0), -twice[i : i + 9].max(0)) for i in range(16)]
    strength = np.max(arcs, 0)
    is_corner = np.zeros(src.shape, bool)
    is_corner[3:-3, 3:-3] = strength[3:-3, 3:-3] > threshold
    scores = (strength - 1) * is_corner
    for y, x in np.ndindex(3 * nonmax, 3):
        if (y, x) != (1, 1):
            is_corner &= scores > np.roll(scores, (y - 1, x - 1), (0, 1))
    return strongest(scores, is_corner, max_corners)


@case(pc.fast_corners, fast_corners)
def _(draw):
    shape = draw.height + 4, draw.width
    yield Call(draw.array(np.uint8, shape) & 0xF0, 20, max_corners=draw.width)
    yield Call(
        draw.array(np.uint8, shape) >> 6, 0, nonmax=draw.choice([False, True]), max_corners=3000
    )
