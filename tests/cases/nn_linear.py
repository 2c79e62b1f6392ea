import numpy as np

import pycompute as pc
from cases import Call, case


def normal(draw, *shape):
    return np.array(draw.rng.standard_normal(shape), np.float32)


def summing(terms, *args, **options):
    return Call(*args, **options).within(8 * (terms + 4) * 2.0**-23)


def fully_connected(x, weights, bias=None, residual=0, *, alpha=1, activation=None):
    y = alpha * (x.astype(np.float64) @ weights.swapaxes(-1, -2)) + residual
    if bias is not None:
        y = y + (bias[..., None, :] if x.ndim > 1 else bias)
    return y if activation is None else np.clip(y, 0, {"relu": None, "relu6": 6}[activation])


@case(pc.fully_connected, fully_connected)
def layers(draw):
    rows, outputs, terms = min(draw.height, 60), min(draw.width, 150), draw.choice([7, 70, 270])
    for batches, options in [
        ([(rows,), (), ()], {"activation": "relu"}),
        ([(), (), ()], {"activation": "relu6", "alpha": 0.5}),
        ([(3, rows), ()], {}),
        ([(2, 3), (2,), (2,)], {"activation": "relu", "alpha": -1}),
    ]:
        cores = [(terms,), (outputs, terms), (outputs,)]
        arrays = [normal(draw, *batch, *core) for batch, core in zip(batches, cores, strict=False)]
        yield summing(terms, *arrays, **options).in_any_order()
    for leading, has_bias, activation in [
        ((2, 8 + rows), 1, "relu"),
        ((16,), 0, None),
        ((), 1, "relu"),
    ]:
        x, weights = normal(draw, *leading, terms), normal(draw, outputs, terms)
        addends = normal(draw, outputs) if has_bias else None, normal(draw, *leading, outputs)
        yield summing(terms, x, weights, *addends, alpha=2, activation=activation).in_any_order()


def image_size(draw):
    return min(draw.height, 7), 1 + (draw.width - 1) % 13


def deconv2d(x, weights, bias=0, *, stride=1, padding=0, output_padding=0):
    (down, across), extra = (np.broadcast_to(each, 2) for each in (stride, output_padding))
    top, left, bottom, right = np.resize(padding, 4)
    images, height, width, _ = x.shape
    reach = np.array([(height - 1) * down + 1, (width - 1) * across + 1])
    rows, columns = reach + weights.shape[1:3] - 1 + extra
    y = np.zeros((images, rows, columns, len(weights)))
    for i, j in np.ndindex(weights.shape[1:3]):
        y[:, i : i + reach[0] : down, j : j + reach[1] : across] += (
            x.astype(np.float64) @ weights[:, i, j].T
        )
    return y[:, top : rows - bottom, left : columns - right] + bias


@case(pc.deconv2d, deconv2d)
def transposed_layers(draw):
    some = 1 + draw.width % 19
    for channels, filters, size, has_bias, options in [
        (some, 35, (4, 4), True, {"stride": 2, "padding": 1}),
        (8, some, (3, 3), False, {"padding": (0, 2, 1, 0)}),
        (5, 3, (2, 5), True, {"stride": (3, 2), "padding": (0, 2), "output_padding": (2, 1)}),
    ]:
        x, weights = (
            normal(draw, 2, *image_size(draw), channels),
            normal(draw, filters, *size, channels),
        )
        yield summing(9 * channels, x, weights, *[normal(draw, filters)] * has_bias, **options)


def patches(x, size, stride, padding):
    """(N, oh, ow, C, kh, kw)"""
    (down, across), (top, left, bottom, right) = np.broadcast_to(stride, 2), np.resize(padding, 4)
    padded = np.pad(x.astype(np.float64), [(0, 0), (top, bottom), (left, right), (0, 0)])
    return np.lib.stride_tricks.sliding_window_view(padded, size, (1, 2))[:, ::down, ::across]


def locally_connected(x, weights, bias=0, *, stride=1, padding=0):
    windows = patches(x, weights.shape[3:5], stride, padding)
    return np.einsum("nyxcij,yxoijc->nyxo", windows, weights) + bias


@case(pc.locally_connected, locally_connected)
def local_layers(draw):
    some = 1 + draw.width % 19
    for images, channels, filters, size, has_bias, stride, padding in [
        (2, 8, some, (3, 3), True, 1, 1),
        (7, some, 19, (2, 3), True, (2, 3), (3, 0, 1, 4)),
        (3, 3, 4, (1, 1), False, 2, 0),
        (1, 2 * some, some + 2, (3, 3), True, 2, 1),
    ]:
        x = normal(draw, images, *image_size(draw), channels)
        shape = (*patches(x, size, stride, padding).shape[1:3], filters)
        arrays = [x, normal(draw, *shape, *size, channels), *[normal(draw, *shape)] * has_bias]
        yield summing(9 * channels, *arrays, stride=stride, padding=padding)


def fully_connected_gradient(gradient, x, weights, *, alpha=1):
    gradient = gradient.astype(np.float64)
    for_x = alpha * gradient @ weights
    if weights.ndim == 2:
        gradient, x = (each.reshape(-1, each.shape[-1]) for each in (gradient, x))
    return for_x, alpha * gradient.swapaxes(-1, -2) @ x, gradient.sum(axis=-2)


@case(pc.fully_connected_gradient, fully_connected_gradient)
def gradients(draw):
    rows, outputs, terms = min(draw.height, 60), min(draw.width, 150), draw.choice([7, 70])
    for leading, batch, alpha in [
        ((rows,), (), 1),
        ((2, rows), (2,), 0.5),
        ((3, 2), (), -1),
        ((), (), 1),
    ]:
        shapes = (*leading, outputs), (*leading, terms), (*batch, outputs, terms)
        arrays = [normal(draw, *shape) for shape in shapes]
        yield summing(rows + outputs, *arrays, alpha=alpha).in_any_order()
