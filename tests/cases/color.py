import itertools

import numpy as np

import pycompute as pc
from cases import Call, case

RGBS = ["rgb", "bgr", "rgba", "bgra"]
PLANAR = ["nv12", "nv21", "i420", "yuv444"]
YUVS = [*PLANAR, "yuyv", "uyvy"]
FORMATS = ["gray", *RGBS, *YUVS]
PAIRS = list(itertools.product(FORMATS, repeat=2))
MATRICES = [{"standard": s, "full_range": f} for s in ("bt601", "bt709") for f in (False, True)]
ACCURACY = 0.55


def steps_of(format):
    """How many rows and columns share their chroma."""
    return (2, 2) if format in PLANAR[:3] else (1, 2) if format in ("yuyv", "uyvy") else (1, 1)


def split_yuv(src, format):
    """(y, u, v), each at its own resolution."""
    if format in ("yuyv", "uyvy"):
        y, chroma = src[..., format.index("y")], src[..., 1 - format.index("y")]
        return y, chroma[:, ::2], chroma[:, 1::2]
    if isinstance(src, np.ndarray) and format != "yuv444":
        y, chroma = np.split(src, [len(src) * 2 // 3])
        halves = (2, len(y) // 2, y.shape[1] // 2)
        src = (y, *chroma.reshape(halves)) if format == "i420" else (y, chroma)
    if len(src) == 3:
        return tuple(src)
    y, chroma = src[0], src[1].reshape(len(src[1]), src[0].shape[1] // 2, 2)
    return y, chroma[..., int(format == "nv21")], chroma[..., int(format == "nv12")]


def join_yuv(y, u, v, format):
    if format == "yuv444":
        return np.stack([y, u, v])
    chroma = np.stack([v, u] if format == "nv21" else [u, v], 0 if format == "i420" else -1)
    chroma = chroma.reshape(len(u), y.shape[1])
    if format in PLANAR:
        return np.vstack([y, chroma])
    return np.dstack([y, chroma] if format == "yuyv" else [chroma, y])


def planes_of(image, format):
    """The tuple of planes that stands for a planar image."""
    y, u, v = map(np.array, split_yuv(image, format))
    return {"nv12": (y, np.dstack([u, v])), "nv21": (y, np.dstack([v, u]))}.get(format, (y, u, v))


def color_convert(src, source, target, *, standard="bt601", full_range=False):
    """Unrounded. Everything passes through unclamped, full-range Y, and U and V around zero."""
    kr, kb = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}[standard]
    black, luma_gain, chroma_gain = (0, 1, 1) if full_range else (16, 219 / 255, 224 / 255)
    if source in YUVS:
        y, *chroma = (plane.astype(float) for plane in split_yuv(src, source))
        rows, columns = steps_of(source)
        y = (y - black) / luma_gain
        u, v = ((each.repeat(rows, 0).repeat(columns, 1) - 128) / chroma_gain for each in chroma)
    else:
        pixels = np.atleast_3d(src).astype(float)
        r, g, b = (pixels[..., 0 if source == "gray" else source.index(name)] for name in "rgb")
        y = kr * r + (1 - kr - kb) * g + kb * b
        u, v = (b - y) / (2 - 2 * kb), (r - y) / (2 - 2 * kr)

    if target in YUVS:
        rows, columns = steps_of(target)
        squares = (len(y) // rows, rows, y.shape[1] // columns, columns)
        u, v = (each.reshape(squares).mean((1, 3)) * chroma_gain + 128 for each in (u, v))
        return join_yuv(y * luma_gain + black, u, v, target).clip(0, 255)
    if target == "gray":
        return y.clip(0, 255)
    r, b = y + (2 - 2 * kr) * v, y + (2 - 2 * kb) * u
    alpha = src[..., 3] if source in RGBS[2:] else np.full_like(y, 255)
    channels = {"r": r, "g": (y - kr * r - kb * b) / (1 - kr - kb), "b": b, "a": alpha}
    return np.dstack([channels[name] for name in target]).clip(0, 255)


def channel_extract(src, channel, *, format=None):
    if format:
        return split_yuv(src, format)["yuv".index(channel)]
    return np.atleast_3d(src)[..., channel]


def channel_combine(planes, *, format=None):
    return join_yuv(*planes, format) if format else np.stack(list(planes), -1)


def draw_image(draw, format, target="gray"):
    """Random pixels, at the next size that both formats allow."""
    steps = np.maximum(steps_of(format), steps_of(target))
    height, width = -(-np.array(draw.shape) // steps) * steps
    if format in PLANAR:
        shape = (3, height, width) if format == "yuv444" else (height * 3 // 2, width)
    else:
        shape = (height, width, *{"gray": [], "yuyv": [2], "uyvy": [2]}.get(format, [len(format)]))
    return draw.array("uint8", shape, special=draw.height < 100)


def draw_source(draw, format, target="gray"):
    image = draw_image(draw, format, target)
    return planes_of(image, format) if format in PLANAR and draw.choice([False, True]) else image


@case(pc.color_convert, color_convert)
def _(draw):
    # Each size gets its own sample of the pairs; test_color.py tries them all.
    for index in draw.rng.permutation(len(PAIRS))[:24]:
        source, target = PAIRS[index]
        src = draw_source(draw, source, target)
        yield Call(src, source, target, **draw.choice(MATRICES)).within(ACCURACY)


@case(pc.channel_extract, channel_extract)
def _(draw):
    for dtype, count in itertools.product(["uint8", "float32"], [3, 1, 2, 4]):
        src = draw.array(dtype, (*draw.shape, count))
        yield from (Call(src, channel) for channel in range(count))
    yield Call(draw.array("uint8"), 0)
    for format, channel in itertools.product(YUVS, "yuv"):
        yield Call(draw_source(draw, format), channel, format=format)


@case(pc.channel_combine, channel_combine)
def _(draw):
    for dtype, count in itertools.product(["uint8", "float32"], [3, 1, 2, 4]):
        yield Call([draw.array(dtype) for _ in range(count)])
    yield Call(draw.array("uint8", (3, *draw.shape)))
    yield Call(draw.array("float32", (2, *draw.shape)))
    for format in YUVS:
        planes = split_yuv(draw_image(draw, format), format)
        yield Call(tuple(np.array(plane, order="C") for plane in planes), format=format)
