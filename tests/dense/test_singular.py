"""A matrix that is singular to working precision gets a status, and no other does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pycompute as pc
from support.effort import EMULATED
from support.singular import check_statuses, semidefinite, singular

each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@each_dtype
@pytest.mark.parametrize("order", [2, 3, 4, 6, 8, 13, 32, 67])
def test_statuses_in_every_regime(isa, dtype, order):
    check_statuses(pc.lu, pc.cholesky, pc.solve, dtype, 8 if order < 9 else 2, order)


@each_dtype
def test_statuses_of_several_panels(dtype):
    check_statuses(pc.lu, pc.cholesky, pc.solve, dtype, 1, 131 if EMULATED else 200)


@each_dtype
@pytest.mark.parametrize("order", [3, 20, 70])
def test_one_matrix_with_factors_by_columns(isa, dtype, order):
    for a in singular(dtype, 1, order):
        out = (np.empty_like(a).T, np.empty(order, np.int32), np.empty((), np.int32))
        assert pc.lu(a, out=out).status


@each_dtype
@pytest.mark.parametrize("order", [4, 12, 70])
@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_the_status_is_the_first_lost_pivot_at_any_scale(dtype, order, scale):
    left = np.random.default_rng(order).standard_normal((16, order, order - 1))
    a = np.insert(left, 2, left[..., :2] @ [0.3, 0.7], axis=-1) * scale
    assert (pc.lu(a.astype(dtype)).status == 3).all()


def test_by_hand():
    assert pc.solve(np.arange(1.0, 10).reshape(3, 3), [1, 0, 0]).status == 3
    assert pc.lu([[3, 1, 0], [0.3, 0.1, 0], [0, 1, 1]]).status == 3
    x, status = pc.solve(np.diag([1.0, 1e-30, 1e30]), np.ones(3))
    assert status == 0
    assert_allclose(x, [1, 1e30, 1e-30])
    assert pc.lu(np.float32([[1, 1], [1, 1.000001]])).status == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("order", [3, 20])
def test_incomplete_factorisations_that_drop_nothing_break_down(dtype, order):
    turns = np.exp(1j * np.arange(order)) if np.dtype(dtype).kind == "c" else np.ones(order)
    for dense in semidefinite(np.float64, 3, order) * np.outer(turns, turns.conj()):
        a = pc.SparseMatrix.from_scipy(sparse.csr_array(dense.astype(dtype)))
        sound = sparse.csr_array((dense + np.diag(dense.diagonal()) / 1000).astype(dtype))
        pc.ilu0(pc.SparseMatrix(sound))
        with pytest.raises(np.linalg.LinAlgError, match="working precision"):
            pc.ilu0(a)
        for each, is_shifted in [(a, True), (pc.SparseMatrix(sound), False)]:
            growth = abs(pc.ic0(each).diagonal()[0] ** 2 / each.diagonal()[0]) - 1
            assert (growth > 1e-4) == is_shifted
