"""A call of each operation that takes a batch, and the channels to give it."""

import numpy as np
from numpy.testing import assert_array_equal

import pycompute as pc


def _with_channels(image):
    return image[..., None] if image.ndim == 2 else image


SLANT = [[0.9, 0.1, 1], [-0.1, 1.1, 0], [1e-3, 0, 1]]
CALLS = {
    **{
        each.__name__: (each, 3)
        for each in (
            pc.gaussian_blur,
            pc.box_blur,
            pc.sobel,
            pc.scharr,
            pc.derivative,
            pc.pyramid_down,
            pc.erode,
            pc.dilate,
            pc.opening,
            pc.closing,
            pc.median_blur,
            pc.histogram,
            pc.mean_stddev,
            pc.integral,
        )
    },
    **{
        each.__name__: (each, 1)
        for each in (
            pc.otsu_level,
            pc.equalize_histogram,
            pc.clahe,
            pc.label,
            pc.distance_transform,
            pc.min_max_location,
        )
    },
    "filter2d": (lambda x: pc.filter2d(x, [[1, 2, 1]], divisor=4), 5),
    "gaussian_pyramid": (lambda x: pc.gaussian_pyramid(x, 3), 3),
    "bilateral_filter": (
        lambda x: pc.bilateral_filter(x, size=5, sigma_color=40, sigma_space=2),
        3,
    ),
    "resize": (lambda x: pc.resize(x, (7, 30)), 3),
    "pad": (lambda x: pc.pad(x, 2, border_value=(1, 2, 3)), 3),
    "warp_affine": (lambda x: pc.warp_affine(x, SLANT[:2], (9, 11)), 3),
    "warp_perspective": (lambda x: pc.warp_perspective(x, SLANT, (9, 11)), 3),
    "remap": (lambda x: pc.remap(x, [[0.5, 3]], [[2, 1.25]]), 3),
    "color_convert": (lambda x: pc.color_convert(x, "rgb", "hsv"), 3),
    "channel_extract": (lambda x: _with_channels(pc.channel_extract(x, 1)), 3),
    "gray, blurred": (lambda x: _with_channels(pc.box_blur(pc.color_convert(x, "rgb", "gray"))), 3),
}


def batch_of(count, channels):
    return (
        np.random.default_rng(count)
        .integers(-80, 256, (count, 20, 23, channels))
        .clip(0)
        .astype("u1")
    )


def _as_tuple(results):
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def one_by_one(call, batch):
    return tuple(map(np.stack, zip(*[_as_tuple(call(each)) for each in batch], strict=True)))


def same_results(ours, expected):
    for mine, other in zip(_as_tuple(ours), _as_tuple(expected), strict=True):
        assert_array_equal(mine, other, strict=True)
