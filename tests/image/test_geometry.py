"""What the contract cases leave out: other libraries, wild values, pipelines and errors."""

import mmap
from pathlib import Path

import cv2
import numpy as np
import pytest

import pycompute as pc
from cases import Draw, geometry
from cases.geometry import BORDERS, FORMS, bordered
from support.acl import acl_cases
from support.arrays import beside_guard_page

PHOTO = cv2.imread(str(Path(__file__).parents[2] / "examples" / "coffee.jpg"))[:300, :400].copy()
TURN = cv2.getRotationMatrix2D((190, 160), 25, 0.8)
CV_BORDERS = [cv2.BORDER_REFLECT_101, cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT]
WILD = np.float32(
    [np.nan, np.inf, -np.inf, 1e30, -1e30, 2**31, -(2**31), 2**21, 3e6 + 0.25, -1e-30, 1.5, 4]
)

each_border = pytest.mark.parametrize("border", BORDERS)
each_sampling = pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])


def distance(a, b):
    assert a.shape == b.shape
    return abs(a.astype(np.float64) - b).max()


def grid(height, width):
    return np.indices((height, width), np.float32)[::-1]


def waves(height, width):
    x, y = grid(height, width)
    return x * 1.1 + 9 * np.sin(y / 17) - 20, y * 1.1 + 7 * np.cos(x / 23) - 15


@each_border
def test_a_photo_agrees_with_opencv(isa, border):
    ours = bordered(border, 9)
    theirs = {"borderMode": CV_BORDERS[BORDERS.index(border)], "borderValue": (9, 9, 9)}
    maps = waves(300, 400)
    remapped = cv2.remap(PHOTO, *maps, cv2.INTER_LINEAR, **theirs)
    assert distance(pc.remap(PHOTO, *maps, **ours), remapped) <= 1
    untied = [np.floor(each + 0.5) for each in maps]
    picked = cv2.remap(PHOTO, *untied, cv2.INTER_NEAREST, **theirs)
    assert distance(pc.remap(PHOTO, *maps, interpolation="nearest", **ours), picked) == 0
    turned = cv2.warpAffine(PHOTO, TURN, (450, 280), **theirs)
    assert distance(pc.warp_affine(PHOTO, TURN, (280, 450), **ours), turned) <= 1
    padded = cv2.copyMakeBorder(PHOTO, 1, 3, 2, 900, theirs["borderMode"], value=(9, 9, 9))
    assert distance(pc.pad(PHOTO, (1, 2, 3, 900), **ours), padded) == 0


def test_bilinear_remap_agrees_with_arm(isa):
    cases = [case for case in acl_cases("remap") if case[0]["interpolation"] == "bilinear"]
    assert cases
    for params, inputs, outputs in cases:
        result = pc.remap(**inputs, **bordered(params["border"], params.get("constant", 0)))
        assert distance(result, outputs["out"]) <= 1


@each_border
@each_sampling
def test_wild_coordinates_stay_inside_the_image(isa, border, interpolation):
    maps = np.meshgrid(WILD.repeat(2), WILD)
    options = {"interpolation": interpolation, **bordered(border, 7)}
    blank = options.get("border_value", 0)
    for turn, form in enumerate(FORMS):
        src = beside_guard_page(geometry.image(Draw(6, 8), *form), at_end=turn % 2)
        result = pc.remap(src, *maps, **options)
        assert distance(result, geometry.remap(src, *maps, **options)) < 1
        assert (result[:3] == blank).all()
        assert (result[:, :6] == blank).all()
        np.testing.assert_array_equal(pc.remap(src, *map(pc.constant, maps), **options), result)


@each_border
@each_sampling
def test_wild_matrices_stay_inside_the_image(isa, border, interpolation):
    src = beside_guard_page(geometry.image(Draw(6, 8), "uint8", (3,)), at_end=True)
    options = {"interpolation": interpolation, **bordered(border, 7)}
    blank = options.get("border_value", 0)
    for place in np.ndindex(2, 3):
        for value in WILD:
            matrix = np.eye(2, 3)
            matrix[place] = value
            result = pc.warp_affine(src, matrix, (5, 19), **options)
            expected = geometry.warp_affine(src, matrix, (5, 19), **options)
            assert distance(result, np.where(np.isfinite(value), expected, blank)) < 1
    for singular in [np.zeros((2, 3)), [[1, 2, 3], [2, 4, 5]], np.eye(2, 3) * 1e-200]:
        assert (pc.warp_affine(src, singular, (5, 19), **options) == blank).all()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64", "float32"])
def test_a_matrix_may_have_any_real_type(dtype):
    swap = [[0, 1, 0], [1, 0, 0]]
    for matrix in (swap, np.array(swap, dtype), np.array(swap, dtype, order="F")):
        assert distance(pc.warp_affine(PHOTO, matrix, (400, 300)), PHOTO.swapaxes(0, 1)) == 0


@pytest.mark.parametrize("form", [("uint8", ()), ("float32", ()), ("float32", (3,))], ids=str)
def test_an_identity_gives_the_input_even_beside_nan(isa, form):
    src = Draw(2, 40000).array(form[0], (2, 40000, *form[1]))
    value = np.nan if src.dtype.kind == "f" else 0
    np.testing.assert_array_equal(pc.remap(src, *grid(2, 40000), border_value=value), src)
    np.testing.assert_array_equal(pc.warp_affine(src, np.eye(2, 3), (2, 40000)), src)
    for interpolation in pc.Interpolation:
        np.testing.assert_array_equal(pc.resize(src, (2, 40000), interpolation=interpolation), src)


@pytest.mark.parametrize("direction", [1, -1])
def test_rows_may_be_gigabytes_apart(isa, direction):
    stride = 2**30 + 2**29
    memory = mmap.mmap(-1, 2 * stride + 64, mmap.MAP_PRIVATE)  # only three pages are touched
    src = np.ndarray((3, 64), np.uint8, memory, strides=(stride, 1))[::direction]
    src[...] = dense = Draw(3, 64).array("uint8")
    maps = grid(3, 64) * np.float32(0.9)
    for operation, args in [(pc.remap, maps), (pc.resize, [(5, 50)]), (pc.pad, [2])]:
        kernel = operation.configure(src, *args)
        kernel.run()
        assert distance(kernel.out, operation(dense, *args)) == 0


@each_sampling
def test_constant_maps_give_the_same_bytes_and_can_be_swapped(isa, interpolation):
    smooth = waves(90, 333)
    steep = smooth[0] * 4.2, smooth[1]  # some groups span too much to be packed
    kernel = pc.remap.configure(PHOTO, *map(pc.constant, smooth), interpolation=interpolation)
    for maps in (smooth, steep):
        kernel.bind(PHOTO, *map(pc.constant, maps))
        for window in (kernel.window()[:, 21:], kernel.window()[:, :21]):
            kernel.run(window)
        assert distance(kernel.out, pc.remap(PHOTO, *maps, interpolation=interpolation)) == 0


STEPS = {
    "remap": lambda x: pc.remap(x, *map(pc.constant, waves(300, 400))),
    "warp_affine": lambda x: pc.warp_affine(x, TURN, (280, 450)),
    "pad": lambda x: pc.pad(x, (5, 2, 40, 3)),
    "pad far": lambda x: pc.pad(x, (700, 0, 650, 0)),
    "pad replicate": lambda x: pc.pad(x, (350, 1, 400, 500), border="replicate"),
    "pad constant": lambda x: pc.pad(x, 90, border="constant"),
    "half": lambda x: pc.resize(pc.resize(x, (600, 800)), (300, 400), antialias=False),
    "mean": lambda x: pc.resize(x, (17, 400), interpolation="area"),
} | {
    f"{kind} {shape}": lambda x, shape=shape, kind=kind: pc.resize(x, shape, interpolation=kind)
    for kind in pc.Interpolation
    for shape in [(211, 290), (41, 1100), (707, 333)]
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS.keys())
def test_a_step_reads_and_writes_the_strips_of_a_pipeline(isa, step):
    def chain(src):
        return pc.add(step(pc.add(src, 1)), 1)

    for src in (PHOTO, PHOTO[..., 0].astype(np.float32)):
        expected = chain(src)
        kernel = pc.pipeline(chain).configure(src)
        kernel.run()
        assert distance(kernel.out, expected) == 0
        kernel.bind(src[::-1])
        expected, (height, width) = chain(src[::-1]), kernel.out.shape[:2]
        for rows in (slice(height - 2, None), slice(3), slice(3, height - 2)):
            for columns in (slice(width // 3, None), slice(width // 3)):
                kernel.run(kernel.window()[rows, columns])
        assert distance(kernel.out, expected) == 0


@pytest.mark.parametrize(
    "value",
    [np.True_, np.int8(-3), np.uint64(2**64 - 1), np.float16(0.5), np.complex128(1 + 2j)],
    ids=repr,
)
@each_border
def test_pad_takes_any_dtype(value, border):
    src = np.arange(24).reshape(2, 3, 4).astype(value.dtype)
    result = pc.pad(src, 7, **bordered(border, value))
    np.testing.assert_array_equal(result, geometry.pad(src, 7, border, value), strict=True)


def test_empty_images():
    empty, maps = np.zeros((0, 4), np.uint8), np.zeros((2, 3, 5), np.float32)
    assert pc.resize(PHOTO, (0, 5)).shape == (0, 5, 3)
    assert pc.resize(empty, (5, 0)).shape == (5, 0)
    assert pc.warp_affine(PHOTO, TURN, (5, 0)).shape == (5, 0, 3)
    assert pc.remap(PHOTO, *map(pc.constant, maps[:, :0])).shape == (0, 5, 3)
    assert pc.pad(empty, (0, 1, 0, 1)).shape == (0, 6)
    for src in (empty, empty.T):
        assert (pc.remap(src, *maps, border_value=3) == 3).all()
        assert (pc.pad(src, 1, border="constant", border_value=3) == 3).all()


MAP = np.zeros((2, 3), np.float32)


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: pc.remap(PHOTO, MAP + 1j, MAP), TypeError, "map_x.*float32.*complex"),
        (lambda: pc.remap(PHOTO > 9, MAP, MAP), TypeError, "src.*bool.*nearest"),
        (lambda: pc.remap(PHOTO, MAP, MAP, border_value=(1, 2)), ValueError, "3 channels"),
        (lambda: pc.warp_perspective(PHOTO, TURN, (2, 2)), ValueError, r"matrix.*\(2, 3\)"),
        (lambda: pc.remap(PHOTO, MAP[0], MAP[0]), ValueError, r"map_x.*\(3,\)"),
        (lambda: pc.remap(PHOTO, MAP, MAP.T), ValueError, r"map_y.*\(3, 2\)"),
        (lambda: pc.remap(PHOTO, MAP, MAP, interpolation="area"), ValueError, "bilinear.*area"),
        (lambda: pc.remap(PHOTO, MAP, MAP, interpolation=1), TypeError, "interpolation"),
        (lambda: pc.remap(PHOTO, MAP, MAP, border_value=256), ValueError, "border_value"),
        (lambda: pc.remap(PHOTO[:0], MAP, MAP, border="replicate"), ValueError, "src.*pixel"),
        (lambda: pc.remap(np.zeros((1, 2**20 + 1), "u1"), MAP, MAP), ValueError, "src.*1048576"),
        (lambda: pc.warp_affine(PHOTO, np.eye(3), (2, 2)), ValueError, r"matrix.*\(3, 3\)"),
        (lambda: pc.warp_affine(PHOTO, MAP + 1j, (2, 2)), TypeError, "matrix.*complex"),
        (lambda: pc.warp_affine(PHOTO, MAP, (2**40, 2**40)), ValueError, "limit"),
        (lambda: pc.resize(PHOTO, 5), TypeError, "shape.*height, width"),
        (lambda: pc.resize(PHOTO, (5, 5, 3)), ValueError, "shape.*height, width"),
        (lambda: pc.resize(PHOTO, (5, 2.5)), TypeError, "shape"),
        (lambda: pc.resize(PHOTO, (5, -1)), ValueError, "shape.*negative"),
        (lambda: pc.resize(PHOTO, (1, 10**30)), ValueError, "shape.*16777216"),
        (lambda: pc.resize(PHOTO[:0], (5, 5)), ValueError, "src.*pixel"),
        (lambda: pc.resize(PHOTO.astype("i4"), (5, 5)), TypeError, "src.*nearest.*int32"),
        (lambda: pc.pad(PHOTO, (1, 2)), ValueError, "widths.*top, left, bottom, right"),
        (lambda: pc.pad(PHOTO, -1), ValueError, "widths.*negative"),
        (lambda: pc.pad(PHOTO, 1.5), TypeError, "widths"),
        (lambda: pc.pad(PHOTO, 10**30), ValueError, "widths.*at most"),
        (lambda: pc.pad(PHOTO, 1, border="tile"), ValueError, "border.*tile"),
        (lambda: pc.pad(PHOTO, 1, border_value=-1), ValueError, "border_value"),
        (lambda: pc.pad(PHOTO[:0], 1), ValueError, "src.*pixel"),
    ],
)
def test_bad_input_is_refused(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
