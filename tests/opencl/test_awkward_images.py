"""No-data pixels, ties and turns on a device."""

import numpy as np
import pytest

import pycompute as pc
from support import awkward_images as checks
from support.arrays import map_arrays
from support.device import on_device, sample, to_device, to_host


def in_a_gpus_tiles(operation):
    def call(src, **options):
        kernel = operation.configure(to_device(src), **map_arrays(to_device, options))
        kernel.set_target("nvidia")
        kernel.run()
        return to_host(kernel.out)

    return call


@pytest.mark.parametrize("name", ["sobel", "box 21", "laplacian", "ring"])
def test_each_kind_of_filter_repairs_its_overflows(name):
    checks.check_filter(on_device, name)


@pytest.mark.parametrize("name", sample(checks.FILTERS))
def test_a_gpus_tiles_repair_their_overflows(name):
    checks.check_filter(in_a_gpus_tiles, name, (3,))


def test_taps_and_divisors_of_any_magnitude():
    checks.check_extreme_taps(on_device)


@pytest.mark.parametrize("shape", [(7, 101), (1, 2)], ids=str)
def test_resizing_keeps_a_fill_value(shape):
    checks.check_resized_fills(on_device, "area", shape)


def test_quarter_and_half_turns_are_exact():
    checks.check_turns(on_device)
    checks.check_slight_motions_are_kept(on_device)


@pytest.mark.parametrize("border", list(pc.BorderMode))
def test_nearest_breaks_ties_upwards(border):
    checks.check_ties(on_device, border)


def test_a_found_point_is_a_real_one_inside_the_image():
    checks.check_found_points(on_device)


def test_an_integral_may_be_wide():
    src = np.full((70, 300, 3), 255, np.uint8)
    assert on_device(pc.integral)(src, dtype="uint64")[-1, -1].tolist() == [255 * 70 * 300] * 3
