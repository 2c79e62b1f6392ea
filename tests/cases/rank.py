from functools import partial, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pycompute as pc
from cases import Call, case
from cases.filters import images

DTYPES = ["uint8", "uint16", "int16", "float16", "float32", "float64", "bool"]
CHANNELS = [(), (), (1,), (2,), (3,), (5,)]


def losing_value(function, dtype):
    if dtype.kind == "b":
        return function is np.minimum
    least, most = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    return most if function is np.minimum else least


def fold_under(function, src, mask, mirrored):
    widths = [(side // 2, (side - 1) // 2)[:: -1 if mirrored else 1] for side in mask.shape]
    losing, (height, width) = losing_value(function, src.dtype), src.shape[:2]
    padded = np.pad(src, widths + [(0, 0)] * (src.ndim - 2), constant_values=losing)
    places = np.argwhere(mask[::-1, ::-1] if mirrored else mask)
    parts = (padded[y : y + height, x : x + width] for y, x in places)
    return reduce(function, parts, np.full_like(src, losing))


def extreme(function, src, *, size=3, footprint=None, mirrored=False):
    if footprint is not None:
        return fold_under(function, src, np.asarray(footprint), mirrored)
    height, width = np.broadcast_to(size, 2)
    src = fold_under(function, src, np.ones((height, 1)), mirrored)
    return fold_under(function, src, np.ones((1, width)), mirrored)


def opening(src, **options):
    return extreme(np.maximum, extreme(np.minimum, src, **options), **options, mirrored=True)


def closing(src, **options):
    return extreme(np.minimum, extreme(np.maximum, src, **options, mirrored=True), **options)


def median_blur(src, *, size=3):
    if not src.size:
        return src
    padded = np.pad(src, [(size // 2,) * 2] * 2 + [(0, 0)] * (src.ndim - 2), "edge")
    squares = sliding_window_view(padded, (size, size), (0, 1)).reshape(*src.shape, -1)
    wide = squares.astype(np.float64 if src.dtype.kind == "f" else np.int32)  # which sort quickly
    return np.sort(wide)[..., size * size // 2].astype(src.dtype)


def image(draw, dtype, *, special=True, channels=None):
    shape = draw.shape + (draw.choice(CHANNELS) if channels is None else channels)
    if dtype == "bool":
        return draw.rng.random(shape) < draw.choice([0.1, 0.5, 0.9])
    with np.errstate(over="ignore"):
        return draw.array(dtype, shape, special=special)


def footprint(draw):
    mask = draw.rng.random(draw.choice([(3, 3), (2, 5), (6, 4), (1, 7)])) < 0.6
    return mask.astype(draw.choice(["bool", "uint8", "int64", "float32"]))


DISC = np.hypot(*np.ogrid[-4:5, -4:5]) < 4.3


@case(pc.erode, partial(extreme, np.minimum))
@case(pc.dilate, partial(extreme, np.maximum))
def extremes(draw):
    for size in (3, 5, draw.choice([1, 2, 7, (1, 8), (10, 3)]), (9, 14)):
        for src, _ in [*images(draw, "uint8"), *images(draw, "float32", special=size == 3)]:
            yield Call(src, size=size)
    for dtype in ("uint16", "int16", "float16", "float64", "bool"):
        for size in (draw.choice([3, 5, 7]), (9, 4)):
            yield Call(image(draw, dtype, special=size == 3), size=size)
    for dtype in DTYPES:
        yield Call(image(draw, dtype, special=False), footprint=footprint(draw))
    yield Call(image(draw, "uint8", special=False), size=(35, 33))
    yield Call(image(draw, "bool"), footprint=np.eye(1, 9, dtype=bool))
    yield Call(image(draw, "uint8", special=False), footprint=DISC)


@case(pc.opening, opening)
@case(pc.closing, closing)
def pairs_of_extremes(draw):
    yield Call(image(draw, "bool", channels=()))
    yield Call(image(draw, "uint8"), footprint=footprint(draw))
    yield Call(image(draw, "uint16"), size=(8, 2))
    yield Call(image(draw, "float32", special=False), footprint=DISC)


@case(pc.median_blur, median_blur)
def medians(draw):
    for dtype in DTYPES:
        yield Call(image(draw, dtype), size=3)
        yield Call(image(draw, dtype, channels=draw.choice([(), (2,)])), size=5)
    for dtype, size in [("uint8", 7), ("uint8", 11), (draw.choice(DTYPES[1:4]), 7), ("float32", 7)]:
        yield Call(image(draw, dtype, channels=()), size=size)
