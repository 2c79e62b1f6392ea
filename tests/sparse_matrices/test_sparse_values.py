"""Entries keep their values on the way into a matrix, and go when it does."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import pycompute as pc
from support.sparse import check_freed_at_once, check_general_triangles

from_scipy = pc.SparseMatrix.from_scipy


def in_one_place(values):
    return sparse.coo_array((values, np.zeros((2, len(values)), int)))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8])
def test_repeated_small_integers_add_up_without_wrapping(dtype):
    m = in_one_place(np.ones(256, dtype))
    assert from_scipy(m) @ np.ones(1) == 256
    assert m.nnz == 256


def test_repeated_floats_add_up_in_the_wide_type():
    values = np.float32([1, 2**24, 2**40, 1, -(2**40)])
    stored = pc.SparseMatrix(values, [0] * 5, [0, 5], (1, 1))
    for a in (stored, from_scipy(in_one_place(values))):
        assert a.dtype == np.float32
        assert a.to_scipy()[0, 0] == 2**24 + 2
        assert pc.spsv(a, np.float32([2**24 + 2])) == 1


def test_integers_are_exact_or_refused():
    a = pc.SparseMatrix([2**60, -(2**63)], [0, 1], [0, 2], (1, 2))
    assert a @ np.array([2**62, 2**59]) == 0
    narrow = pc.SparseMatrix(np.float32([1]), [0], [0, 1], (1, 1))
    assert narrow @ [2**24 + 1] == 2**24 + 1
    for rounds in [
        lambda: pc.SparseMatrix([2**53 + 1], [0], [0, 1], (1, 1)),
        lambda: from_scipy(in_one_place(np.uint64([2**64 - 1]))),
        lambda: a @ np.array([-(2**53) - 1, 0]),
        lambda: narrow.update_values([2**24 + 1]),
    ]:
        with pytest.raises(ValueError, match="would round"):
            rounds()
    with pytest.raises(ValueError, match="must fit"):
        narrow.update_values([1e39])


@pytest.mark.parametrize("base", [0, 1])
def test_spare_entries_are_not_read(base):
    indices, indptr = np.array([1, 0, -7]) + base, np.array([0, 1, 2]) + base
    a = pc.SparseMatrix(
        [2, 3, np.nan], indices, indptr, (2, 2), pc.MatrixDescriptor(index_base=base)
    )
    assert_array_equal(a @ [1, 10], [20, 3])
    for each, values in [(a, [4, 5]), (pickle.loads(pickle.dumps(a)), [4, 5, np.nan])]:
        each.update_values(values)
        assert_array_equal(each @ [1, 10], [40, 5])


def test_spsv_takes_a_triangle_of_a_general_matrix():
    check_general_triangles(lambda a: a, pc.spsv)


def test_spsv_does_not_guess_a_triangle():
    a = from_scipy(sparse.csr_array(np.ones((2, 2))))
    for each in (a, a.T, pickle.loads(pickle.dumps(a))):
        with pytest.raises(ValueError, match="needs a descriptor"):
            pc.spsv(each, [1, 1])
    with pytest.raises(ValueError, match="square"):
        pc.spsv(from_scipy(sparse.eye_array(3, 2)), [1, 1])


def test_a_dropped_matrix_is_freed_at_once():
    check_freed_at_once(lambda a: a, lambda x: x)
