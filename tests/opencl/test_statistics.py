"""Statistics on a device, where the usual cases do not reach."""

import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from support.arrays import assert_identical
from support.device import on_device


def check(operation, *args, **options):
    """Against a kernel, whose lists keep their unused rows as those on a device do."""
    on_cpu = operation.configure(*args, **options)
    on_cpu.run()
    assert_identical(on_device(operation)(*args, **options), on_cpu.out, options)


@pytest.mark.parametrize("size", [(1, 70001), (30011, 1), (701, 1009)], ids=str)
def test_images_of_many_parts(size):
    src = Draw(*size).array("uint8", special=False)
    check(pc.integral, src)
    check(pc.histogram, src)
    for capacity in (None, 1, 100, src.size):
        check(pc.min_max_location, src, max_locations=capacity)
    np.testing.assert_allclose(on_device(pc.mean_stddev)(src), pc.mean_stddev(src), rtol=1e-15)


@pytest.mark.parametrize(("bins", "span"), [(7, (13, 200)), (999, (-(2**31), 2**31)), (1, (0, 9))])
def test_bins_take_the_cpus_levels(bins, span):
    check(pc.histogram, Draw(40, 50).array("uint8"), bins=bins, range=span)


def test_a_large_mean_does_not_swamp_the_deviation():
    src = Draw(300, 301).array("float32", (300, 301, 3), special=False) / 100 + 1e6
    src[..., 1], src[7, 9, 2] = 0.1, np.inf
    mean, stddev = on_device(pc.mean_stddev)(src)
    np.testing.assert_allclose(mean, src.mean((0, 1), np.float64), rtol=1e-12)
    np.testing.assert_allclose(stddev, [src[..., 0].std(dtype=np.float64), 0, np.nan], rtol=1e-8)


def test_zeros_tie_and_nan_is_both_extremes():
    src = np.zeros((50, 99), np.float32)
    src[0, 0] = -0.0
    found = on_device(pc.min_max_location)(src)
    assert np.signbit([found.min, found.max]).all()
    assert found.min_count == found.max_count == src.size
    src[[3, 40], [98, 0]] = np.nan, -np.nan
    check(pc.min_max_location, src, max_locations=5)


def test_an_integrals_nan_reaches_only_the_sums_that_include_it():
    src = np.ones((30, 200), np.float32)
    src[11, 77] = np.nan
    check(pc.integral, src)


@pytest.mark.parametrize("size", [(0, 5), (5, 0)], ids=str)
def test_empty_images(size):
    check(pc.histogram, np.zeros(size, np.uint8))
    check(pc.integral, np.zeros(size, np.uint8))


def test_the_brightest_words_overflow_nothing():
    src = np.full((600, 701), 65535, np.uint16)
    assert on_device(pc.mean_stddev)(src) == (65535, 0)
