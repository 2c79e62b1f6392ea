"""What the back end keeps is bounded, and what it has dropped is made again."""

import gc
import weakref

import numpy as np
import pytest

import pycompute as pc
from pycompute._backends.opencl.lowering import kept_recipes
from pycompute._backends.opencl.runtime import device as _device
from support.arrays import assert_identical
from support.device import queue, to_device, to_host

A = np.arange(64 * 64, dtype=np.uint8).reshape(64, 64)


@pytest.mark.parametrize(("bound", "most"), [("MOST_RECIPES", 3), ("MOST_BYTES", 30_000)])
def test_recipes_with_their_tables(bound, most, monkeypatch):
    monkeypatch.setattr(kept_recipes, bound, most)
    a, sizes = to_device(A), [(5 + len(bound), n) for n in range(70, 76)]
    for size in sizes * 2:
        result = pc.resize(a, size)
        assert len(kept_recipes._homes) <= 3
        assert_identical(to_host(result), pc.resize(A, size))


def test_a_matrix_takes_its_tables_with_it():
    matrix = pc.SparseMatrix(np.ones(3), np.arange(3), np.arange(4), (3, 3)).to_device(queue())
    before = set(kept_recipes._homes)
    (matrix @ to_device(np.ones(3))).finish()
    made = [weakref.ref(each) for each in set(kept_recipes._homes) - before]
    del matrix
    gc.collect()
    assert made
    assert not any(each() for each in made)


@pytest.mark.parametrize(("bound", "most"), [("MOST_PROGRAMS", 2), ("MOST_PROGRAM_BYTES", 200_000)])
def test_programs(bound, most, monkeypatch):
    monkeypatch.setattr(_device, bound, most)
    monkeypatch.setattr(_device.Device, "_build", lambda self, source: object())
    device = _device.Device(queue().context, queue().device)
    used = device.compiled("store_numbers.cl", "store_numbers", {"BYTES": 0})
    for n in range(1, 9):
        device.compiled("store_numbers.cl", "store_numbers", {"BYTES": n})
        assert device.compiled("store_numbers.cl", "store_numbers", {"BYTES": 0}) is used
    assert len(device._programs) == 2
