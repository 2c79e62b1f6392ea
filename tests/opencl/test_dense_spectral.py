"""`eigh` and `svd` in a work-item's registers, in local memory and in scratch memory."""

import itertools

import numpy as np
import pytest

import pycompute as pc
from support.device import on_device, sample
from support.spectra import check_against_lapack, check_empty, check_neighbours

eigh, svd = on_device(pc.eigh), on_device(pc.svd)

QUICK = [(True, np.float32, 3), (False, np.float64, 9)]
EVERY = itertools.product([True, False], [np.float32, np.float64], [2, 3, 4, 7, 8, 11, 33, 64])


@pytest.mark.parametrize(
    ("symmetric", "dtype", "order"), sample(dict.fromkeys([*QUICK, *EVERY]), quick=QUICK, paths=[])
)
def test_hard_matrices(symmetric, dtype, order):
    for check in (check_against_lapack, check_neighbours):
        check(eigh if symmetric else svd, dtype, order, order, symmetric=symmetric)


@pytest.mark.parametrize("shape", sample([(9, 3), (3, 4), (150, 14)], quick=[], paths=[]), ids=str)
def test_oblong_matrices(shape):
    for check in (check_against_lapack, check_neighbours):
        check(svd, np.float32, *shape, symmetric=False)


def test_empty_arrays():
    check_empty(eigh, svd)
