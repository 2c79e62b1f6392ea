"""Resizing across the borders of chunks."""

import dask.array as da
import numpy as np
import pytest

import pycompute as pc
from cases import Draw
from pycompute.dask import apply
from support.arrays import assert_identical


@pytest.mark.parametrize("interpolation", list(pc.Interpolation))
def test_chunks_give_the_bytes_of_one_machine(interpolation):
    for dtype, shape, antialias in [
        ("uint8", (20, 37), True),
        ("uint8", (30, 45), False),
        ("uint16", (77, 31), True),
        ("float32", (3, 200), False),
    ]:
        src = Draw(60, 90).array(dtype, (60, 90, 3), special=False)
        options = {"interpolation": interpolation, "antialias": antialias}
        lazy = apply(pc.resize, da.from_array(src, ((25, 0, 1, 34), 31, 2)), shape, **options)
        assert min(lazy.numblocks[:2]) > 1
        assert_identical(lazy.compute(), pc.resize(src, shape, **options))


def test_a_batch_is_resized_between_other_steps():
    @pc.pipeline
    def chain(batch):
        return pc.resize(pc.add(batch, 1), shape=(11, 9))[:, 2:] / np.float32(255)

    batch = Draw(30, 20).array("uint8", (3, 30, 20, 2))
    assert_identical(apply(chain, da.from_array(batch, (2, 16, 20, 2))).compute(), chain(batch))
