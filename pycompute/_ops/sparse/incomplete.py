"""Incomplete factorisations without fill, which precondition iterative solvers."""

import numpy as np

from pycompute._graph.nodes import typed
from pycompute._graph.operation import public
from pycompute._graph.tensors import F64, I64
from pycompute._ops.sparse.csr import Csr, analyse, described
from pycompute._ops.sparse.descriptor import MatrixDescriptor
from pycompute._ops.sparse.matrix import SparseMatrix, as_matrix


def _factored(a: SparseMatrix, *, cholesky: bool) -> Csr:
    rows, columns = as_matrix(a).shape
    if rows != columns:
        raise ValueError(f"a must be square; got shape {a.shape}")
    csr = a._tidy()
    primitive = typed("incomplete", np.finfo(a.dtype).dtype)
    writes = [(csr.values.shape, a.dtype), ((), I64), ((rows,), I64), ((rows, 5), F64)]
    values, row, *_ = analyse(primitive, csr[:3], writes, cholesky=cholesky)
    if row >= 0:
        name, fault = ("ic0", "not positive") if cholesky else ("ilu0", "zero")
        raise np.linalg.LinAlgError(
            f"{name} broke down: the pivot of row {row}, counting from 0, is {fault} to working"
            " precision, NaN or missing"
        )
    return csr._replace(values=values)


def _triangle(a: SparseMatrix, factors: Csr, fill_mode: str, diag_type: str) -> SparseMatrix:
    descriptor = MatrixDescriptor("triangular", fill_mode, diag_type)
    factor = SparseMatrix(*described(factors, descriptor)[:3], a.shape, descriptor)
    return factor if a._storage.queue is None else factor.to_device(a._storage.queue)


@public
def ic0(a: SparseMatrix) -> SparseMatrix:
    """The triangular L with the pattern of `a`'s lower triangle, on which L@Lᴴ equals `a`.

    A pivot that is missing, NaN, negative or zero to working precision is a
    `numpy.linalg.LinAlgError` that names the row.
    """
    return _triangle(a, _factored(a, cholesky=True), "lower", "non_unit")


@public
def ilu0(a: SparseMatrix) -> tuple[SparseMatrix, SparseMatrix]:
    """The unit lower L and the upper U with `a`'s pattern, on which L@U equals `a`.

    A pivot that is missing, NaN or zero to working precision is a `numpy.linalg.LinAlgError` that
    names the row.
    """
    factors = _factored(a, cholesky=False)
    return _triangle(a, factors, "lower", "unit"), _triangle(a, factors, "upper", "non_unit")
