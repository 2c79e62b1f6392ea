"""IC(0) and ILU(0), held to their definition: the factors' product is the matrix on its pattern."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pycompute as pc
from support.sparse import DTYPES, arrow, grid, irregular, numbers, tolerance

each_matrix = pytest.mark.parametrize(
    "m",
    [grid(7, 5), irregular(60), arrow(40, 0), arrow(40, 17)],
    ids=["grid", "any", "up", "cross"],
)


def disturbed(m, dtype):
    m = m.astype(dtype)
    m.data += numbers(np.random.default_rng(0), dtype, m.nnz) / 20
    return m


def assert_factors(lower, upper, dense):
    lower, upper, pattern = lower.to_scipy().toarray(), upper.to_scipy().toarray(), dense != 0
    assert ((lower != 0) == np.tril(pattern)).all()
    assert ((upper != 0) == np.triu(pattern)).all()
    assert_allclose((lower @ upper)[pattern], dense[pattern], tolerance(dense.dtype))


@each_matrix
@pytest.mark.parametrize("dtype", DTYPES)
def test_ilu0(isa, m, dtype):
    m = disturbed(m, dtype)
    lower, upper = pc.ilu0(pc.SparseMatrix.from_scipy(m).H)
    assert (lower.dtype, upper.dtype) == (dtype, dtype)
    assert lower.descriptor == pc.MatrixDescriptor("triangular", "lower", "unit")
    assert upper.descriptor == pc.MatrixDescriptor("triangular", "upper")
    assert_factors(lower, upper, m.toarray().conj().T)


@each_matrix
@pytest.mark.parametrize("dtype", DTYPES)
def test_ic0_reads_the_lower_triangle_of_the_described_matrix(m, dtype):
    m = disturbed(m, dtype)
    for kind, side, meant in [("general", "upper", "lower"), ("hermitian", "upper", "upper")]:
        factor = pc.ic0(pc.SparseMatrix.from_scipy(m, pc.MatrixDescriptor(kind, side)))
        whole = pc.SparseMatrix.from_scipy(m, pc.MatrixDescriptor("hermitian", meant))
        assert factor.descriptor == pc.MatrixDescriptor("triangular")
        assert_factors(factor, factor.H, whole.to_scipy().toarray())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("factorise", "pivot"),
    [*((pc.ilu0, each) for each in (0, 1, np.nan)), *((pc.ic0, each) for each in (0, -1, np.nan))],
)
def test_breakdown_names_the_first_row(factorise, dtype, pivot):
    m = sparse.csr_array(np.array([[1, 1, 0], [1, pivot, 0], [0, 0, 0]], dtype))
    with pytest.raises(np.linalg.LinAlgError, match="row 1,"):
        factorise(pc.SparseMatrix.from_scipy(m))


KERSHAW = [[3, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]]  # positive definite


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("dense", "most"), [(KERSHAW, 1.6), ([[1, 1], [1, 1]], 1.01), ([[1, 1e6], [1e6, 1]], 5e6)]
)
def test_ic0_enlarges_the_diagonal_when_it_breaks_down(dtype, dense, most):
    scales = 1e3 ** np.arange(len(dense))
    dense = (dense * np.outer(scales, scales)).astype(dtype)
    factor = pc.ic0(pc.SparseMatrix(sparse.csr_array(dense)))
    growth = factor.diagonal()[0].real ** 2 / dense[0, 0].real
    assert 1 < growth < most
    dense[np.diag_indices_from(dense)] *= growth
    assert_factors(factor, factor.H, dense)


@pytest.mark.parametrize(
    ("below", "fault"), [(np.nan, "not finite"), (np.inf, "not finite"), (3e38, "range of float32")]
)
def test_ic0_refuses_what_no_shift_mends(below, fault):
    m = sparse.csr_array(np.float32([[1, 0], [below, 1e30]]))
    with pytest.raises(np.linalg.LinAlgError, match=f"row 1, .*{fault}"):
        pc.ic0(pc.SparseMatrix(m))


def test_only_ic0_refuses_a_negative_pivot():
    a = pc.SparseMatrix([-1.0], [0], [0, 1], (1, 1))
    assert_factors(*pc.ilu0(a), np.array([[-1.0]]))
    with pytest.raises(np.linalg.LinAlgError, match="row 0,"):
        pc.ic0(a)


@pytest.mark.parametrize("factorise", [pc.ic0, lambda a: pc.ilu0(a)[1]], ids=["ic0", "ilu0"])
def test_matrices_without_entries(factorise):
    assert factorise(pc.SparseMatrix([], [], [0], (0, 0))).shape == (0, 0)
    with pytest.raises(np.linalg.LinAlgError, match="row 0,"):
        factorise(pc.SparseMatrix([], [], [0, 0, 0], (2, 2)))


@pytest.mark.parametrize("hub", [0, 10_000, 19_999])
def test_a_long_dense_row_and_column_keep_their_diagonal(hub):
    m = arrow(20_000, hub)
    lower, upper = (each.to_scipy() for each in pc.ilu0(pc.SparseMatrix.from_scipy(m)))
    assert_allclose(lower.multiply(upper.T).sum(axis=1), m.diagonal())
    factor = pc.ic0(pc.SparseMatrix.from_scipy(m)).to_scipy()
    assert_allclose(factor.multiply(factor).sum(axis=1), m.diagonal())
