import numpy as np
import pytest
from numpy.testing import assert_allclose

import pycompute as pc
from support.device import on_device, sample
from support.hard_values import HARD_VALUES


@pytest.mark.parametrize("signed", sample([False, True]))
def test_every_slope_in_every_octant_has_the_cpus_phase(signed):
    sides = np.arange(-512, 513, dtype=np.int16)
    edge = np.repeat(np.int16([512, -512, 32767, 0]), len(sides))
    gx, gy = (
        np.concatenate(pair) for pair in [(edge, np.tile(sides, 4)), (np.tile(sides, 4), edge)]
    )
    np.testing.assert_array_equal(
        on_device(pc.phase)(gx, gy, signed=signed), pc.phase(gx, gy, signed=signed)
    )


@pytest.mark.parametrize("source", sample(["float64", "float32"]))
def test_floats_saturate_and_nan_becomes_0(source):
    x = np.array([np.inf, -np.inf, np.nan, 3e9, 0.5, 1.5, 2.5], source)
    assert on_device(pc.convert)(x, "int16").tolist() == [32767, -32768, 0, 32767, 0, 2, 2]


def test_nothing_is_lost_on_the_way():
    for operation, call, expected in HARD_VALUES:
        assert_allclose(call(on_device(operation)), expected, rtol=4e-7, err_msg=repr(call))
