import numpy as np
import pytest

import pycompute as pc
from cases.regions_distance import distance_transform
from support.arrays import assert_identical
from support.distances import HARD_MASKS, longest


@pytest.mark.parametrize("name", HARD_MASKS)
@pytest.mark.parametrize("shape", [(131, 421), (300, 64), (3, 1500)], ids=str)
def test_distances_equal_scipys(name, shape):
    mask = HARD_MASKS[name](*np.indices(shape))
    for turned in (mask, mask[::-1, ::-1]):
        assert_identical(pc.distance_transform(turned), distance_transform(turned))


def test_two_zeros_share_a_row_at_any_gap():
    """Distances pass the reach of the search nearby at each place in a block."""
    for gap in range(90, 170):
        mask = np.ones((2, 240), bool)
        mask[0, [gap % 37, gap % 37 + gap]] = False
        assert_identical(pc.distance_transform(mask), distance_transform(mask))


@pytest.mark.parametrize("tall", [False, True])
def test_the_longest_sides_are_exact(tall):
    mask, expected = longest(tall)
    assert_identical(pc.distance_transform(mask), expected)


@pytest.mark.parametrize("shape", [(1, 2**15 + 1), (2**15 + 1, 1)])
def test_longer_sides_are_refused(shape):
    with pytest.raises(ValueError, match="the most is 32768 on each side"):
        pc.distance_transform(np.ones(shape, bool))


def test_any_set_bit_is_inside():
    for dtype in ("int8", "int16", "uint32", "int64"):
        bits = np.arange(np.dtype(dtype).itemsize * 8).astype(dtype)
        mask = np.stack([np.left_shift(1, bits, dtype=dtype), bits * 0])
        assert_identical(pc.distance_transform(mask), (mask != 0).astype(np.float32))
