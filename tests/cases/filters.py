from functools import partial

import cv2
import numpy as np

import pycompute as pc
from cases import Call, case
from cases.elementwise import ROUNDINGS, fit, quietly, round_ratio

BORDERS = [{}, {"border": "replicate"}, {"border_value": 200}]
PAD_MODES = {None: "reflect", "replicate": "edge", "reflect": "symmetric", "wrap": "wrap"}
GRADIENT_TYPES = {"uint8": "int16", "uint16": "int32", "int16": "int32", "float16": "float32"}
SOBEL = {
    3: ([1, 2, 1], [-1, 0, 1]),
    5: ([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]),
    7: ([1, 6, 15, 20, 15, 6, 1], [-1, -4, -5, 0, 5, 4, 1]),
}


def pair(size):
    return size if isinstance(size, tuple) else (size, size)


def with_border(src, size, border=None, border_value=None):
    widths = [(side // 2, (side - 1) // 2) for side in size] + [(0, 0)] * (src.ndim - 2)
    wide = src.astype(np.float64 if src.dtype.kind == "f" else np.int64)
    if border == "constant" or border_value is not None:
        inside = np.pad(np.ones(src.shape, bool), widths)
        return np.where(inside, np.pad(wide, widths), np.array(border_value or 0, src.dtype))
    return np.pad(wide, widths, PAD_MODES[None if border == "reflect101" else border])


def shifted(padded, size):
    height, width = (length - side + 1 for length, side in zip(padded.shape, size, strict=False))
    return (padded[y : y + height, x : x + width] for y, x in np.ndindex(*size))


@quietly
def correlate(padded, taps):
    terms = zip(taps.flat, shifted(padded, taps.shape), strict=True)
    return sum(tap * part if tap else np.zeros_like(part) for tap, part in terms)


def separable(src, down, across, **border):
    padded = with_border(src, (len(down), len(across)), **border)
    return correlate(correlate(padded, np.reshape(down, (-1, 1))), np.reshape(across, (1, -1)))


def gradient(smooth, difference, src, **border):
    dtype = GRADIENT_TYPES.get(src.dtype.name, src.dtype)
    dtype = "int32" if dtype == "int16" and len(smooth) == 7 else dtype
    gx, gy = (
        separable(src, smooth, difference, **border),
        separable(src, difference, smooth, **border),
    )
    return gx.astype(dtype), gy.astype(dtype)


def sobel(src, *, size=3, **border):
    return gradient(*SOBEL[size], src, **border)


def gaussian_blur(src, *, size=5, sigma=None, **border):
    sides = zip(pair(size), pair(sigma), strict=True)
    taps = [[1] if s == 0 else cv2.getGaussianKernel(n, s or 0).ravel() for n, s in sides]
    blurred = separable(src, *taps, **border)
    exact = src.dtype.kind != "f" and size in (3, 5) and sigma is None
    return np.floor(blurred + 0.5).astype(src.dtype) if exact else blurred


def pyramid_down(src, **border):
    return gaussian_blur(src, **border)[::2, ::2]


def gaussian_pyramid(src, levels, **border):
    smaller = (
        gaussian_pyramid(pyramid_down(src, **border), levels - 1, **border) if levels > 1 else ()
    )
    return src, *smaller


def box_blur(src, *, size=3, **border):
    mean = separable(src, *(np.ones(side) for side in pair(size)), **border) / np.prod(pair(size))
    return mean if src.dtype.kind == "f" else np.floor(mean + 0.5).astype(src.dtype)


def filter2d(src, taps, *, divisor=1, rounding="nearest_even", dtype=None, **border):
    sums, dtype = (
        correlate(with_border(src, taps.shape, **border), taps),
        np.dtype(dtype or src.dtype),
    )
    if sums.dtype.kind != "f" and dtype.kind != "f":
        return fit(round_ratio(sums * np.sign(divisor), abs(divisor), rounding), dtype)
    if dtype.kind == "f":
        return sums / divisor
    return np.clip(sums / divisor, np.iinfo(dtype).min, np.iinfo(dtype).max)


def images(draw, dtype, *, special=False):
    """One image for each number of channels, each with a border."""
    for channels in ((), (1,), (2,), (3,), (4,)):
        image = draw.array(dtype, draw.shape + channels, special=special or dtype == "uint8")
        yield image, draw.choice(BORDERS)


def both_types(draw, tolerance, *args, **options):
    for image, border in images(draw, "uint8"):
        yield Call(image, *args, **options, **border)
    for image, border in images(draw, "float32"):
        yield Call(image, *args, **options, **border).within(tolerance)


def other_types(draw, tolerance, *args, **options):
    """With the other borders and more channels. `tolerance` is for float32."""
    colour = draw.array("int16", (*draw.shape, 3))
    yield Call(draw.array("uint16"), *args, **options, border="wrap")
    yield Call(colour, *args, **options, border_value=(-7, 30000, 2))
    doubles = draw.array("float64", (*draw.shape, 5), special=False)
    yield Call(doubles, *args, **options, border="reflect").within(tolerance * 1e-8)


@case(pc.sobel, sobel)
def sobels(draw):
    for size in SOBEL:
        yield from both_types(draw, 1e-5 * 4**size, size=size)
    yield from other_types(draw, 1e-3)


@case(pc.scharr, partial(gradient, [3, 10, 3], [-1, 0, 1]))
@case(pc.derivative, partial(gradient, [0, 1, 0], [-1, 0, 1]))
def without_options(draw):
    return both_types(draw, 2e-3)


@case(pc.pyramid_down, pyramid_down)
def halvings(draw):
    yield from without_options(draw)
    yield from other_types(draw, 1e-4)


@case(pc.gaussian_pyramid, gaussian_pyramid)
def pyramids(draw):
    for levels in (3, 1):
        yield from both_types(draw, 1e-4, levels)


@case(pc.gaussian_blur, gaussian_blur)
def gaussians(draw):
    yield from both_types(draw, 1e-4, size=3)
    yield from both_types(draw, 1e-4)
    sizes = [(3, 0.7), (5, 0.1), (7, None), (9, None), (13, None), ((1, 31), 9.0), ((35, 3), 6.0)]
    for size, sigma in sizes:
        for dtype, tolerance in (("uint8", 0.75), ("float32", 1e-4)):
            image, border = draw.choice(list(images(draw, dtype)))
            yield Call(image, size=size, sigma=sigma, **border).within(tolerance)
    yield from other_types(draw, 1e-4)
    yield Call(draw.array("uint16"), size=(9, 17), sigma=(1.5, 3.0)).within(0.52)


@case(pc.box_blur, box_blur)
def boxes(draw):
    for size in (
        3,
        5,
        draw.choice([1, 7, (1, 9), (11, 3), 15]),
        draw.choice([17, (3, 101), (9, 259)]),
    ):
        yield from both_types(draw, 1e-4, size=size)
    yield from other_types(draw, 1e-4, size=(10, 6))
    yield Call(draw.array("uint8"), size=(2, 4))


@case(pc.filter2d, filter2d)
def correlations(draw):
    for largest, dtype in ((4, "int8"), (200, "int16"), (10**7, "int64")):
        for image, border in images(draw, "uint8"):
            shape = draw.choice([(3, 3), (1, 4), (2, 5), (5, 1), (1, 1)])
            taps = draw.rng.integers(-largest // 2, largest, shape).astype(dtype)
            divisor = draw.choice([1, 2 * largest, 41 * largest, -3])
            options = {"rounding": draw.choice(ROUNDINGS), "dtype": draw.choice([None, "int16"])}
            yield Call(image, taps, divisor=divisor, **options, **border)
    taps = draw.rng.standard_normal(draw.choice([(3, 3), (4, 6), (13, 13)]))
    for image, border in images(draw, "float32", special=False):
        yield Call(image, taps.astype("float32"), divisor=draw.choice([1, 2.5]), **border).within(
            0.01
        )
    image, border = next(images(draw, "uint8"))
    yield Call(image, taps, **border).within(0.51)
    yield Call(image, np.ones((3, 3), bool), divisor=9, dtype="float32", **border).within(1e-4)
    yield from other_types(draw, 1e-2, draw.rng.integers(-5, 9, (3, 3), "int8"), divisor=6)
