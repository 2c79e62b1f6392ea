import functools

import numpy as np

import pycompute as pc
from cases import Call, case

CHANNELS = [(), (1,), (2,), (3,), (4,)]


def for_batches(reference):
    @functools.wraps(reference)
    def apply(src, **options):
        if src.ndim < 4:
            return reference(src, **options)
        results = [reference(each, **options) for each in src]
        if isinstance(results[0], tuple):
            return tuple(map(np.stack, zip(*results, strict=True)))
        return np.stack(results)

    return apply


@for_batches
def histogram(src, *, bins=256, range=None):
    if range is None and src.dtype == bool:
        range = 0, max(bins, 2)
    low, high = range or (np.iinfo(src.dtype).min, np.iinfo(src.dtype).max + 1)
    values = src.astype(np.float64 if src.dtype.kind == "f" else np.int64)
    scaled = (values[(values >= low) & (values < high)] - low) * bins
    found = scaled / (high - low) if src.dtype.kind == "f" else scaled // (high - low)
    return np.bincount(np.minimum(found.astype(np.int64), bins - 1), minlength=bins)


@for_batches
def integral(src, *, dtype=None):
    dtype = dtype or (np.uint32 if src.itemsize == 1 else f"{src.dtype.kind}8")
    with np.errstate(invalid="ignore"):
        return src.cumsum(0, dtype).cumsum(1, dtype)


@for_batches
def mean_stddev(src):
    planes = np.moveaxis(src, (0, 1), (-2, -1)).astype(np.float64, order="C")
    with np.errstate(invalid="ignore"):
        return planes.mean((-2, -1)), planes.std((-2, -1))


@for_batches
def min_max_location(src, *, max_locations=None):
    extremes = src.flat[src.argmin()], src.flat[src.argmax()]
    places = [np.argwhere((src == each) | np.isnan(src))[:, 1::-1] for each in extremes]
    points = [each[0] if max_locations is None else each[:max_locations] for each in places]
    return *extremes, *points, *(np.int64(len(each)) for each in places)


def images(draw, dtype, **options):
    return [draw.array(dtype, draw.shape + channels, **options) for channels in CHANNELS]


def other_images(draw, special=False):
    """Each further type, with few channels or many, and a batch."""
    yield draw.array("uint16")
    yield draw.array("int16", (*draw.shape, 3))
    yield draw.array("uint8", (*draw.shape, 5)) > 99
    yield draw.array("uint8", (*draw.shape, 9))
    yield draw.array("float64", (*draw.shape, 7), special=special)
    with np.errstate(over="ignore"):
        halves = draw.array("float32", (*draw.shape, 2), special=special).astype("float16")
    yield halves
    yield draw.array("uint8", (2, *draw.shape, 1))


@case(pc.histogram, histogram)
def _(draw):
    for src in images(draw, np.uint8):
        yield Call(src)
    for bins, span in [(1, (0, 256)), (7, (13, 200)), (300, (-20, 270)), (16, (240, 256))]:
        yield Call(draw.array(np.uint8), bins=bins, range=span)
    yield Call(np.sort(draw.array(np.uint8) & 0x81, axis=None).reshape(draw.shape))
    for src in other_images(draw, special=True):
        yield Call(src, range=(-99.5, 150) if src.dtype.kind == "f" else None)
    yield Call(draw.array(np.int16), bins=1000, range=(-300, 5000))
    yield Call(draw.array(np.float32), bins=300, range=(-2.5, 1.5e2))


@case(pc.integral, integral)
def _(draw):
    for src in images(draw, np.uint8):
        yield Call(src)
    for src in images(draw, np.float32, special=False):
        yield Call(src).within(1e-7)
    yield Call(draw.array(np.float32)).within(1e-2)
    for src in images(draw, np.uint8):
        yield Call(src, dtype="uint64")
    for src in other_images(draw):
        yield Call(src).within(1e-7 * (src.dtype.kind == "f"))


@case(pc.mean_stddev, mean_stddev)
def _(draw):
    for src in images(draw, np.uint8):
        yield Call(src).within(relative=1e-14)
    for src in images(draw, np.float32, special=False):
        yield Call(src).within(1e-11)
    yield Call(draw.array(np.float32, (*draw.shape, 3))).within(1e-5, relative=1e-12)
    for src in other_images(draw):
        yield Call(src).within(1e-11, relative=1e-14)


@case(pc.min_max_location, min_max_location)
def _(draw):
    for dtype in (np.uint8, np.int16, np.float32):
        for special in (True, False):
            yield Call(draw.array(dtype, special=special))
        yield Call(draw.array(dtype), max_locations=draw.choice([1, 5, 1000]))
        yield Call(draw.rng.integers(-1, 2, draw.shape).astype(dtype), max_locations=40)
    for src in other_images(draw):
        yield Call(src, max_locations=None if src.ndim == 4 else 7)
    for src in other_images(draw, special=True):
        if src.dtype.kind == "f":
            yield Call(src)
