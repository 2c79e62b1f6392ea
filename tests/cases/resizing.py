import itertools

import numpy as np

import pycompute as pc
from cases import Call, case

FORMS = list(itertools.product(["uint8", "float32"], [(), (2,), (3,), (4,)]))
FILTERS = {
    "bilinear": lambda x: np.maximum(1 - x, 0),
    "bicubic": lambda x: (
        np.where(x < 1, (x - 1) * (1.5 * x * x - x - 1), (1 - x) * (x - 2) ** 2 / 2) * (x < 2)
    ),
    "lanczos": lambda x: np.sinc(x) * np.sinc(x / 3) * (x < 3),
}
# For floats of up to about 500.
TOLERANCES = {"float16": 0.3, "float32": 2e-4, "float64": 1e-11}


def weights(n, m, interpolation, antialias):
    """A row for each output pixel."""
    i, k = np.ogrid[:m, :n]
    if interpolation == "area":
        found = np.maximum(np.minimum((k + 1) * m, (i + 1) * n) - np.maximum(k * m, i * n), 0)
    else:
        distance = abs((2 * k + 1) * m - (2 * i + 1) * n) / (2 * m)
        found = FILTERS[interpolation](distance / (max(n / m, 1) if antialias else 1))
    return found / found.sum(1, keepdims=True)


def goes_down_first(src, shape):
    return src.shape[0] - shape[0] > max(2 * (src.shape[1] - shape[1]), 0)


def resize(src, shape, interpolation="bilinear", antialias=True):
    values, order = src, (0, 1) if goes_down_first(src, shape) else (1, 0)
    for axis in order:
        n, m = src.shape[axis], shape[axis]
        if interpolation == "nearest":
            values = values.take((2 * np.arange(m) + 1) * n // (2 * m), axis)
            continue
        matrix = weights(n, m, interpolation, antialias)
        values = np.moveaxis(np.tensordot(matrix, values, (1, axis)), 0, axis)
        if src.dtype == np.uint8 or (src.dtype.kind in "iu" and axis == order[1]):
            values = values.clip(np.iinfo(src.dtype).min, np.iinfo(src.dtype).max)
    return values


def call(src, shape, interpolation, antialias=True):
    made = Call(src, shape, interpolation=interpolation, antialias=antialias)
    return (
        made if interpolation == "nearest" else made.within(TOLERANCES.get(src.dtype.name, 0.999))
    )


def scaled(draw, factors):
    return tuple(int(np.ceil(n * by)) for n, by in zip(draw.shape, factors, strict=True))


@case(pc.resize, resize)
def resize_calls(draw):
    for (dtype, channels), kind in itertools.product(FORMS, ["bilinear", "area", "nearest"]):
        src = draw.array(dtype, draw.shape + channels, special=dtype == "uint8")
        factors = [draw.choice([0.04, 0.15, 0.3, 0.45, 0.67, 0.9, 1, 1.3, 2]) for _ in range(2)]
        yield call(src, scaled(draw, factors), kind, antialias=False)
    for dtype, channels in FORMS:
        src = draw.array(dtype, (2 * draw.height, 2 * draw.width, *channels), special=False)
        yield call(src, draw.shape, "bilinear", antialias=False)
    for dtype, channels, factors, *options in [
        ("uint8", (3,), (0.3, 0.45), "bilinear"),
        ("uint8", (), (0.67, 1.3), "bilinear"),
        ("uint8", (4,), (1.3, 0.15), "bilinear"),
        ("uint8", (3,), (0.45, 0.3), "bicubic"),
        ("uint8", (5,), (3, 0.67), "lanczos"),
        ("uint8", (), (0.15, 0.3), "bicubic", False),
        ("uint8", (9,), (0.67, 0.3), "area"),
        ("uint16", (3,), (0.67, 0.45), "lanczos"),
        ("uint16", (), (0.3, 0.02), "bilinear"),
        ("int16", (4,), (1.3, 0.3), "area"),
        ("float16", (2,), (0.45, 2), "bicubic"),
        ("float32", (), (0.3, 0.67), "bilinear"),
        ("float32", (5,), (0.67, 1.3), "bilinear", False),
        ("float64", (3,), (1.3, 0.45), "bilinear", False),
        ("uint16", (3,), (0.67, 1.3), "bilinear", False),
        ("uint16", (6,), (0.3, 0.45), "area"),
        ("int16", (7,), (0.45, 1.3), "nearest"),
        ("float64", (3,), (1.3, 0.67), "nearest"),
    ]:
        src = draw.array(dtype, draw.shape + channels, special=dtype == "uint8")
        yield call(src, scaled(draw, factors), *options)
    for dtype, factor in [("uint16", 2), ("int16", 2), ("uint8", 4)]:
        src = draw.array(dtype, (factor * draw.height, factor * draw.width), special=False)
        yield call(src, draw.shape, "area")
    yield call(draw.array("uint16", special=False), scaled(draw, (0.3, 0.04)), "area")
