"""Non-maximum suppression, the plain way."""

import numpy as np


def greedy(boxes, scores, most, overlap, least):
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas, kept = (high - low).prod(1), []
    for at in np.argsort(-scores, kind="stable"):
        sides = np.minimum(high[kept], high[at]) - np.maximum(low[kept], low[at])
        shared = sides.clip(0).prod(1)
        if scores[at] > least and not (shared / (areas[kept] + areas[at] - shared) > overlap).any():
            kept.append(at)
    return kept[:most]
