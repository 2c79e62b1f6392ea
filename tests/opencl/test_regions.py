"""`label` and `regions` on a device, where the usual cases do not reach."""

import numpy as np
import pytest

import pycompute as pc
from support.arrays import assert_identical
from support.device import on_device, sample
from support.masks import hard_masks


def check_regions(*images, **options):
    """A device keeps the spare rows, as a kernel does."""
    kernel = pc.regions.configure(*images, **options)
    kernel.run()
    assert_identical(on_device(pc.regions)(*images, **options), kernel.out)


@pytest.mark.parametrize(
    "size", sample([(45, 96), (1080, 1921)], quick=[], paths=[(45, 96)]), ids=str
)
@pytest.mark.parametrize("connectivity", [4, 8])
def test_hard_masks(size, connectivity):
    for name, mask in hard_masks(*size).items():
        expected = pc.label(mask, connectivity=connectivity)
        assert_identical(on_device(pc.label)(mask, connectivity=connectivity), expected, name)
        intensity = np.random.default_rng(0).integers(-(2**15), 2**15, mask.shape, np.int16)
        check_regions(mask, intensity, connectivity=connectivity, max_regions=mask.size // 9)


@pytest.mark.parametrize(
    "shape", sample([(0, 5), (5, 0), (70000, 1), (3, 70000)], quick=[]), ids=str
)
def test_empty_masks_and_sums_over_32_bits(shape):
    mask = np.ones(shape, bool)
    assert_identical(on_device(pc.label)(mask), pc.label(mask))
    check_regions(mask, np.full(shape, -(2**15), np.int16), max_regions=2)


@pytest.mark.parametrize("dtype", sample([np.float64], quick=[]))
def test_each_regions_mean_has_its_own_scale(dtype):
    columns = [[1e-310, 3e-310], [1e300, -3e299], [0.1, 1e-9], [np.inf, 1], [-np.inf, 1], [0, -0.0]]
    columns += [[np.inf, -np.inf], [1, np.nan], [2.0**52, 1 - 2.0**52]]
    intensity = np.array(columns, dtype).T.repeat(2, axis=1)
    check_regions(np.indices(intensity.shape)[1] % 2 == 0, intensity, max_regions=len(columns))
