"""Geometry on a device, where the usual cases do not reach."""

import itertools

import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from cases.geometry import BORDERS, REPEATING, bordered
from support.arrays import assert_identical
from support.calls import uneven_tiling
from support.device import on_device, sample, to_device, to_host

WILD = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**41, -(2.0**31), 2.0**21 + 0.25, -0.5, -1e-9, 2.5]


def check(operation, *args, **options):
    expected = operation(*args, **options)
    assert_identical(on_device(operation)(*args, **options), expected, options)


@pytest.mark.parametrize("border", BORDERS + REPEATING)
@pytest.mark.parametrize("size", [(1, 1), (5, 7)], ids=str)
def test_wild_coordinates_and_matrices(border, size):
    src, options = Draw(*size).array("uint8"), bordered(border, 9)
    check(pc.remap, src, *np.meshgrid(np.float32(WILD), np.float32(WILD)), **options)
    for entry, place in itertools.product([*WILD, 0, 1e-300], range(6)):
        matrix = np.eye(2, 3)
        matrix.flat[place] = entry
        check(pc.warp_affine, src, matrix, (4, 9), **options)


def test_wild_perspectives_and_horizons():
    src = Draw(5, 7).array("uint8")
    for entry, place, sign in itertools.product([*WILD[::2], 0, -0.3], range(9), (1, -1)):
        matrix = np.array([[1, 0, 0], [0, 1, 0], [0.25, 0, 1]])
        matrix.flat[place] = entry
        check(pc.warp_perspective, src, sign * matrix, (4, 9), border="wrap")


def test_features_take_a_channel_axis():
    src = Draw(20, 30).array("uint8", (20, 30, 1))
    check(pc.canny, src, 50, 150)
    check(pc.fast_corners, src, 20, max_corners=9)


def test_an_identity_gives_the_input_even_beside_nan():
    src = Draw(9, 40).array("float32")
    y, x = np.indices(src.shape, np.float32)
    assert_identical(on_device(pc.remap)(src, x, y), src)


@pytest.mark.parametrize("interpolation", ["bilinear", "area", "lanczos"])
def test_small_ratios_have_the_cpus_bytes(interpolation):
    for n, m in itertools.product([1, 2, 6, 31], [1, 3, 7, 40]):
        check(pc.resize, Draw(n, 2 * m).array("uint8"), (m, n), interpolation=interpolation)
    check(
        pc.resize,
        Draw(20, 66).array("uint8"),
        (10, 33),
        interpolation=interpolation,
        antialias=False,
    )


def test_long_means():
    draw = Draw(3001, 70)
    check(pc.resize, draw.array("uint8", (*draw.shape, 3)), (2, 90), interpolation="area")
    src = draw.array("float32", special=False) + 1000
    src[0, 0] = np.inf
    result = on_device(pc.resize)(src, (2, 3), interpolation="area")
    np.testing.assert_allclose(result, pc.resize(src, (2, 3), interpolation="area"), rtol=1e-6)


@pytest.mark.parametrize("value", sample([np.complex128(1 - 2j), np.int16(-3), np.True_]), ids=repr)
@pytest.mark.parametrize("border", BORDERS)
def test_pad_takes_any_dtype(value, border):
    src = np.arange(24).reshape(3, 4, 2).astype(value.dtype)
    check(pc.pad, src, (7, 1, 0, 11), **bordered(border, value))


def test_empty_images():
    empty, points = np.zeros((0, 4), np.uint8), np.zeros((2, 3), np.float32)
    check(pc.pad, empty, 2, border="constant", border_value=5)
    check(pc.remap, empty, points, points, border_value=5)
    check(pc.warp_affine, empty, np.eye(2, 3), (0, 3))
    check(pc.resize, empty, (0, 9))


TURN = [[0.7, 0.7, -60], [-0.7, 0.7, 60]]
AFFINE = [
    TURN,
    [[1.1, 0.1, -30], [-0.1, 1.2, -20]],  # with tiles that are clear of the borders
    [[1, 0, 3 / 2048], [0, -1, 70 + 1 / 2048]],  # ties
    [[0.2, 0, 9], [0.1, 0.3, 0]],
    [[90, 0, -700], [0, 0.3, 0]],
    *([[1, 0, far], [0, 1, 0]] for far in (1e6, -1e6, 2e7, -3e9, np.nan)),
]
DEPTHS = [[0, 0, 1], [4e-4, -1e-3, 1], [0, 1 / 70, 1], [-0.01, 0, -1e-12]]  # two with a horizon
WARPS = {
    "affine": (pc.warp_affine, AFFINE),
    "perspective": (pc.warp_perspective, [[*m, depth] for m in AFFINE[:3] for depth in DEPTHS]),
}
WARPED = [
    (150, 141),
    (144, 160, 3),
    (150, 144),
    (130, 131, 3),
    (140, 132, 4),
    (140, 150, 2),
    (9, 70),
    (1, 1),
]


@pytest.mark.parametrize(
    ("warp", "shape"),
    sample(
        list(itertools.product(WARPS, WARPED)),
        quick=[],
        paths=[("affine", WARPED[0]), ("perspective", WARPED[1])],
    ),
    ids=str,
)
def test_a_gpus_tiles_warp_as_the_cpu_does(warp, shape):
    (operation, matrices), draw = WARPS[warp], Draw(*shape[:2])
    src, size = draw.array("uint8", shape), (101, shape[1] % 16 + 80)
    colour = (9, 200, 31, 77)[: shape[2]] if shape[2:] else 9
    for matrix, border in itertools.product(matrices, BORDERS + REPEATING):
        options, operands = bordered(border, colour), map(to_device, (src, np.array(matrix)))
        kernel = operation.configure(*operands, size, **options)
        kernel.set_target("nvidia")
        for window in uneven_tiling(kernel.window(), draw.rng) if matrix is TURN else [None]:
            kernel.run(window)
        expected = operation(src, matrix, size, **options)
        assert_identical(to_host(kernel.out), expected, (matrix, border))
