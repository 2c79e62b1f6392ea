"""Checks of no-data pixels, ties and turns, for the CPU and a device alike.

Each takes `on`, which makes an operation on host arrays run on the back end under test.
"""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases import Draw, filters
from support.arrays import arrays_in
from support.photo import photo

F = np.float32
LARGEST = np.finfo(F).max
FILLS = [F(9.96921e36), LARGEST, -LARGEST]  # netCDF's no-data value, and those of rasters
LAPLACIAN = F([[0, 1, 0], [1, -4, 1], [0, 1, 0]])

# An operation, its options, and a bound on the sum of the magnitudes of its taps.
FILTERS = {
    "sobel": (pc.sobel, {}, 8),
    "box 5": (pc.box_blur, {"size": 5}, 1),
    "box 21": (pc.box_blur, {"size": (17, 21), "border_value": LARGEST}, 1),
    "gaussian 5": (pc.gaussian_blur, {"sigma": 1.1, "size": 5}, 1),
    "gaussian 19": (pc.gaussian_blur, {"size": 19, "border": "replicate"}, 1),
    "pyramid": (pc.pyramid_down, {}, 1),
    "sobel 7": (pc.sobel, {"size": 7}, 1280),
    "laplacian": (pc.filter2d, {"taps": LAPLACIAN, "divisor": 0.5}, 16),
    "mean": (pc.filter2d, {"taps": np.ones((3, 3)), "divisor": 9}, 1),
    "ring": (
        pc.filter2d,
        {"taps": np.pad(np.zeros((2, 15)), 1, "constant", constant_values=1 / 38)},
        1,
    ),
}


def raster(channels=()):
    """Plain values, with large patches of each fill value and a few that are not finite."""
    src = Draw(44, 301).array(F, (44, 301, *channels), special=False)
    for index, fill in enumerate(FILLS):
        src[:30, 40 + 60 * index : 100 + 60 * index] = fill
    src[38, 20], src[5, 250], src[25, 70], src[40, 280] = np.nan, np.inf, np.nan, -np.inf
    return src


def check_filter(on, name, channels=()):
    """Each result is as good as the pixels in its own window allow."""
    (operation, options, gain), src = FILTERS[name], raster(channels)
    with np.errstate(all="ignore"):
        if operation is pc.sobel:  # whose reference would round to float32
            exact = [
                filters.separable(src, *filters.SOBEL[options.get("size", 3)][::step])
                for step in (1, -1)
            ]
        else:
            exact = [getattr(filters, operation.__name__)(src, **options)]
    step = 2 if operation is pc.pyramid_down else 1
    size = np.shape(options["taps"]) if "taps" in options else options.get("size", 5)
    magnitudes = np.nan_to_num(abs(src), posinf=0)
    if "border_value" in options:
        magnitudes[:9] = magnitudes[-9:] = magnitudes[:, :11] = magnitudes[:, -11:] = LARGEST
    bound = 2e-6 * gain * pc.dilate(magnitudes, size=size)[::step, ::step].astype(float)
    for got, wanted in zip(arrays_in(on(operation)(src, **options)), exact, strict=True):
        fits = abs(wanted) <= float(LARGEST) * (1 + 1e-9)
        assert (abs(got[fits] - wanted[fits]) <= bound[fits]).all()
        beyond = ~(abs(wanted) <= float(LARGEST) * 1.001)
        assert_array_equal(got[beyond], wanted[beyond] * np.inf)
        assert gain == 1 or (got[8:16, 110:150] == 0).all()  # a flat patch has no slope


def check_extreme_taps(on):
    for pixel, tap, divisor in [
        (1e-35, 1e-10, 1e-10),
        (1e-30, 1e-30, 1e-60),
        (1e30, 1e50, 1e50),
        (np.uint8(200), 1e38, 1e38),
    ]:
        src = np.full((4, 9), pixel, getattr(pixel, "dtype", F))
        result = on(pc.filter2d)(src, [[tap, tap]], divisor=2 * divisor)
        assert_allclose(result, float(pixel) * tap / divisor, 1e-6)


def check_narrow_gaussian(on):
    src = np.zeros((9, 9), F)
    src[4, 4] = np.inf
    blurred = on(pc.gaussian_blur)(src, size=9, sigma=0.1)
    assert_array_equal(blurred, pc.dilate(src))


def check_resized_fills(on, interpolation, shape):
    for fill in [*FILLS, F(2e-38)]:
        result = on(pc.resize)(np.full((60, 900), fill), shape, interpolation=interpolation)
        assert_allclose(result, fill, 2e-6)


def turn(angle, height, width):
    """About the centre of an image, in the arithmetic of the angle's type."""
    cos, sin, real = np.cos(angle), np.sin(angle), type(angle)
    shape = (width, height) if abs(sin) > 0.5 else (height, width)
    x, y, to_x, to_y = (real(side - 1) / 2 for side in (width, height, *shape[::-1]))
    rows = [[cos, sin, to_x - cos * x - sin * y], [-sin, cos, to_y + sin * x - cos * y]]
    return np.array(rows, real), shape


def check_turns(on):
    src = Draw(37, 1000).array(F)
    for quarters in range(-4, 5):
        for real in (np.float64, F):
            matrix, shape = turn(real(quarters * np.pi / 2), *src.shape)
            for each in (matrix, matrix.astype(np.float64), matrix.astype(F)):
                turned = on(pc.warp_affine)(src, each, shape, border_value=np.nan)
                assert_array_equal(turned, np.rot90(src, quarters))
    y, x = np.indices(src.shape)
    cos, sin = np.cos(2 * np.pi), np.sin(2 * np.pi)
    maps = F([cos * x + sin * y, cos * y - sin * x])
    assert_array_equal(on(pc.remap)(src, *maps, border_value=np.nan), src)


def check_slight_motions_are_kept(on):
    y, x = np.indices((50, 1000), F)
    shifted = on(pc.warp_affine)(x, [[1, 0, 1e-5], [0, 1, 0]], x.shape)
    assert_allclose(shifted[:, 1], 1 - 1e-5, 2e-7)
    turned = on(pc.warp_affine)(y, [[1, 1e-5, 0], [-1e-5, 1, 0]], y.shape)
    assert_allclose(turned[1, 900], 1.009, 1e-6)


def check_ties(on, border):
    row, columns = np.arange(200, dtype=np.uint8)[None], np.arange(-400, 600)
    nearest = {"interpolation": "nearest", "border": border}
    expected = pc.pad(row, (0, 400, 0, 400), border=border)
    maps = F([[columns - 0.5], [columns * 0]])
    assert_array_equal(on(pc.remap)(row, *maps, **nearest), expected)
    for shift in (400.5, 400.5 + 1e-12):
        moved = on(pc.warp_affine)(row, [[1, 0, shift], [0, 1, 0]], (1, 1000), **nearest)
        assert_array_equal(moved, expected)
    maps[0] = np.nextafter(maps[0], -np.inf)
    assert_array_equal(on(pc.remap)(row, *maps, **nearest)[:, 1:], expected[:, :-1])


@pc.pipeline
def follow_corners(previous, current):
    corners = pc.fast_corners(previous, 40, max_corners=3000)
    return pc.optical_flow(previous, current, corners.points).found, corners.total


def check_found_points(on):
    scene = pc.gaussian_blur(Draw(120, 160).array(np.uint8), sigma=1.5)
    points = F([[2, 50], [30, 2], [60, 60], [147, 50], [30, 107]])
    before, after = scene[:110, :150].copy(), scene[4:114, 4:154].copy()
    assert on(pc.optical_flow)(before, after, points).found.tolist() == [0, 0, 1, 1, 1]
    assert on(pc.optical_flow)(after, before, points).found.tolist() == [1, 1, 1, 0, 0]
    image = photo()[150:250, 200:350].copy()
    found, total = on(follow_corners)(image, image)
    assert found[:total].any()
    assert not found[total:].any()
