import numpy as np

import pycompute as pc
from cases import Call, case

CHANNELS = [(), (1,), (2,), (3,), (4,)]


def histogram(src, *, bins=256, range=(0, 256)):
    low, high = range
    values = src[(src >= np.int64(low)) & (src < np.int64(high))].astype(np.int64)
    return np.bincount((values - low) * bins // (high - low), minlength=bins)


def integral(src, *, dtype=None):
    dtype = dtype or (np.uint32 if src.dtype == np.uint8 else np.float64)
    with np.errstate(invalid="ignore"):
        return src.cumsum(0, dtype).cumsum(1, dtype)


def mean_stddev(src):
    planes = np.moveaxis(src, (0, 1), (-2, -1)).astype(np.float64, order="C")
    with np.errstate(invalid="ignore"):
        return planes.mean((-2, -1)), planes.std((-2, -1))


def min_max_location(src, *, max_locations=None):
    extremes = src.flat[src.argmin()], src.flat[src.argmax()]
    places = [np.argwhere((src == each) | np.isnan(src))[:, ::-1] for each in extremes]
    points = [each[0] if max_locations is None else each[:max_locations] for each in places]
    return *extremes, *points, *(np.int64(len(each)) for each in places)


def images(draw, dtype, **options):
    return [draw.array(dtype, draw.shape + channels, **options) for channels in CHANNELS]


@case(pc.histogram, histogram)
def _(draw):
    for src in images(draw, np.uint8):
        yield Call(src)
    for bins, span in [(1, (0, 256)), (7, (13, 200)), (300, (-20, 270)), (16, (240, 256))]:
        yield Call(draw.array(np.uint8), bins=bins, range=span)
    yield Call(np.sort(draw.array(np.uint8) & 0x81, axis=None).reshape(draw.shape))


@case(pc.integral, integral)
def _(draw):
    for src in images(draw, np.uint8):
        yield Call(src)
    for src in images(draw, np.float32, special=False):
        yield Call(src).within(1e-7)
    yield Call(draw.array(np.float32)).within(1e-2)
    for src in images(draw, np.uint8):
        yield Call(src, dtype="uint64")


@case(pc.mean_stddev, mean_stddev)
def _(draw):
    for src in images(draw, np.uint8):
        yield Call(src).within(relative=1e-14)
    for src in images(draw, np.float32, special=False):
        yield Call(src).within(1e-11)
    yield Call(draw.array(np.float32, (*draw.shape, 3))).within(1e-5, relative=1e-12)


@case(pc.min_max_location, min_max_location)
def _(draw):
    for dtype in (np.uint8, np.int16, np.float32):
        for special in (True, False):
            yield Call(draw.array(dtype, special=special))
        yield Call(draw.array(dtype), max_locations=draw.choice([1, 5, 1000]))
        yield Call(draw.rng.integers(-1, 2, draw.shape).astype(dtype), max_locations=40)
