"""Each way through the linear filters, for any pixel type, on the CPU and a device alike."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import CASES, Call, Draw
from support.arrays import arrays_in

TYPES = ["uint8", "uint16", "int16", "float16", "float32", "float64"]
BORDERS = ["reflect101", "replicate", "reflect", "wrap", "constant"]
WHOLE_TAPS = np.arange(-7, 18).reshape(5, 5)

# An operation, its options, and a bound on the sum of the magnitudes of its taps.
MEANS = {
    "gaussian 3": (pc.gaussian_blur, {"size": 3}, 1),
    "gaussian 5": (pc.gaussian_blur, {"size": 5}, 1),
    "gaussian 7": (pc.gaussian_blur, {"size": 7, "sigma": 1.3}, 1),
    "gaussian 19": (pc.gaussian_blur, {"size": (19, 11), "sigma": (3.0, 1.5)}, 1),
    "box 2": (pc.box_blur, {"size": 2}, 1),
    "box 5": (pc.box_blur, {"size": 5}, 1),
    "box 16": (pc.box_blur, {"size": (16, 10)}, 1),
    "box 200": (pc.box_blur, {"size": (200, 100)}, 1),
    "pyramid": (pc.pyramid_down, {}, 1),
    "mean taps": (pc.filter2d, {"taps": np.ones((3, 3), np.int8), "divisor": 9}, 1),
}
FILTERS = MEANS | {
    "derivative": (pc.derivative, {}, 2),
    "scharr": (pc.scharr, {}, 32),
    "sobel 5": (pc.sobel, {"size": 5}, 96),
    "sobel 7": (pc.sobel, {"size": 7}, 1280),
    "whole taps": (
        pc.filter2d,
        {"taps": WHOLE_TAPS, "divisor": 126, "rounding": "nearest_even"},
        2,
    ),
    "few taps": (pc.filter2d, {"taps": WHOLE_TAPS[1:3, :4], "divisor": 10}, 3),
    "float taps": (pc.filter2d, {"taps": WHOLE_TAPS / 125}, 2),
    "huge taps": (pc.filter2d, {"taps": WHOLE_TAPS[:2] * 1e30, "divisor": 4e31}, 1),
}


def calls(name, dtype, size, channels):
    """One for each number of channels. The borders take turns."""
    draw, turn = Draw(*size), list(FILTERS).index(name) + TYPES.index(dtype) + size[0]
    for k, count in enumerate(channels, turn):
        image, border = draw.array(dtype, (*size, count), special=False), BORDERS[k % len(BORDERS)]
        colour = {"border_value": image[0, 0].tolist()} if border == "constant" else {}
        yield Call(image, **FILTERS[name][1], border=border, **colour)


def check(name, call, result):
    operation, _, gain = FILTERS[name]
    expected = call(CASES[operation.__name__].reference)
    for got, wanted in zip(arrays_in(result), arrays_in(expected), strict=True):
        if wanted.dtype.kind != "f":
            assert_array_equal(got, wanted, repr(call), strict=True)
        elif got.dtype.kind != "f":
            assert_allclose(
                got, wanted, 0, 0.75 if got.dtype == np.uint8 else 0.53, err_msg=repr(call)
            )
        else:
            sums = 500 * gain * 16 * np.finfo(np.result_type(got, np.float32)).eps
            assert_allclose(got, wanted, np.finfo(got.dtype).eps / 2, sums, err_msg=repr(call))


def check_flat(on, name, dtype):
    operation, options, _ = MEANS[name]
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    for value in (limits.min, limits.max):
        result = on(operation)(np.full((6, 70), value, dtype), **options)
        assert_allclose(
            result / np.float64(value or 1),
            bool(value),
            100 * np.finfo(np.result_type(dtype, np.float32)).eps * ("float" in dtype),
        )
