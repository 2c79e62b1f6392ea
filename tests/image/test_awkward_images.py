"""No-data pixels, ties and turns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from support import awkward_images as checks
from support.arrays import assert_identical, map_arrays
from support.calls import uneven_tiling


def on_cpu(operation):
    return operation


@pytest.mark.parametrize("name", checks.FILTERS)
def test_a_filter_of_no_data_pixels(isa, name):
    for channels in ((), (3,)):
        checks.check_filter(on_cpu, name, channels)


@pytest.mark.parametrize("name", checks.FILTERS)
def test_overflows_are_repaired_alike_in_any_windows_and_in_strips(name):
    (operation, options, _), src = checks.FILTERS[name], np.tile(checks.raster(), (12, 2))
    expected = map_arrays(np.copy, operation(src, **options))
    strips = pc.pipeline(lambda image: operation(pc.multiply(image, 1), **options))
    kernel = strips.configure(src)
    for window in uneven_tiling(kernel.window(), np.random.default_rng(0)):
        kernel.run(window)
    assert_identical(kernel.out, expected)


def test_taps_and_divisors_of_any_magnitude(isa):
    checks.check_extreme_taps(on_cpu)


def test_a_narrow_gaussian_keeps_an_infinity(isa):
    checks.check_narrow_gaussian(on_cpu)


@pytest.mark.parametrize("interpolation", ["bilinear", "area"])
def test_resizing_keeps_a_fill_value(isa, interpolation):
    for shape in [(7, 101), (30, 450), (71, 1003), (1, 2)]:
        checks.check_resized_fills(on_cpu, interpolation, shape)


@pytest.mark.parametrize("fill", checks.FILLS)
def test_warps_and_means_keep_a_fill_value(isa, fill):
    src, matrix = np.full((60, 90), fill), [[0.9, 0.31, 2], [-0.27, 1.1, 3]]
    assert_allclose(pc.warp_affine(src, matrix, (60, 90), border_value=fill), fill, 2e-6)
    assert pc.mean_stddev(src) == (fill, 0)


def test_quarter_and_half_turns_are_exact(isa):
    checks.check_turns(on_cpu)


def test_slight_motions_are_not_taken_for_rounding():
    checks.check_slight_motions_are_kept(on_cpu)


@pytest.mark.parametrize("border", list(pc.BorderMode))
def test_nearest_breaks_ties_upwards(isa, border):
    checks.check_ties(on_cpu, border)


def test_constant_maps_break_ties_upwards(isa):
    row, maps = np.arange(99, dtype=np.uint8)[None], np.indices((1, 99), np.float32)[::-1] - 0.5
    assert_array_equal(pc.remap(row, *map(pc.constant, maps), interpolation="nearest"), row)


def test_a_found_point_is_a_real_one_inside_the_image():
    checks.check_found_points(on_cpu)
