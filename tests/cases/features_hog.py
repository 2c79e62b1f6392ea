import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pycompute as pc
from cases import Call, case


def hog_descriptor(src, *, cell=8, block=2, bins=9, signed=False, norm="l2hys"):
    side, count = cell * block, block * block * bins
    rows, columns = (max(length // cell - block + 1, 0) for length in src.shape)
    if not rows * columns:
        return np.zeros((rows, columns, count))
    roots = np.pad(np.sqrt(src, dtype=np.float32), 1, "reflect").astype(float)
    gx, gy = roots[1:-1, 2:] - roots[1:-1, :-2], roots[2:, 1:-1] - roots[:-2, 1:-1]
    place = np.arctan2(gy, gx) * bins / (2 * np.pi if signed else np.pi) - 0.5
    lower, length = np.floor(place).astype(int), np.hypot(gx, gy)
    votes, (y, x) = np.zeros((*src.shape, bins)), np.indices(src.shape, sparse=True)
    votes[y, x, lower % bins] = length * (1 - (place - lower))
    votes[y, x, (lower + 1) % bins] += length * (place - lower)

    pixels = np.arange(side)
    tents = 1 - abs((pixels[:, None] + 0.5) / cell - 0.5 - np.arange(block))
    weights = tents.clip(0) * np.exp(-0.5 * ((pixels[:, None] - side / 2) / (side / 4)) ** 2)
    for axis in range(2):
        votes = sliding_window_view(votes, side, axis)[(slice(None),) * axis + (np.s_[::cell],)]
        votes = votes @ weights
    values = votes.transpose(0, 1, 4, 3, 2).reshape(rows, columns, count)
    if norm == "l2hys":
        lengths = np.linalg.norm(values, axis=2, keepdims=True)
        values = np.minimum(values / (lengths + 0.1 * count), 0.2)
    return values / (np.linalg.norm(values, 1 if norm == "l1" else 2, 2, keepdims=True) + 1e-3)


@case(pc.hog_descriptor, hog_descriptor)
def descriptor_calls(draw):
    src = draw.array("uint8")
    small = min(draw.shape) < 16  # where the usual block would not fit
    yield Call(src, cell=2 if small else 8).within(1e-4)
    yield Call(src, cell=1 if small else 5, block=1, bins=4, signed=True, norm="l1").within(1e-4)
    yield Call(src, cell=1 if small else 7, block=3, bins=12, norm="l2").within(1e-4)


def hog_detect(descriptor, weights, bias, *, cell=8, threshold=0, max_detections=None):
    scores = np.zeros((0, 0))
    if all(np.greater_equal(descriptor.shape, weights.shape)):
        windows = sliding_window_view(descriptor, weights.shape)[:, :, 0]
        scores = np.einsum("yxijv,ijv->yx", windows, weights) + bias
    y, x = np.nonzero(scores > threshold)
    kept = np.sort(np.argsort(-scores[y, x], kind="stable")[:max_detections])
    points = np.stack([x, y], axis=1)[kept] * cell
    return points.astype(np.float32), scores[y, x][kept].astype(np.float32), np.int64(len(y))


@case(pc.hog_detect, hog_detect)
def detect_calls(draw):
    def whole_numbers(*shape):  # their sums are exact, so the lists are too
        return draw.rng.integers(-9, 10, shape, np.int8).astype(np.float32)

    height = min(draw.height, 40)
    for window, options in [
        ((min(height, 7), 2, 11), {"max_detections": 50}),
        ((3, 1, 4), {"cell": 5, "threshold": -20, "max_detections": 3000}),
    ]:
        descriptor = whole_numbers(height, draw.width, window[2])
        yield Call(descriptor, whole_numbers(*window), np.array(3, np.float32), **options)
