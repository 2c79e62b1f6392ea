"""`det`, `inv`, `qr` and `lstsq` on a device, with one work-item for a column and with groups."""

import itertools

import numpy as np
import pytest

import pycompute as pc
from support import factors
from support.device import on_device, sample

det, inv, qr, lstsq = map(on_device, (pc.det, pc.inv, pc.qr, pc.lstsq))


def each_of(*sizes, paths=1):
    """In both dtypes. The first `paths` sizes take every branch of the launchers."""
    every = list(itertools.product([np.float32, np.float64], sizes))
    return pytest.mark.parametrize(("dtype", "size"), sample(every, paths=every[:paths]))


@each_of((9, 3), (2, 70), (9, 21), (2, 40))
def test_determinants_and_inverses_of_hard_matrices(dtype, size):
    factors.check_det(det, dtype, *size)
    factors.check_inv(inv, dtype, *size)
    for operation in (det, inv):
        factors.check_neighbours(operation, dtype, *size, size[1])


@each_of((9, 32, 10), (2, 70, 10), (70, 4, 4), (2, 140, 130), (2, 9000, 10), paths=2)
def test_qr_and_least_squares_of_hard_matrices(dtype, size):
    count, rows, columns = size
    factors.check_qr(qr, dtype, *size)
    factors.check_qr(qr, dtype, count, columns, rows)
    factors.check_lstsq(lstsq, dtype, *size)
    factors.check_rank(lstsq, dtype, *size)
    for operation in (qr, lambda a: lstsq(a, np.ones(rows, dtype))):
        factors.check_neighbours(operation, dtype, *size)


@pytest.mark.parametrize("operations", sample([(det, inv, qr, lstsq)], quick=[], paths=[]))
def test_empty_axes(operations):
    factors.check_empty_axes(*operations)
