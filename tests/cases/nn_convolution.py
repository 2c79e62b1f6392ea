import numpy as np

import pycompute as pc
from cases import Call, case

FUNCTIONS = {None: lambda x: x, "relu": lambda x: np.maximum(x, 0), "tanh": np.tanh}


def conv2d(
    x,
    weights,
    bias=None,
    residual=None,
    *,
    stride=1,
    padding=0,
    dilation=1,
    groups=1,
    activation=None,
):
    (down, across), (apart, aside) = (np.broadcast_to(each, 2) for each in (stride, dilation))
    top, left, bottom, right = np.resize(padding, 4)
    padded = np.pad(x.astype(float), [(0, 0), (top, bottom), (left, right), (0, 0)])
    _, height, width, channels = weights.shape
    reach = (height - 1) * apart + 1, (width - 1) * aside + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (1, 2))
    patches = windows[:, ::down, ::across, :, ::apart, ::aside]
    sums = [
        np.tensordot(
            patches[:, :, :, g * channels :][:, :, :, :channels], own, [(4, 5, 3), (1, 2, 3)]
        )
        for g, own in enumerate(np.split(weights, groups))
    ]
    terms = [each for each in (bias, residual) if each is not None]
    return FUNCTIONS[activation](sum(terms, np.concatenate(sums, axis=-1)))


@case(pc.conv2d, conv2d)
def convolutions(draw):
    def normal(*shape):
        return draw.rng.standard_normal(shape, np.float32)

    def call(images, channels, filters, size, *, adds=0, **options):
        x = normal(images, height, width, channels)
        weights = normal(filters, *size, channels // options.get("groups", 1)) / 8
        terms = [normal(filters), normal(images, height, width, filters)][:adds]
        return Call(x, weights, *terms, **options).within(1e-4)

    height, width = min(draw.height, 11), 1 + (draw.width - 1) % 23
    channels = 1 + draw.width % 19
    yield call(2, 7 + channels, 35, (3, 3), adds=2, padding=1, activation="relu")
    yield call(1, 8, 7 + channels, (3, 3), padding=(2, 0, 1, 3), activation="tanh")
    strided = normal(2 + width % 2, 15, 13 + width % 4, 15 + channels)
    yield Call(strided, normal(27, 3, 3, 15 + channels) / 8, stride=2, padding=1).within(1e-4)
    stem = normal(1, 22 + width % 3, 23, 3)
    yield Call(stem, normal(25, 7, 7, 3) / 8, stride=2, padding=3).within(1e-4)
    line = normal(1, 1 + width % 2, 49 + width, 15 + channels)
    taps = normal(17, 1, 3 + width % 5, 15 + channels) / 8
    yield Call(line, taps, padding=(0, 7), dilation=(1, 1 + width % 3)).within(1e-4)
    yield call(2, channels, 17, (1, 1), adds=2, activation="tanh")
    yield call(1, 3, channels, (5, 7), adds=1, stride=2, padding=(2, 3), activation="relu")
    yield call(2, 9, 9, (3, 2), adds=1, padding=1, groups=9, activation="relu")
    yield call(2, 6, 3 * channels, (2, 3), stride=(1, 3), padding=2, dilation=(3, 2), groups=3)
