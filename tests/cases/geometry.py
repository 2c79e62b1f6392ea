import itertools

import numpy as np

import pycompute as pc
from cases import Call, case

BORDERS = ["reflect101", "replicate", "constant"]
FORMS = list(itertools.product(["uint8", "float32"], [(), (2,), (3,), (4,)]))
REPEATING = ["reflect", "wrap"]
OTHER_FORMS = [
    *itertools.product(["uint16", "int16", "float16", "float64"], [(), (3,), (5,)]),
    *[("uint16", (2,)), ("int16", (4,)), ("float64", (2,)), ("uint8", (1,)), ("uint8", (3,))],
    *[("uint8", (5,)), ("uint8", (11,)), ("float32", (7,))],
]
ROUNDING = 1e-4  # of float32 sums of values up to about 500


def bordered(border, value):
    """The options for a border, with the value if it takes one."""
    return {"border": border} | ({"border_value": value} if border == "constant" else {})


def image(draw, dtype, channels):
    return draw.array(dtype, draw.shape + channels, special=dtype == "uint8")


def close(call, src, interpolation):
    if interpolation == "nearest":
        return call
    if src.dtype.kind != "f":
        return call.within(0.999)
    return call.within({2: 0.13, 4: 2 * ROUNDING, 8: 1e-8}[src.itemsize])


def with_channels(array, src):
    return array.reshape(array.shape + (1,) * (src.ndim - 2))


def fold(index, length, border):
    if border == "reflect101":
        period = max(2 * length - 2, 1)
        index = np.minimum(index % period, -index % period)
    if border == "reflect":
        index = np.minimum(index % (2 * length), 2 * length - 1 - index % (2 * length))
    if border == "wrap":
        index = index % length
    return np.clip(index, 0, length - 1).astype(int)


def remap(src, map_x, map_y, interpolation="bilinear", border="constant", border_value=0):
    height, width = src.shape[:2]
    finite = np.isfinite(map_x) & np.isfinite(map_y)
    xs, ys = (np.where(finite, each, 0).astype(np.float64) for each in (map_x, map_y))

    def pixels(x, y):
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        known = finite & (inside | (border != "constant"))
        found = src[fold(y, height, border), fold(x, width, border)]
        return np.where(with_channels(known, src), found, np.array(border_value, src.dtype))

    if interpolation == "nearest":
        return pixels(*(np.floor(each) + (each % 1 >= 0.5) for each in (xs, ys)))
    x, y = np.floor(xs), np.floor(ys)
    fx, fy = with_channels(xs - x, src), with_channels(ys - y, src)
    upper, lower = (pixels(x, row) * (1 - fx) + pixels(x + 1, row) * fx for row in (y, y + 1))
    return upper * (1 - fy) + lower * fy


def warp_affine(src, matrix, shape, **options):
    (a, b, right), (c, d, down) = np.asarray(matrix, np.float64)
    y, x = np.indices(shape)
    with np.errstate(all="ignore"):
        inverse = np.array([[d, -b], [-c, a]]) / (a * d - b * c)
        maps = [p * x + (q * y - (p * right + q * down)) for p, q in inverse]
    return remap(src, *maps, **options)


def warp_perspective(src, matrix, shape, **options):
    """For a matrix whose last row is positive on the source."""
    y, x = np.indices(shape)
    *maps, depth = np.tensordot(np.linalg.inv(np.float64(matrix)), [x, y, np.ones(shape)], 1)
    with np.errstate(all="ignore"):
        return remap(src, *np.where(depth > 0, maps / depth, np.nan), **options)


def samplings(draw):
    """Each form with each interpolation; the borders take turns."""
    combinations = itertools.product(FORMS, ["bilinear", "nearest"])
    for turn, (form, interpolation) in enumerate(combinations, draw.width):
        options = {"interpolation": interpolation, **bordered(BORDERS[turn % 3], 77)}
        yield image(draw, *form), options


def other_samplings(draw):
    """Each other form is mixed and a few are picked; all borders and a colour take turns."""
    picked = [("uint16", (3,)), ("int64", ()), ("uint8", (5,)), ("uint8", ()), ("float64", (3,))]
    kinds = [(form, "bilinear") for form in OTHER_FORMS] + [(form, "nearest") for form in picked]
    for turn, ((dtype, channels), interpolation) in enumerate(kinds, draw.width):
        colour = tuple(range(70, 70 + channels[0])) if channels else 77
        options = bordered((BORDERS + REPEATING)[turn % 5], colour)
        src = draw.array(dtype, draw.shape + channels, special=False)
        yield src, {"interpolation": interpolation, **options}


def maps(draw):
    """A gentle distortion that leaves the image, with ties, and wild values in the last row."""
    grid = np.indices((draw.height + 1, draw.width))[::-1]
    both = grid * draw.rng.uniform(0.8, 1.3) - 1.5 + draw.rng.uniform(0, 1, grid.shape)
    both[:, ::3] = np.round(both[:, ::3] * 2) / 2
    both[:, -1] = draw.array("float32", both[:, -1].shape)
    return both.astype(np.float32)


@case(pc.remap, remap)
def remap_calls(draw):
    for src, options in samplings(draw):
        yield close(Call(src, *maps(draw), **options), src, options["interpolation"])
    for turn, (src, options) in enumerate(other_samplings(draw)):
        both = maps(draw)
        if turn % 3 == 1:
            both = both + draw.rng.uniform(0, 1e-3, both.shape)
        elif turn % 6 == 2:
            both = np.nan_to_num(both).clip(-999, 999).astype(draw.choice(["int16", "int64"]))
        yield close(Call(src, *both, **options), src, options["interpolation"])


@case(pc.warp_affine, warp_affine)
def warp_affine_calls(draw):
    for src, options in itertools.chain(
        samplings(draw), itertools.islice(other_samplings(draw), 0, None, 4)
    ):
        spread = draw.choice([0.02, 0.02, 0.3, 2])
        matrix = np.eye(2, 3) + draw.rng.normal(0, [spread, spread, 2], (2, 3))
        matrix = matrix.astype(draw.choice(["float32", "float64"]))
        call = Call(src, matrix, (draw.height + 2, draw.width + 1), **options)
        yield close(call, src, options["interpolation"])


@case(pc.warp_perspective, warp_perspective)
def warp_perspective_calls(draw):
    """Some results reach the horizon."""
    for src, options in itertools.chain(
        itertools.islice(samplings(draw), 0, None, 3), other_samplings(draw)
    ):
        matrix = np.eye(3) + draw.rng.normal(0, [0.1, 0.1, 2], (3, 3))
        tilt = draw.choice([0.3, 2]) if options["border"] == "constant" else 0.3
        matrix[2] = *draw.rng.uniform(0, tilt, 2) / [draw.width + 9, draw.height + 9], 1
        matrix = matrix.astype(draw.choice(["float32", "float64"]))
        call = Call(src, matrix, (draw.height + 2, draw.width + 1), **options)
        yield close(call, src, options["interpolation"])


def pad(src, widths, border="reflect101", border_value=0):
    top, left, bottom, right = np.broadcast_to(widths, 4)
    sides = [(top, bottom), (left, right), (0, 0)][: src.ndim]
    if border == "constant":
        inside = np.pad(np.ones(src.shape, bool), sides)
        return np.where(inside, np.pad(src, sides), np.array(border_value, src.dtype))
    modes = {"reflect101": "reflect", "replicate": "edge", "reflect": "symmetric", "wrap": "wrap"}
    return np.pad(src, sides, modes[border])


@case(pc.pad, pad)
def pad_calls(draw):
    yield Call(draw.array("uint8"), 2)
    for form, border in itertools.product(
        [*FORMS[:5], ("int16", (3,)), ("float64", (4,))], BORDERS
    ):
        widths = pc.BorderSize(*(draw.choice([0, 1, 3, 20]) for _ in range(4)))
        yield Call(image(draw, *form), widths, **bordered(border, 77))
    for form, border in itertools.product([FORMS[0], FORMS[2], ("int16", (5,))], REPEATING):
        widths = pc.BorderSize(*(draw.choice([0, 1, 3, 20]) for _ in range(4)))
        yield Call(image(draw, *form), widths, border=border)
    yield Call(image(draw, "uint8", (3,)), 2, border="constant", border_value=(124, 116, 104))
