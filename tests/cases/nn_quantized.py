import numpy as np

import pycompute as pc
from cases import Call, case


def levels(steps, zero_point, dtype):
    limits = np.iinfo(dtype)
    rounded = np.nan_to_num(np.rint(steps), nan=0).astype(np.float64)
    return np.clip(rounded + zero_point, limits.min, limits.max).astype(dtype)


def along(axis, x, values):
    return (
        np.reshape(values, (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim))
        if np.ndim(values)
        else values
    )


def quantize(x, scale, zero_point, *, dtype="uint8", axis=-1):
    return levels(x / np.float32(along(axis, x, scale)), along(axis, x, zero_point), dtype)


def dequantize(x, scale, zero_point, *, axis=-1):
    return (x.astype(np.float32) - along(axis, x, zero_point)) * np.float32(along(axis, x, scale))


def dynamic_quantize(x):
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.float32(high - low or 255) / np.float32(255)
    zero_point = levels(-low / scale, 0, "uint8")
    return quantize(x, scale, zero_point), scale, zero_point


def quantize_down(acc, bias=0, *, multiplier, shift, offset=0, fixed_point=True, min=0, max=255):
    sums = acc.astype(np.int64) + bias
    if fixed_point:
        t = (sums * multiplier + 2**30) >> 31
        result = np.sign(t) * ((abs(t) + 2**shift // 2) >> shift) + offset
    else:
        result = np.array(sums + offset, object) * multiplier >> shift
    return np.array(np.clip(result, min, max)).astype(np.uint8)


def gemmlowp(a, b, *, a_zero_point=0, b_zero_point=0):
    def farthest(levels, zero):
        own, zeros = np.iinfo(levels.dtype), np.ravel(zero).tolist()
        if isinstance(zero, np.ndarray):
            zeros = [np.iinfo(zero.dtype).min, np.iinfo(zero.dtype).max]
        return max(own.max - min(zeros), max(zeros) - own.min)

    fits = len(b) * farthest(a, a_zero_point) * farthest(b, b_zero_point) < 2**31
    sums = (a.astype(np.int64) - a_zero_point) @ (b.astype(np.int64) - b_zero_point)
    return sums.astype(np.int32) if fits else sums


def clamp(numbers, activation):
    if activation is None:
        return numbers
    low, high = {"relu": (0, np.inf), "relu6": (0, 6)}.get(activation) or activation[1:]
    return np.minimum(np.maximum(numbers, np.float32(low)), np.float32(high))


def quantized_add(a, b, *, y_scale, y_zero_point, activation=None, **given):
    left = dequantize(a, given["a_scale"], given["a_zero_point"])
    total = clamp(left + dequantize(b, given["b_scale"], given["b_zero_point"]), activation)
    return quantize(total, y_scale, y_zero_point, dtype=getattr(y_zero_point, "dtype", a.dtype))


def quantized_fully_connected(
    x,
    weights,
    bias=None,
    residual=None,
    *,
    x_scale,
    x_zero_point,
    w_scale,
    w_zero_point=0,
    activation=None,
):
    filters = weights.astype(float) - along(0, weights, w_zero_point)
    sums = ((x.astype(float) - x_zero_point) @ filters.T).astype(np.float32)
    result = sums * (np.float32(x_scale) * np.float32(w_scale))
    for addend in (bias, residual):
        result = result if addend is None else result + addend
    return clamp(result, activation)


def quantized_conv2d(
    x,
    weights,
    bias=0,
    *,
    x_scale=None,
    x_zero_point,
    w_scale=None,
    w_zero_point,
    y_scale=None,
    y_zero_point=None,
    activation=None,
    stride=1,
    padding=0,
    dilation=1,
    groups=1,
):
    (sy, sx), (dy, dx) = np.resize(stride, 2), np.resize(dilation, 2)
    top, left, bottom, right = np.resize(padding, 4)
    padded = np.pad(x.astype(float) - x_zero_point, [(0, 0), (top, bottom), (left, right), (0, 0)])
    out, kh, kw, depth = weights.shape
    extent = (kh - 1) * dy + 1, (kw - 1) * dx + 1
    patches = np.lib.stride_tricks.sliding_window_view(padded, extent, (1, 2))
    patches = patches[:, ::sy, ::sx, :, ::dy, ::dx]
    filters = weights.astype(float) - along(0, weights, w_zero_point)
    sums = np.einsum(
        "nyxgcij,goijc->nyxgo",
        patches.reshape(*patches.shape[:3], groups, depth, kh, kw),
        filters.reshape(groups, out // groups, kh, kw, depth),
    )
    is_float = np.asarray(bias).dtype == np.float32
    sums = sums.reshape(*sums.shape[:3], out) + (0 if is_float else bias)
    if y_scale is None:
        return sums.astype(np.int32)
    scale = np.float32(x_scale) * np.float32(w_scale) / np.float32(y_scale)
    ends = clamp(np.float32([-np.inf, np.inf]), activation) / np.float32(y_scale)
    steps = np.clip(
        sums.astype(np.float32) * scale + (bias / np.float32(y_scale) if is_float else 0), *ends
    )
    return levels(steps, y_zero_point, getattr(y_zero_point, "dtype", x.dtype))


def scales(draw, *shape):
    return np.array(draw.rng.uniform(0.5, 2, shape), np.float32)


def rescalings(draw, dtype=None):
    """Arguments for each tensor, for the last axis and for another, and the dtype of the levels."""
    height, width = draw.shape
    for kind, shape, channels, axis in [
        ("int8", (height, width), (width,), -1),
        ("uint8", (height, width), (), -1),
        ("uint8", (2, height, 1, width), (height,), 1),
    ]:
        yield (
            draw.array(dtype or kind, shape),
            scales(draw, *channels),
            draw.array(kind, channels),
            axis,
        )


@case(pc.quantize, quantize)
def quantizing(draw):
    for x, scale, zero_point, axis in rescalings(draw, "float32"):
        yield Call(x, scale, zero_point, dtype=zero_point.dtype.name, axis=axis)
    yield Call(draw.array("float32"), 1, -3, dtype="int8")
    yield Call(draw.array("float32"), scales(draw, draw.height), 7, axis=0)


@case(pc.dequantize, dequantize)
def dequantizing(draw):
    for x, scale, zero_point, axis in rescalings(draw):
        yield Call(x, scale, zero_point, axis=axis)
    yield Call(draw.array("int8"), 0.1, draw.array("int8", (draw.width,)))


@case(pc.dynamic_quantize, dynamic_quantize)
def quantizing_by_range(draw):
    yield Call(draw.array("float32", special=False))
    yield Call(-abs(draw.array("float32", (2, *draw.shape), special=False)))


@case(pc.quantize_down, quantize_down)
def scaling_down(draw):
    acc, bias = draw.array("int32"), draw.array("int32", (draw.width,)) >> 20
    yield Call(acc, bias, multiplier=1412310615, shift=5, offset=120, min=3, max=250)
    yield Call(acc, multiplier=2**31 - 1, shift=draw.choice([0, 1, 24, 31]), offset=128)
    yield Call(acc, bias, multiplier=6, shift=13, offset=1000, fixed_point=False)
    yield Call(
        acc,
        multiplier=draw.choice([0, 201, 2**31 - 1]),
        shift=draw.choice([0, 31]),
        fixed_point=False,
    )


@case(pc.gemmlowp, gemmlowp)
def products(draw):
    rows, columns = min(draw.height, 110), min(draw.width, 140)

    def operands(left, right, m, k, n):
        return draw.array(left, (m, k)), draw.array(right, (k, n))

    yield Call(
        *operands("uint8", "int8", rows, 35, columns),
        a_zero_point=draw.array("uint8", ()),
        b_zero_point=draw.array("int8", (columns,)),
    )
    yield Call(
        *operands("int8", "uint8", rows, draw.width, 19),
        a_zero_point=2**31 - 5,
        b_zero_point=-70000,
    )
    yield Call(*operands("uint8", "uint8", 2, 3, draw.width))
    yield Call(*operands("int8", "int8", columns, rows, 3), b_zero_point=draw.array("int32", (3,)))


@case(pc.quantized_add, quantized_add)
def sums_of_levels(draw):
    for dtypes, shape, activation in [
        (("uint8", "uint8", "uint8"), draw.shape, None),
        (("int8", "uint8", "int8"), (2, *draw.shape), pc.Activation("clip", -20, 90)),
        (("uint8", "int8", "uint8"), (draw.width,), "relu"),
    ]:
        options = {}
        for name, dtype in zip("aby", dtypes, strict=True):
            options |= {f"{name}_scale": scales(draw), f"{name}_zero_point": draw.array(dtype, ())}
        yield Call(
            *(draw.array(each, shape) for each in dtypes[:2]), **options, activation=activation
        )


@case(pc.quantized_fully_connected, quantized_fully_connected)
def layers(draw):
    rows, columns = min(draw.height, 110), min(draw.width, 140)
    yield Call(
        draw.array("uint8", (2, rows, 70)) // np.uint8(4),
        draw.array("int8", (columns, 70)) // np.int8(2),
        scales(draw, columns),
        scales(draw, 2, rows, columns),
        x_scale=scales(draw),
        x_zero_point=np.array(30, np.uint8),
        w_scale=scales(draw, columns),
        activation="relu",
    )
    yield Call(
        draw.array("int8", (rows, draw.width)),
        draw.array("uint8", (draw.width, 19)).T,
        x_scale=0.25,
        x_zero_point=-3,
        w_scale=scales(draw),
        w_zero_point=draw.array("uint8", (19,)),
    )
    yield Call(
        draw.array("uint8", (33,)),
        draw.array("int8", (columns, 33)),
        None,
        scales(draw, columns),
        x_scale=1,
        x_zero_point=0,
        w_scale=2,
        w_zero_point=5,
    )


def convolution(draw, dtypes, shape, filters, *, each=True, **options):
    """`dtypes` are those of x, the weights and the result."""
    channels = filters[:1] if each else ()
    spread = 100 * np.prod(filters[1:]) ** 0.5 + 1
    return Call(
        draw.array(dtypes[0], shape),
        draw.array(dtypes[1], filters),
        *([draw.array("int32", channels) >> 18] if each else []),
        x_scale=scales(draw),
        x_zero_point=draw.array(dtypes[0], (), special=False) // np.array(2, dtypes[0]),
        w_scale=scales(draw, *channels),
        w_zero_point=draw.array(dtypes[1], channels, special=False),
        y_scale=float(spread),
        y_zero_point=draw.array(dtypes[2], (), special=False),
        **options,
    )


@case(pc.quantized_conv2d, quantized_conv2d)
def convolutions(draw):
    height, width, channels = min(draw.height, 12), 1 + draw.width % 11, 1 + draw.width % 71
    u, s = "uint8", "int8"
    yield convolution(draw, (u, s, u), (2, height, width, 5), (channels, 3, 3, 5), padding=1)
    yield convolution(
        draw,
        draw.choice([(s, s, s), (u, s, u)]),
        (1, height, width, channels),
        (channels, 3, 3, 1),
        padding=1,
        groups=channels,
    )
    yield convolution(
        draw,
        (s, u, u),
        (1, height, width, 6),
        (9, 2, 3, 2),
        each=False,
        stride=(2, 1),
        padding=(3, 1, 0, 4),
        dilation=2,
        groups=3,
    )
    yield convolution(
        draw,
        (u, u, s),
        (2, height, width, 35),
        (35, 1, 2, 1),
        each=False,
        stride=2,
        padding=(0, 2),
        dilation=(1, 3),
        groups=35,
    )
    yield convolution(draw, (u, u, u), (1, height, width, channels), (7, 1, 1, channels))
    for groups in (1, channels):
        shapes = (1, height, width, channels), (channels, 1, 3, channels // groups)
        options = {"padding": 1, "groups": groups}
        clip = pc.Activation("clip", -900, 4000)
        call = convolution(draw, (u, s, s), *shapes, activation=clip, **options)
        yield Call(*call.args[:2], call.args[2].astype(np.float32), **call.options)
        x, weights = draw.array(s, shapes[0]), draw.array(u, shapes[1])
        yield Call(x, weights, x_zero_point=-7, w_zero_point=130, **options)
