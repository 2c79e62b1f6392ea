"""Nothing that a caller gives a SparseMatrix, or does afterwards, causes a wild access."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import pycompute as pc
from support.sparse import DTYPES, grid

GOOD = {"values": [1, 2, 3, 4], "indices": [2, 0, 2, 1], "indptr": [0, 3, 4], "shape": (2, 3)}


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"indices": [2, 0, 3, 1]}, ValueError, r"indices\[2\] is 3"),
        ({"indices": [2, -1, 2, 1]}, ValueError, r"indices\[1\] is -1"),
        ({"indices": [2, 0, 2, 2**32]}, ValueError, r"indices\[3\]"),
        ({"indices": np.array([2**63, 0, 2, 1], np.uint64)}, ValueError, r"indices\[0\]"),
        ({"indptr": [0, 5, 4]}, ValueError, r"indptr\[2\] is 4, below"),
        ({"indptr": [0, 3, 5]}, ValueError, r"indptr\[2\] is 5"),
        ({"indices": [3, 1, 3, 2], "indptr": [1, 4, 5]}, ValueError, r"indptr\[0\] is 1"),
        ({"indptr": [0, 4]}, ValueError, "indptr must have 3"),
        ({"values": [1, 2, 3]}, ValueError, "values has 3"),
        ({"values": np.ones((2, 2))}, ValueError, "values must have one axis"),
        ({"values": np.ones(4, np.float16)}, TypeError, "values must be"),
        ({"indices": [2.0, 0, 2, 1]}, TypeError, "indices must hold integers"),
        ({"indptr": [0, [3, 4]]}, ValueError, "indptr is not a regular array"),
        ({"shape": (2, 2**31)}, ValueError, "limit"),
        ({"shape": (2, -3)}, ValueError, "shape"),
        ({"shape": np.array(3)}, ValueError, r"shape must be \(rows, columns\)"),
        ({"descriptor": pc.MatrixDescriptor("symmetric")}, ValueError, "square"),
        ({"descriptor": "general"}, TypeError, "descriptor"),
    ],
)
def test_a_malformed_matrix_is_refused_by_name(change, error, message):
    with pytest.raises(error, match=message):
        pc.SparseMatrix(**GOOD | change)


def test_no_entries_may_have_any_dtype():
    empty = pc.SparseMatrix([], np.empty(0, complex), [0, 0], np.array([1, 2]))
    assert_array_equal(empty @ np.ones(2), [0])


def test_values_that_overflow_or_cancel_to_nan_warn_no_more_than_in_a_kernel():
    values, places = np.float32([np.inf, -np.inf]), ([0, 0], [0, 2], (1, 1))
    a = pc.SparseMatrix(values, *places, pc.MatrixDescriptor("triangular"))
    assert np.isnan(pc.spsv(a, np.float32([1])))
    a.update_values([3e38, 3e38])
    assert pc.spsv(a, np.float32([1])) == 0


@pytest.mark.parametrize("name", ["matrix_type", "fill_mode", "diag_type", "index_base"])
def test_a_descriptor_refuses_a_wrong_setting(name):
    descriptor = pc.MatrixDescriptor()
    with pytest.raises(ValueError, match=name):
        setattr(descriptor, name, 2 if name == "index_base" else "other")
    assert descriptor == pc.MatrixDescriptor()


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda a: pc.spmv(a, np.ones(2)), ValueError, r"x must have shape \(3,\)"),
        (lambda a: pc.spmv(a, np.ones(3, np.float32)), TypeError, "float64"),
        (lambda a: pc.spmv(a, np.ones(3), np.ones(3)), ValueError, "y must have"),
        (lambda a: pc.spmv(a, np.ones(3), alpha=1j), TypeError, "alpha"),
        (lambda a: pc.spmv(np.eye(3), np.ones(3)), TypeError, "SparseMatrix"),
        (lambda a: pc.spsv(a, np.ones(3)), ValueError, "triangular"),
        (lambda a: a @ [1, [2], 3], ValueError, "x is not a regular array"),
        (lambda a: a @ a.to_scipy().T, TypeError, "only dense arrays"),
        (lambda a: a.update_values([1.0]), ValueError, "4 entries"),
        (lambda a: a.update_values([1j] * 4), TypeError, "real"),
        (lambda a: a.matmat(np.ones(3)), ValueError, "two axes"),
        (lambda a: a.diagonal(0.5), TypeError, "k must"),
        (lambda _: pc.SparseMatrix(np.eye(2)), TypeError, "SciPy sparse"),
        (lambda _: pc.SparseMatrix([1], [0], [0, 1]), TypeError, "shape"),
        (lambda a: pc.SparseMatrix(a.to_scipy(), shape=(2, 3)), TypeError, "alone"),
        (lambda a: pc.SparseMatrix(a.to_scipy().tocoo().reshape(6)), ValueError, "two axes"),
        (pc.ic0, ValueError, "square"),
        (pc.ilu0, ValueError, "square"),
    ],
)
def test_a_wrong_use_is_refused(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(pc.SparseMatrix(**GOOD))


@st.composite
def arguments(draw):
    """Of a well-formed matrix, whose small integers make products exact."""
    choices = (pc.MatrixType, pc.FillMode, pc.DiagType, (0, 1))
    descriptor = pc.MatrixDescriptor(*(draw(st.sampled_from(each)) for each in choices))
    rows, rng = draw(st.integers(1, 40)), np.random.default_rng(draw(st.integers(0, 999)))
    columns = draw(st.integers(1, 40)) if descriptor.matrix_type == "general" else rows
    lengths = rng.choice(draw(st.lists(st.integers(0, 70), min_size=1, max_size=3)), rows)
    indptr = np.concatenate([[0], lengths.cumsum()])
    values = rng.integers(-3, 4, indptr[-1]).astype(draw(st.sampled_from(DTYPES)))
    base, width = descriptor.index_base, draw(st.sampled_from([np.int32, np.int64]))
    positions = (rng.integers(0, columns, indptr[-1]), indptr)
    return values, *((each + base).astype(width) for each in positions), (rows, columns), descriptor


def use_in_every_way(a):
    for view in (a, a.T):
        dense = view.to_scipy().toarray()
        for x in (np.arange(view.shape[1], dtype=a.dtype), np.ones((view.shape[1], 3), a.dtype)):
            assert_array_equal(view @ x, dense @ x)
            if a.descriptor.matrix_type == "triangular":
                refusal = pytest.raises(np.linalg.LinAlgError)
                with contextlib.nullcontext() if dense.diagonal().all() else refusal:
                    pc.spsv(view, x)
    if a.shape[0] == a.shape[1]:
        for factorise in (pc.ic0, pc.ilu0):
            with contextlib.suppress(np.linalg.LinAlgError):
                factorise(a)


@given(arguments(), st.data())
def test_a_changed_position_is_refused_exactly_when_it_is_malformed(given_arguments, data):
    values, indices, indptr, shape, descriptor = given_arguments
    name = data.draw(st.sampled_from(["indices", "indptr"] if len(indices) else ["indptr"]))
    array, base = indices if name == "indices" else indptr, descriptor.index_base
    at, limits = data.draw(st.integers(0, len(array) - 1)), np.iinfo(array.dtype)
    near = st.integers(int(array[at]) - 3, int(array[at]) + 3)
    array[at] = data.draw(near | st.sampled_from([limits.min, limits.max, shape[1] + base]))
    pointers = indptr.tolist()
    if (
        pointers == sorted(pointers)
        and base == pointers[0] <= pointers[-1] <= len(values) + base
        and all(base <= each < shape[1] + base for each in indices.tolist())
    ):
        use_in_every_way(pc.SparseMatrix(*given_arguments))
    else:
        with pytest.raises(ValueError, match=rf"{name}\[({at}|{at + 1})\]"):
            pc.SparseMatrix(*given_arguments)


@given(arguments())
def test_the_callers_arrays_may_be_ruined_afterwards(given_arguments):
    a = pc.SparseMatrix(*given_arguments)
    returned = a.to_scipy()
    expected = returned.toarray()
    for array in (*given_arguments[:3], returned.data, returned.indices, returned.indptr):
        array.fill(2**30)
    use_in_every_way(a)
    assert_array_equal(a.to_scipy().toarray(), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_grids_of_every_small_width_stay_inside_their_vectors(dtype):
    for width in range(2, 40, 3):
        m = grid(width, 4).astype(dtype)
        use_in_every_way(pc.SparseMatrix.from_scipy(m))
        use_in_every_way(pc.SparseMatrix.from_scipy(m, pc.MatrixDescriptor("triangular")))


def test_one_large_integer_for_a_vector_is_refused_without_a_warning():
    with pytest.raises(ValueError, match="would round"):
        pc.SparseMatrix([1.0], [0], [0, 1], (1, 1)) @ np.array(2**62 + 1)
