"""Incomplete factorisations without fill, which precondition iterative solvers."""

import numpy as np

from pycompute._graph.nodes import typed
from pycompute._graph.operation import public
from pycompute._graph.tensors import F64, I64
from pycompute._ops.sparse.csr import Array, Csr, analyse, described, wide, wide_diagonal
from pycompute._ops.sparse.descriptor import MatrixDescriptor
from pycompute._ops.sparse.matrix import SparseMatrix, as_matrix, from_checked

LOWER = MatrixDescriptor("triangular", "lower")
UNIT_LOWER = MatrixDescriptor("triangular", "lower", "unit")
UPPER = MatrixDescriptor("triangular", "upper")
LEAST_SHIFT = (
    2.0**-10
)  # smaller ones save hardly any iterations, and each try costs a factorisation


def _as_square(a: object) -> SparseMatrix:
    a = as_matrix(a)
    if a.shape[0] != a.shape[1]:
        raise ValueError(f"a must be square; got shape {a.shape}")
    return a


def _factored(csr: Csr, *, cholesky: bool, shift: float = 0.0) -> tuple[Csr, int]:
    """The factors in the matrix's pattern, and the row that broke down or -1."""
    dtype, rows = csr.values.dtype, csr.rows
    primitive = typed("incomplete", np.finfo(dtype).dtype)
    writes = [(csr.values.shape, dtype), ((), I64), ((rows,), I64), ((rows, 5), F64)]
    values, row, *_ = analyse(primitive, csr[:3], writes, cholesky=cholesky, shift=shift)
    return csr._replace(values=values), int(row)


def _unmendable(row: int, fault: str) -> np.linalg.LinAlgError:
    return np.linalg.LinAlgError(
        f"ic0 broke down, and no diagonal shift mends it: row {row}, counting from 0, {fault}"
    )


def _scaled_sizes(lower: Csr, diagonal: Array) -> Array:
    """Of the entries, in the symmetric scaling that makes the diagonal 1."""
    rows = lower.row_of_each_entry()
    faulty = ~(diagonal > 0)
    faulty[rows[~np.isfinite(lower.values)]] = True
    if faulty.any():
        fault = "has a diagonal that is missing or not positive, or an entry that is not finite"
        raise _unmendable(int(faulty.argmax()), fault)
    roots = np.sqrt(diagonal)
    sizes: Array = abs(lower.values.astype(wide(lower.values.dtype)))
    return sizes / roots[rows] / roots[lower.indices]


def _factored_with_shift(lower: Csr) -> Csr:
    """Doubles the shift until the factor exists, as it does once the diagonal dominates."""
    diagonal = wide_diagonal(lower).real
    with np.errstate(over="ignore", under="ignore"):
        sizes = _scaled_sizes(lower, diagonal)
    largest, highest = float(sizes.max()), float(np.finfo(lower.values.dtype).max)
    shift, row = max(LEAST_SHIFT, largest - 1), int(diagonal.argmax())
    while shift < 4 * largest * lower.rows and (1 + shift) * float(diagonal.max()) <= highest:
        factor, row = _factored(lower, cholesky=True, shift=shift)
        if row < 0:
            return factor
        shift *= 2
    raise _unmendable(row, f"leaves the range of {lower.values.dtype}")


@public
def ic0(a: SparseMatrix) -> SparseMatrix:
    """The triangular L with the pattern of `a`'s lower triangle, on which L@Lᴴ equals `a`.

    If a pivot is negative or zero to working precision, the diagonal of `a` is enlarged by a factor
    that avoids that. What no such shift mends is a `numpy.linalg.LinAlgError` that names the row: a
    diagonal that is missing or not positive, or an entry that is not finite.
    """
    lower = _as_square(a)._tidy(LOWER)
    factor, row = _factored(lower, cholesky=True)
    return from_checked(factor if row < 0 else _factored_with_shift(lower), LOWER, a._storage.queue)


@public
def ilu0(a: SparseMatrix) -> tuple[SparseMatrix, SparseMatrix]:
    """The unit lower L and the upper U with `a`'s pattern, on which L@U equals `a`.

    A pivot that is missing, NaN or zero to working precision is a `numpy.linalg.LinAlgError` that
    names the row.
    """
    factors, row = _factored(_as_square(a)._tidy(), cholesky=False)
    if row >= 0:
        raise np.linalg.LinAlgError(
            f"ilu0 broke down: the pivot of row {row}, counting from 0, is zero to working"
            " precision, NaN or missing"
        )
    lower, upper = (
        from_checked(described(factors, part), part, a._storage.queue)
        for part in (UNIT_LOWER, UPPER)
    )
    return lower, upper
