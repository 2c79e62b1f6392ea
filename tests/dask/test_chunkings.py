"""Where the cuts fall changes no result."""

import dask.array as da
import numpy as np
import pytest

import pycompute as pc
from pycompute.dask import apply
from support.arrays import assert_identical
from support.chunks import check, computed, noise, unevenly

CHUNKINGS = [(1, -1), (-1, 2), (7, 9), ((0, 1, 0, 20, 2, 0), (28, 1)), -1]
IMAGE = noise((23, 29))


@pc.pipeline
def coarse_and_fine(gray, half):
    soft = pc.box_blur(gray, size=(3, 5))
    small = pc.absdiff(pc.pyramid_down(soft), half)
    return soft, (pc.sobel(small), pc.erode(pc.pyramid_down(small), size=2))


@pytest.mark.parametrize("chunks", CHUNKINGS, ids=str)
@pytest.mark.parametrize("border", ["reflect101", "replicate", "constant"])
def test_borders_apply_only_at_the_edge(chunks, border):
    image = da.from_array(IMAGE, chunks)
    options = {"border_value": 77} if border == "constant" else {"border": border}
    check(pc.filter2d, image, noise((2, 4), "int8") % 5, divisor=9, **options)
    check(pc.gaussian_blur, image, size=(13, 61), **options)
    check(pc.gaussian_pyramid, image, 6, **options)


@pytest.mark.parametrize("chunks", CHUNKINGS, ids=str)
def test_a_pipeline_with_strides_and_several_results(chunks):
    half = noise((12, 15), seed=1)
    check(coarse_and_fine, da.from_array(IMAGE, chunks), da.from_array(half, (5, 4)))


def test_results_keep_the_chunks_that_can_be_kept():
    image = da.from_array(noise((40, 30, 3)), ((11, 0, 28, 1), 15, 1))
    assert check(pc.add, image, 1).chunks == ((11, 28, 1), (15, 15), (1, 1, 1))
    assert check(pc.gaussian_blur, image).chunks == ((11, 29), (15, 15), (3,))
    assert check(pc.pyramid_down, image).chunks == ((6, 14), (8, 7), (3,))
    assert check(pc.color_convert, image, "rgb", "yuv444").chunks == ((3,), (11, 28, 1), (15, 15))


def test_pixels_that_share_chroma_stay_together():
    rgb = da.from_array(noise((4, 14, 3)), (3, 3, 3))
    yuyv = check(pc.color_convert, rgb, "rgb", "yuyv").rechunk((2, 5, 1))
    check(pc.color_convert, yuyv, "yuyv", "bgra")
    check(pc.color_convert, yuyv, "yuyv", "gray", full_range=True)


@pytest.mark.parametrize(
    "shapes",
    [[(6, 1), (1, 7)], [(7,), (5, 6, 7)], [(3, 1, 4, 5), (2, 1, 5)], [(), (5,)], [(0, 4), (4,)]],
    ids=str,
)
def test_broadcasting(shapes):
    rng = np.random.default_rng(0)
    a, b = (np.array(noise(shape, seed=seed)) for seed, shape in enumerate(shapes))
    for other in (unevenly(b, rng), b, pc.constant(b), b.tolist()):
        check(pc.subtract, unevenly(a, rng), other, overflow="wrap")


def test_inputs_by_name_in_any_layout_and_all_in_memory():
    swapped = da.from_array(np.asfortranarray(IMAGE.astype(">i2")), 10)
    check(pc.magnitude, gx=swapped, gy=swapped[::-1])
    check(pc.multiply, 0.5, swapped)
    check(pc.add, memoryview(IMAGE), IMAGE)
    check(pc.box_blur, da.zeros((0, 5), dtype="uint8"))


def test_products_are_cut_at_batches_rows_and_columns():
    a = da.from_array(noise((5, 6, 7), "float64"), (2, 4, 3))
    b = da.from_array(noise((7, 8), "float64", 1), (2, 5))
    assert check(pc.gemm, a, b, b[0], beta=2).chunks == ((2, 2, 1), (4, 2), (5, 3))
    assert check(pc.gemv, a, b[:, 0]).chunks == ((2, 2, 1), (4, 2))
    assert check(pc.reduce, a, "argmax", axis=1).chunks == ((2, 2, 1), (3, 3, 1))


def test_one_bad_matrix_harms_no_other():
    a = np.tile(np.eye(3), (5, 1, 1))
    a[3, 2, 2] = 0
    x, status = check(pc.solve, da.from_array(a, 2), [1, 2, 3])
    assert x.chunks == ((2, 2, 1), (3,))
    assert computed(status).tolist() == [0, 0, 0, 3, 0]


def test_an_axis_with_two_roles_is_merged():
    square = da.from_array(noise((6, 6), "float64"), 2)
    check(pc.pipeline(lambda x: pc.gemm(x, x)), square)
    check(pc.pipeline(lambda v: pc.add(v, v[..., None])), square[0])
    check(pc.pipeline(lambda x: pc.subtract(x, pc.reduce(x, "max", axis=1))), square)
    centred = pc.pipeline(lambda x: pc.subtract(x, pc.reduce(x, "max")[..., None]))
    assert check(centred, square).chunks == ((2, 2, 2), (6,))


def test_a_pipeline_sees_whole_shapes_and_may_hold_arrays():
    flat_field, taps = noise(IMAGE.shape, seed=1), pc.constant(np.ones((3, 3), np.int8))

    @pc.pipeline
    def corrected(gray):
        size = 7 if gray.shape[0] > 20 else 3
        field = pc.filter2d(flat_field, taps, divisor=9)
        return pc.add(pc.absdiff(pc.box_blur(gray, size=size), field), gray.shape[1])

    assert check(corrected, da.from_array(IMAGE, 10)).numblocks == (3, 3)


def test_a_pipeline_may_return_inputs_and_repeats():
    @pc.pipeline
    def echo(x, y):
        inverse = pc.bitwise_not(x)
        return x, y, inverse, inverse, y[..., None]

    check(echo, da.from_array(IMAGE, 10), IMAGE[0])
    check(echo, da.from_array(IMAGE, 10), np.array(3.0))


def test_a_pipeline_may_use_statistics():
    @pc.pipeline
    def bright(gray):
        soft = pc.gaussian_blur(gray)
        mask = pc.threshold(soft, pc.mean_stddev(soft).mean)
        return mask, pc.histogram(pc.dilate(mask), bins=2)

    assert check(bright, da.from_array(IMAGE, 10))[0].numblocks == (3, 3)


@pytest.mark.parametrize("chunks", [(4, 3), *CHUNKINGS[3:]], ids=str)
@pytest.mark.parametrize("capacity", [None, 2, 9])
def test_extremes_are_first_in_raster_order(chunks, capacity):
    image = np.ones(IMAGE.shape, np.float32)
    image[[1, 2, 2, 22], [28, 0, 1, 5]] = -0.0, 0, 0, 0
    for value in (2, np.nan):
        image[[3, 0, 9], [1, 20, 9]] = value
        kernel = pc.min_max_location.configure(image, max_locations=capacity)
        kernel.run()
        found = computed(
            apply(pc.min_max_location, da.from_array(image, chunks), max_locations=capacity)
        )
        assert_identical(found, kernel.out)
        assert np.signbit(found.min) == np.signbit(kernel.out.min)


def test_the_mean_of_bytes_is_exact():
    lazy = apply(pc.mean_stddev, da.from_array(noise((23, 29, 3)), (3, 7, 2)))
    assert_identical(computed(lazy).mean, pc.mean_stddev(noise((23, 29, 3))).mean)


def test_a_large_mean_does_not_swamp_the_deviation():
    image = np.full((23, 29, 4), 1e7 + 1, np.float32)
    image[..., 0] += IMAGE % 2
    image[5, 5, 2:] = np.inf, np.nan
    mean, stddev = computed(apply(pc.mean_stddev, da.from_array(image, (3, 7, 2))))
    np.testing.assert_allclose(mean, pc.mean_stddev(image).mean, 1e-12)
    np.testing.assert_allclose(stddev, [(IMAGE % 2).std(), 0, np.nan, np.nan], 1e-8)


def test_the_histogram_of_nothing():
    check(pc.histogram, da.zeros((0, 6), dtype="uint8", chunks=2), bins=3)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[3:-2, ::2],
        lambda x: x[::-1, 5:].T,
        lambda x: x[None, 4],
        lambda x: x.reshape(1, -1),
        lambda x: x.T[:, :, None],
    ],
)
def test_a_pipeline_may_take_views(view):
    check(pc.pipeline(lambda x: pc.dilate(view(pc.box_blur(x)))), da.from_array(IMAGE, 10))
