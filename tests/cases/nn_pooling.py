import numpy as np

import pycompute as pc
from cases import Call, case


def pair(value):
    return tuple(np.broadcast_to(value, 2).tolist())


def sides(padding):
    return tuple(np.resize(padding, 4).tolist())


def images(draw, channels, dtype=np.float32, *, special=False):
    shape = 2, min(draw.height, 5) + 2, min(draw.width, 11) + 2, channels
    return draw.array(dtype, shape, special=special)


def pool(x, kind, *, size=None, stride=None, padding=0, ceil_mode=False, exclude_padding=True):
    size = pair(size or x.shape[1:3])
    stride, padding, spans = pair(stride or size), sides(padding), [[], []]
    for axis, length in enumerate(x.shape[1:3]):
        end = length + padding[2 + axis]
        last = end - size[axis] + (stride[axis] - 1) * ceil_mode
        for start in range(-padding[axis], min(last + 1, length), stride[axis]):
            inside = slice(max(start, 0), min(start + size[axis], length))
            padded = min(size[axis], end - start)
            spans[axis].append((inside, inside.stop - inside.start if exclude_padding else padded))
    result = np.empty((len(x), *map(len, spans), x.shape[3]))
    for i, (rows, down) in enumerate(spans[0]):
        for j, (columns, across) in enumerate(spans[1]):
            box, power = x[:, rows, columns].astype(float), 1 + (kind == "rms")
            if kind == "max":
                result[:, i, j] = box.max((1, 2))
            else:
                result[:, i, j] = ((box**power).sum((1, 2)) / (down * across)) ** (1 / power)
    return (result.round() if x.dtype == np.uint8 else result).astype(x.dtype)


def bins(low, high, count):
    corners = np.clip([low, high], -(2.0**29), 2.0**29).tolist()
    start, last = (int(corner + np.copysign(0.5, corner)) for corner in corners)
    edges = np.arange(count + 1, dtype="f") * (np.float32(max(last - start + 1, 1)) / count)
    firsts, stops = np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int)
    return [slice(max(start + a, 0), max(start + b, 0)) for a, b in zip(firsts, stops, strict=True)]


def roi_pool(x, boxes, shape, *, spatial_scale=1):
    height, width = pair(shape)
    result = np.zeros((len(boxes), height, width, x.shape[3]), x.dtype)
    for index, box in enumerate(boxes):
        if 0 <= box[0] < len(x) and not np.isnan(box).any():
            x1, y1, x2, y2 = box[1:] * np.float32(spatial_scale)
            for i, rows in enumerate(bins(y1, y2, height)):
                for j, columns in enumerate(bins(x1, x2, width)):
                    if (part := x[int(box[0]), rows, columns]).size:
                        result[index, i, j] = part.max((0, 1))
    return result


@case(pc.pool, pool)
def _(draw):
    yield Call(images(draw, 44, special=True), "max", size=3, stride=2, padding=1)
    yield Call(images(draw, 3), "max", size=2, ceil_mode=True)
    yield Call(images(draw, 33), "average").within(1e-4)
    hanging = {"size": (3, 2), "stride": 2, "padding": (1, 0, 2, 1), "ceil_mode": True}
    yield Call(images(draw, 5), "rms", **hanging, exclude_padding=False).within(1e-4)
    yield Call(images(draw, 35, np.uint8), "max", **hanging)
    yield Call(images(draw, 12, np.uint8), "average", **hanging)


@case(pc.roi_pool, roi_pool)
def _(draw):
    boxes = draw.rng.uniform(-4, 12, (9, 5)).astype(np.float32)
    boxes[:, 0] = [0, 1, 1, 0, 1, 0, 2, -1, np.nan]
    boxes[:, 3:] += 6
    boxes[3, 2], boxes[4, 3] = np.nan, np.inf
    yield Call(images(draw, 36), boxes, (2, 3), spatial_scale=0.5)
    yield Call(images(draw, 3, special=True), boxes, 3)


@case(pc.reshape, lambda x, shape: x.reshape(shape))
def _(draw):
    yield Call(images(draw, 3), (2, -1))
    yield Call(draw.array(np.uint8), (draw.width, 1, draw.height))
    yield Call(draw.array(np.float64), -1)


@case(pc.permute, lambda x, axes: x.transpose(axes))
def _(draw):
    yield Call(images(draw, 19), (0, 3, 1, 2))
    yield Call(images(draw, 3), (0, 2, 3, 1))
    yield Call(images(draw, 5, np.int16), (2, 0, 1, -1))
    for dtype in np.uint8, np.int16, np.float64:
        yield Call(draw.array(dtype, (33, min(draw.width, 40))), (1, 0))


@case(pc.concatenate, lambda arrays, axis=-1: np.concatenate(arrays, axis))
def _(draw):
    yield Call([images(draw, channels) for channels in (3, 70, 1)])
    yield Call([draw.array(np.uint8), draw.array(np.uint8, (2, draw.width))], axis=0)
    yield Call([draw.array(np.int16, (2, 1 + index % 3, 3)) for index in range(18)], axis=1)


def taps(x, size, stride, padding, dilation=1):
    """A padded copy, and its view for each tap."""
    (top, left, bottom, right), (down, across) = sides(padding), pair(stride)
    padded = np.pad(x, [(0, 0), (top, bottom), (left, right), (0, 0)])
    reach = (np.array(pair(size)) - 1) * dilation
    height, width = padded.shape[1:3] - reach
    corners = [np.multiply(tap, dilation) for tap in np.ndindex(pair(size))]
    return padded, [padded[:, y : y + height : down, x : x + width : across] for y, x in corners]


def depthwise_conv2d(x, weights, bias=0, *, stride=1, padding=0, dilation=1, activation=None):
    _, views = taps(x.astype(float), weights.shape[:2], stride, padding, dilation)
    total = bias + sum(map(np.multiply, views, weights.reshape(len(views), x.shape[3])))
    return {None: total, "relu": total.clip(0), "abs": abs(total)}[activation]


def im2col(x, size, *, stride=1, padding=0):
    return np.concatenate(taps(x, size, stride, padding)[1], -1)


def col2im(columns, shape, size, *, stride=1, padding=0):
    padded, views = taps(np.zeros(shape), size, stride, padding)
    for view, part in zip(views, np.split(columns, len(views), -1), strict=True):
        view += part
    top, left, *_ = sides(padding)
    return padded[:, top : top + shape[1], left : left + shape[2]]


@case(pc.depthwise_conv2d, depthwise_conv2d)
def _(draw):
    for channels, size, options in [
        (44, (3, 3), {"padding": 1, "activation": "relu"}),
        (9, (3, 3), {"padding": (1, 2), "stride": 2}),
        (8, (2, 5), {"padding": 2, "activation": "abs"}),
        (17, (1, 7), {"padding": (0, 3)}),
        (3, (3, 2), {"padding": (5, 0, 1, 4), "dilation": 2, "stride": (1, 3)}),
    ]:
        weights = draw.array(np.float32, (*size, channels), special=False) / 100
        bias = [draw.array(np.float32, (channels,), special=False)] * (channels % 2 == 0)
        yield Call(images(draw, channels), weights, *bias, **options).within(1e-3)


PATCHES = [(28, 3, {"padding": 1}), (3, (2, 3), {"stride": (3, 2), "padding": (0, 4, 3, 1)})]


@case(pc.im2col, im2col)
def _(draw):
    for channels, size, options in PATCHES:
        yield Call(images(draw, channels, special=True), size, **options)


@case(pc.col2im, col2im)
def _(draw):
    for channels, size, options in PATCHES:
        x = images(draw, channels)
        columns = draw.array(np.float32, im2col(x, size, **options).shape, special=False)
        yield Call(columns, x.shape, size, **options).within(1e-3)
