"""Perspective, homographies, the other pixel types and borders, batches and flips."""

import itertools

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import pycompute as pc
from cases import Draw, geometry
from cases.geometry import BORDERS, OTHER_FORMS, REPEATING, bordered
from support.arrays import assert_identical, beside_guard_page
from support.photo import photo

PHOTO = photo(3)[:120, :160].copy()
QUAD = np.float32([[22, 11], [148, 26], [140, 110], [9, 98]])
PAGE = np.float32([[0, 0], [99, 0], [99, 139], [0, 139]])
SLANT = cv2.getPerspectiveTransform(QUAD, PAGE + 20)
CV_BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT,
    "wrap": cv2.BORDER_WRAP,
}
WILD = [np.nan, np.inf, -np.inf, 1e300, -1e30, 2.0**31, -(2.0**21), 3e6 + 0.25, -1e-30, 1.5, 0]

each_border = pytest.mark.parametrize("border", BORDERS + REPEATING)


def mapped(matrix, points):
    return cv2.perspectiveTransform(np.float64(points).reshape(-1, 1, 2), matrix)[:, 0]


@each_border
def test_a_slanted_photo_agrees_with_opencv(isa, border):
    theirs = {"borderMode": CV_BORDERS[border], "borderValue": (9, 99, 199)}
    for src in (PHOTO, PHOTO.astype(np.uint16) * 9):
        result = pc.warp_perspective(src, SLANT, (190, 170), **bordered(border, (9, 99, 199)))
        assert_allclose(result, cv2.warpPerspective(src, SLANT, (170, 190), **theirs) * 1.0, atol=1)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_any_multiple_of_a_matrix_is_the_same_warp(interpolation):
    turn, options = cv2.getRotationMatrix2D((80, 60), 25, 0.8), {"interpolation": interpolation}
    affine = pc.warp_affine(PHOTO, turn, (90, 99), **options)
    slanted = pc.warp_perspective(PHOTO, SLANT, (90, 99), **options)
    for factor in (1, -1, 2.0**-900, -(2.0**900)):
        for matrix, expected in (np.vstack([turn, [0, 0, 1]]), affine), (SLANT, slanted):
            result = pc.warp_perspective(PHOTO, matrix * factor, (90, 99), **options)
            assert_array_equal(result, expected)


@pytest.mark.parametrize("height", [100, 400], ids=["in front", "past the camera"])
def test_a_birds_eye_view_shows_the_road_and_no_ghost_of_the_sky(isa, height):
    scene = np.full((120, 160), 200, np.uint8)
    scene[:40] = 100
    road = [[70, 60], [90, 60], [120, 119], [40, 119]]
    matrix = pc.homography(road, [[30, 10], [50, 10], [50, 90], [30, 90]])
    view = pc.warp_perspective(scene, matrix, (height, 80), interpolation="nearest")
    assert (view[10:90, 30:50] == 200).all()
    assert not (view == 100).any()
    assert (cv2.warpPerspective(scene, matrix, (80, height)) == 100).any() == (height == 400)


@each_border
def test_pixels_at_and_behind_the_horizon_are_blank(isa, border):
    src, options = np.full((9, 9), 200, np.uint8), bordered(border, 7)
    result = pc.warp_perspective(src, [[1, 0, 0], [0, 1, 0], [1 / 32, 0, 1]], (3, 70), **options)
    assert (result[:, :6] == 200).all()
    assert (result[:, 32:] == options.get("border_value", 0)).all()
    assert border == "constant" or (result[:, :32] == 200).all()


@each_border
def test_wild_perspectives_stay_inside_the_image(isa, border):
    src = beside_guard_page(np.full((6, 40, 3), 200, np.uint8), at_end=True)
    options = bordered(border, 200)
    blank = options.get("border_value", 0)
    for place, value in itertools.product(np.ndindex(3, 3), WILD):
        matrix = np.array([[1, 0, 0], [0, 1, 0], [0.01, 0, 1]])
        matrix[place] = value
        result = pc.warp_perspective(src, matrix, (5, 50), **options)
        assert np.isin(result, [blank, 200] if np.isfinite(value) else blank).all()
    for singular in np.zeros((3, 3)), np.arange(1, 10).reshape(3, 3) / 10, np.diag([1, 1, 0]):
        assert (pc.warp_perspective(src + 1, singular, (5, 50), **options) == blank).all()


@each_border
def test_wild_float64_coordinates_stay_inside_any_image(isa, border):
    maps = np.meshgrid(np.repeat(WILD, 2), WILD)
    for turn, (dtype, channels) in enumerate(OTHER_FORMS):
        src = beside_guard_page(
            Draw(6, 8).array(dtype, (6, 8, *channels), special=False), at_end=turn % 2
        )
        for interpolation in ("nearest", "bilinear"):
            options = {"interpolation": interpolation, **bordered(border, 7)}
            expected = geometry.remap(src, *maps, **options)
            assert_allclose(pc.remap(src, *maps, **options), expected * 1.0, atol=0.99)


@pytest.mark.parametrize("border", ["reflect101", *REPEATING])
def test_a_border_gives_the_bytes_of_a_padded_image(isa, border):
    y, x = np.indices((70, 200))
    maps = np.array([x * 0.71 - y * 0.3 - 50, y * 1.21 + x * 0.11 - 50]) // 2**-10 * 2**-10
    for src in (PHOTO[:23, :31].copy(), PHOTO[:23, :31], PHOTO[:23, :31, 0].copy()):
        padded = pc.pad(src, 100, border=border)
        assert_array_equal(pc.remap(src, *maps, border=border), pc.remap(padded, *maps + 100))


def test_float64_keeps_its_precision(isa):
    draw = Draw(9, 5000)
    src = draw.array("float64", special=False)
    y, x = draw.rng.uniform(0, 1, (2, 7, 33)) * np.reshape([8, 4999], (2, 1, 1))
    assert_allclose(pc.remap(src, x, y), ndimage.map_coordinates(src, [y, x], order=1), atol=1e-12)
    below_a_tie = np.full((1, 1), np.nextafter(4000.5, 0))
    assert pc.remap(src, below_a_tie, [[0]], interpolation="nearest") == src[0, 4000]
    src[3, 7] = np.nan
    assert_array_equal(pc.warp_affine(src, np.eye(2, 3), src.shape), src)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "int64", "float16", "float64"])
def test_maps_and_matrices_may_have_any_real_type(dtype):
    y, x = np.indices((160, 120)).astype(dtype)
    swap, expected = np.array([[0, 2, 0], [2, 0, 0], [0, 0, 2]], dtype), PHOTO.swapaxes(0, 1)
    assert_array_equal(pc.remap(PHOTO, y, x), expected)
    assert_array_equal(pc.remap(PHOTO, pc.constant(y), pc.constant(np.float32(x))), expected)
    assert_array_equal(pc.warp_perspective(PHOTO, swap, (160, 120)), expected)


@pytest.mark.parametrize(
    "value", [np.True_, np.int8(-3), np.uint64(2**64 - 1), np.complex128(1 + 2j)], ids=repr
)
def test_nearest_takes_any_dtype(value):
    src = np.arange(60).reshape(4, 5, 3).astype(value.dtype)
    options = {"interpolation": "nearest", "border_value": value}
    moved = pc.warp_affine(src, [[1, 0, 2], [0, 1, 1]], (5, 7), **options)
    assert_array_equal(moved, pc.pad(src, (1, 2, 0, 0), border_value=value), strict=True)


@each_border
def test_a_batch_gives_the_result_of_each_image(isa, border):
    batch, options = PHOTO[:, :32].reshape(5, 24, 32, 3), bordered(border, (1, 2, 3))
    matrices = np.eye(3) + Draw(5, 3).rng.normal(0, 0.01, (5, 3, 3))
    maps = np.indices((9, 20))[::-1] * 1.7 - 2
    maps[0, 5, 17] = 1e9
    for operation, args in [
        (pc.warp_affine, (matrices[0, :2], (20, 35))),
        (pc.warp_perspective, (matrices[0], (20, 64))),
        (pc.remap, maps),
        (pc.pad, (3,)),
    ]:
        for images in batch, np.float64(batch):
            expected = [operation(each, *args, **options) for each in images]
            assert_array_equal(operation(images, *args, **options), expected)
            kernel = operation.configure(images, *args, **options)
            for window in kernel.window()[:, :, :17], kernel.window()[:, :, 17:]:
                kernel.run(window)
            assert_array_equal(kernel.out, expected)
    expected = [
        pc.warp_perspective(*each, (9, 9), **options) for each in zip(batch, matrices, strict=True)
    ]
    assert_array_equal(pc.warp_perspective(batch, matrices, (9, 9), **options), expected)


@pytest.mark.parametrize("border", REPEATING)
def test_padding_between_other_steps_reads_the_rows_that_it_needs(border):
    def chain(src):
        return pc.add(pc.pad(pc.add(src, 1), (50, 2, 40, 3), border=border), 1)

    assert_array_equal(pc.pipeline(chain)(photo(3)), chain(photo(3)))


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32", "float64"])
def test_four_points_give_opencvs_matrix(dtype):
    expected = cv2.getPerspectiveTransform(QUAD, PAGE)
    for shape in (4, 2), (4, 1, 2):
        found = pc.homography(QUAD.astype(dtype).reshape(shape), PAGE.tolist())
        assert_allclose(found, expected, 1e-9, 1e-12, strict=True)


def test_any_four_points_are_mapped_exactly():
    rng = np.random.default_rng(0)
    crossed = PAGE, PAGE[[0, 1, 3, 2]]
    far = np.float64(QUAD) + 4e6, np.float64(PAGE) * 1e-4 + 50
    origin_on_horizon = [[1, 1], [2, 1], [4, 2], [1, 3]], [[1, 1], [0.5, 0.5], [0.25, 0.5], [1, 3]]
    for source, target in [crossed, far, origin_on_horizon, *rng.uniform(0, 999, (50, 2, 4, 2))]:
        assert_allclose(mapped(pc.homography(source, target), source), target, atol=1e-6)


@pytest.mark.parametrize(("count", "noise"), [(5, 0), (5, 1), (30, 0.5), (400, 10)])
def test_more_points_fit_at_least_as_well_as_in_opencv(count, noise):
    rng = np.random.default_rng(count)
    source = np.float32(rng.uniform(0, 160, (count, 2)))
    target = np.float32(mapped(SLANT, source) + rng.normal(0, noise, (count, 2)))
    ours = mapped(pc.homography(source, target), source)
    theirs = mapped(cv2.findHomography(source, target, 0)[0], source)
    assert_allclose(ours, theirs, atol=1e-3)
    assert ((ours - target) ** 2).sum() <= ((theirs - target) ** 2).sum() + 1e-9


LINE = np.outer(range(6), [0.3, 0.7])


@pytest.mark.parametrize(
    ("source", "target", "error", "message"),
    [
        (QUAD[:3], PAGE[:3], ValueError, "at least 4"),
        (LINE, PAGE, ValueError, "6 and 4"),
        (QUAD.T, PAGE, ValueError, r"source.*\(2, 4\)"),
        (QUAD, PAGE + 1j, TypeError, "target.*complex"),
        (QUAD, PAGE + np.nan, ValueError, "target must be finite"),
        (QUAD + np.inf, PAGE, ValueError, "source must be finite"),
        (QUAD * 0, PAGE, ValueError, "degenerate"),
        (LINE, LINE + 1, ValueError, "degenerate"),
        (QUAD[[0, 1, 2, 2]], PAGE[[0, 1, 2, 2]], ValueError, "degenerate"),
        (QUAD[[0, 1, 2, 2]], PAGE, ValueError, "degenerate"),
        ([*LINE[:3], [5, 0]], PAGE, ValueError, "degenerate"),
        (QUAD, [*LINE[:3], [5, 0]], ValueError, "degenerate"),
        (QUAD, LINE[:4], ValueError, "degenerate"),
    ],
)
def test_points_without_a_homography_are_refused(source, target, error, message):
    with pytest.raises(error, match=message):
        pc.homography(source, target)


def test_a_pipeline_may_compute_the_points_of_a_homography():
    def flatten(src, corners):
        return pc.warp_perspective(src, pc.homography(corners * 4, PAGE), (140, 100))

    assert_array_equal(pc.pipeline(flatten)(PHOTO, QUAD / 4), flatten(PHOTO, QUAD / 4))


def test_flips_of_any_pixel_size(isa):
    flipped = pc.pipeline(lambda x, axes: np.flip(x, axes).copy())
    forms = [("u1", 1), ("u1", 3), ("u2", 3), ("u1", 7), ("f4", 1), ("f8", 2), ("f8", 3)]
    for (dtype, channels), width in itertools.product(forms, [1, 47, 131]):
        src = Draw(3, width).array(dtype, (3, width, channels), special=False)
        src = beside_guard_page(src, at_end=width == 47)
        for axes in 0, 1, (0, 1), (1, 2):
            assert_array_equal(flipped(src, axes), np.flip(src, axes))
            assert_array_equal(pc.pad(np.flip(src, axes), 0), np.flip(src, axes))


def test_features_take_a_channel_axis_and_points_of_any_real_type():
    gray = PHOTO[..., 1].copy()
    moved = np.roll(gray, 1, 1)
    for find in lambda x: pc.canny(x, 50, 150), pc.harris_score:
        assert_identical(find(gray[..., None]), find(gray)[..., None])
    for find in lambda x: pc.fast_corners(x, 20), pc.harris_corners, pc.hog_descriptor:
        assert_identical(find(gray[..., None]), find(gray))
    expected = pc.optical_flow(gray, moved, QUAD)
    for dtype in "uint8", "int64", "float16", "float64":
        points = QUAD.astype(dtype)[:, None]
        assert_identical(pc.optical_flow(gray[..., None], moved, points, initial=points), expected)
