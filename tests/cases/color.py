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
MODELS = ["hsv", "lab"]
TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / [[0.950456], [1], [1.088754]]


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
    y, chroma = src[0], src[1].reshape(len(src[1]), -(-src[0].shape[1] // 2), 2)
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


def white_of(dtype):
    return 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max


def stored_scales(model, dtype):
    """What multiplies HSV with a hue in sixths, or Lab, and what is then added."""
    stretch = white_of(dtype) / 255
    if np.dtype(dtype).kind == "f":
        return np.array([60, 1, 1] if model == "hsv" else [1, 1, 1]), 0
    if model == "hsv":
        return np.array([30, 255, 255]) * stretch, 0
    return np.array([2.55, 1, 1]) * stretch, np.array([0, 128, 128]) * stretch


def from_rgb(rgb, model):
    if model == "hsv":
        value, chroma, top = rgb.max(2), np.ptp(rgb, 2), rgb.argmax(2)[..., None]
        turn = np.take_along_axis(np.roll(rgb, -1, 2) - np.roll(rgb, 1, 2), top, 2)[..., 0]
        hue = (turn / np.where(chroma, chroma, 1) + 2 * top[..., 0]) % 6
        return np.dstack([hue, chroma / np.where(value, value, 1), value])
    xyz = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ TO_XYZ.T
    roots = np.where(xyz <= (6 / 29) ** 3, xyz * 841 / 108 + 4 / 29, np.cbrt(xyz))
    x, y, z = roots.transpose(2, 0, 1)
    return np.dstack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def to_rgb(pixels, model):
    a, b, c = np.split(pixels, 3, 2)
    if model == "hsv":
        k = (a + np.array([5, 3, 1])) % 6
        return c - c * b * np.minimum(k, 4 - k).clip(0, 1)
    roots = (a + 16) / 116 + np.dstack([b / 500, 0 * a, -c / 200])
    xyz = np.where(roots <= 6 / 29, (roots - 4 / 29) * 108 / 841, roots**3)
    rgb = (xyz @ np.linalg.inv(TO_XYZ).T).clip(0, 1)
    return np.where(rgb <= 0.0031308, rgb * 12.92, 1.055 * rgb ** (1 / 2.4) - 0.055)


def remodel(src, source, target):
    """Unrounded, between RGB and HSV or Lab."""
    white = white_of(src.dtype)
    scales, offsets = stored_scales(source if source in MODELS else target, src.dtype)
    if target in MODELS:
        rgb = src[..., [source.index(name) for name in "rgb"]].astype(float) / white
        return from_rgb(rgb, target) * scales + offsets
    rgb = to_rgb((src.astype(float) - offsets) / scales, source)
    return np.dstack([rgb, np.ones(rgb.shape[:2])])[..., [*map("rgba".index, target)]] * white


def color_convert(src, source, target, *, standard="bt601", full_range=False):
    """Unrounded. Everything passes through unclamped, full-range Y, and U and V around zero."""
    if source in MODELS or target in MODELS:
        return remodel(src, source, target)
    dtype = (src[0] if isinstance(src, tuple) else src).dtype
    white = white_of(dtype)
    level, middle = (1 / 255, 0.5) if dtype.kind == "f" else ((white + 1) / 256, (white + 1) / 2)
    limits = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, white)
    kr, kb = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}[standard]
    black, luma_gain, chroma_gain = (
        (0, 1, 1) if full_range else (16 * level, 219 * level / white, 224 * level / white)
    )
    if source in YUVS:
        y, *chroma = (plane.astype(float) for plane in split_yuv(src, source))
        rows, columns = steps_of(source)
        y = (y - black) / luma_gain
        chroma = (each.repeat(rows, 0).repeat(columns, 1) for each in chroma)
        u, v = ((each[: len(y), : y.shape[1]] - middle) / chroma_gain for each in chroma)
    else:
        pixels = np.atleast_3d(src).astype(float)
        r, g, b = (pixels[..., 0 if source == "gray" else source.index(name)] for name in "rgb")
        y = kr * r + (1 - kr - kb) * g + kb * b
        u, v = (b - y) / (2 - 2 * kb), (r - y) / (2 - 2 * kr)

    if target in YUVS:
        rows, columns = steps_of(target)
        squares = (len(y) // rows, rows, y.shape[1] // columns, columns)
        u, v = (each.reshape(squares).mean((1, 3)) * chroma_gain + middle for each in (u, v))
        return join_yuv(y * luma_gain + black, u, v, target).clip(*limits)
    if target == "gray":
        return y.clip(*limits)
    r, b = y + (2 - 2 * kr) * v, y + (2 - 2 * kb) * u
    alpha = src[..., 3] if source in RGBS[2:] else np.full_like(y, white)
    channels = {"r": r, "g": (y - kr * r - kb * b) / (1 - kr - kb), "b": b, "a": alpha}
    return np.dstack([channels[name] for name in target]).clip(*limits)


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


def draw_colors(draw, format, dtype):
    """Random pixels in the usual range of a format that is not subsampled."""
    if format == "yuv444":
        shape = (3, *draw.shape)
    else:
        shape = draw.shape + (len(format),) * (format != "gray")
    if np.dtype(dtype).kind != "f":
        return draw.array(dtype, shape, special=draw.height < 100)
    scales, offsets = {"hsv": ([360, 1, 1], 0), "lab": ([100, 200, 200], [0, -100, -100])}.get(
        format, (1, 0)
    )
    return (draw.rng.random(shape) * scales + offsets).astype(dtype)


def wide_call(draw, source, target, dtype, **options):
    """A conversion of any pixel type, with the accuracy that the manual states."""
    call = Call(draw_colors(draw, source, dtype), source, target, **options)
    if np.dtype(dtype).kind != "f":
        hue_period = 180 * white_of(dtype) // 255 if target == "hsv" else None
        return call.within(0.9 if {source, target} & {*MODELS} else ACCURACY, period=hue_period)
    span = {"hsv": 360, "lab": 200}.get(target, 5 if source == "lab" else 1)
    error = 16 * np.finfo("float64" if dtype == "float64" else "float32").eps * span
    return call.within(error, relative=2**-11 * (dtype == "float16"))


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
    for source, target, dtype in [
        ("rgb", "hsv", "uint8"),
        ("hsv", "bgra", "uint8"),
        ("bgra", "lab", "uint8"),
        ("lab", "rgb", "uint8"),
        ("bgr", "hsv", "uint16"),
        ("lab", "bgra", "uint16"),
        ("rgb", "gray", "int16"),
        ("gray", "rgba", "float16"),
        ("hsv", "rgb", "float32"),
        ("bgr", "yuv444", "float32"),
        ("yuv444", "rgb", "float64"),
        ("rgba", "bgr", "float64"),
    ]:
        yield wide_call(draw, source, target, dtype)
    odd = draw.array("uint8", (draw.height | 1, draw.width | 1))
    chroma = draw.array("uint8", (draw.height // 2 + 1, draw.width // 2 + 1, 2))
    yield Call((odd, chroma), "nv12", "rgb").within(ACCURACY)
    planes = tuple(draw.array("uint16") for _ in "yuv")
    yield Call(planes, "yuv444", "gray").within(ACCURACY)


@case(pc.channel_extract, channel_extract)
def _(draw):
    for dtype, count in itertools.product(["uint8", "float32"], [3, 1, 2, 4]):
        src = draw.array(dtype, (*draw.shape, count))
        yield from (Call(src, channel) for channel in range(count))
    yield Call(draw.array("uint8"), 0)
    for format, channel in itertools.product(YUVS, "yuv"):
        yield Call(draw_source(draw, format), channel, format=format)
    for dtype, count in [("uint16", 3), ("float64", 4), ("int16", 7)]:
        yield Call(draw.array(dtype, (*draw.shape, count)), 2)


@case(pc.channel_combine, channel_combine)
def _(draw):
    for dtype, count in itertools.product(["uint8", "float32"], [3, 1, 2, 4]):
        yield Call([draw.array(dtype) for _ in range(count)])
    yield Call(draw.array("uint8", (3, *draw.shape)))
    yield Call(draw.array("float32", (2, *draw.shape)))
    for format in YUVS:
        planes = split_yuv(draw_image(draw, format), format)
        yield Call(tuple(np.array(plane, order="C") for plane in planes), format=format)
    for dtype, count in [("int16", 3), ("float64", 4), ("uint8", 7)]:
        yield Call([draw.array(dtype) for _ in range(count)])
    yield Call(draw.array("uint16", (5, *draw.shape)))
