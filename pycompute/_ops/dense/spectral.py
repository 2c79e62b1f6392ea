"""Eigenvalues and singular values, with their vectors."""

from __future__ import annotations

from typing import Any, NamedTuple

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Read, Write, local, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import I32, Input, Output, Tensor
from pycompute._ops.dense.common import as_matrices, as_reals, batched_node
from pycompute._ops.dense.least_squares import qr
from pycompute._ops.dense.product import gemm

LARGEST_ORDER = 64  # MOST_ORDER in single_reflections.h
THIN_COLUMNS, LONG_ROWS = 6, 1024  # such a product fills the vectors only if it is transposed
SLOWDOWN = 4  # below the peak, since rotations wait for roots and quotients


class Eigh(NamedTuple):
    values: Any
    vectors: Any
    status: Any


class SVD(NamedTuple):
    u: Any
    s: Any
    vh: Any
    status: Any


def _flops(order: int, for_each_cube: int) -> float:
    return SLOWDOWN * for_each_cube * order**2 * (order + 8)


@operation
def eigh(a: Input, *, out: Output = None) -> Eigh:
    """`(values, vectors, status)` of symmetric matrices of up to 64×64. Reads the lower triangle.

    The values ascend, and the vectors are columns. `status` is 0, or 1 if an entry or a value is
    not finite, or 2 if the iteration did not converge. A failed matrix gets NaN.
    """
    matrix = as_matrices("a", *as_reals(a=a), square=True)
    order, dtype = matrix.core[0], matrix.tensor.dtype
    if order > LARGEST_ORDER:
        raise ValueError(
            f"a may have at most {LARGEST_ORDER} rows and columns; got shape {matrix.tensor.shape}"
        )
    results = [((order,), dtype), (matrix.core, dtype), ((), I32)]
    return Eigh(*batched_node("eigh", [matrix], results, flops=_flops(order, 9)))


def _turned(matrices: Tensor) -> Tensor:
    """A `permute` that lets Dask cut the batch."""
    batch, (rows, columns) = range(matrices.ndim - 2), matrices.shape[-2:]
    return node(
        "permute",
        [local(Read(matrices), (*batch, None, None))],
        [Write((*matrices.shape[:-2], columns, rows), matrices.dtype)],
        cost=4 * matrices.nbytes * NANOSECONDS_PER_BYTE,
        cuts=(1,) * matrices.ndim,
        axes=(*batch, len(batch) + 1, len(batch)),
    )[0]


def _square_svd(squares: Tensor) -> SVD:
    matrix, order, dtype = as_matrices("a", squares), squares.shape[-1], squares.dtype
    results = [(matrix.core, dtype), ((order,), dtype), (matrix.core, dtype), ((), I32)]
    return SVD(*batched_node("svd", [matrix], results, flops=_flops(order, 21)))


@operation
def svd(a: Input, *, out: Output = None) -> SVD:
    """`(u, s, vh, status)` with a = u@diag(s)@vh, for matrices whose shorter side k is at most 64.

    `u` has k columns and `vh` has k rows, orthonormal at any rank, and `s` descends. `status` is as
    `eigh`'s, and a failed matrix gets NaN.
    """
    matrix = as_matrices("a", *as_reals(a=a))
    (rows, columns), tensor = matrix.core, matrix.tensor
    if min(rows, columns) > LARGEST_ORDER:
        raise ValueError(
            f"the shorter side of a may be at most {LARGEST_ORDER}; got shape {tensor.shape}"
        )
    if rows == columns:
        return _square_svd(tensor)
    if rows > columns:
        q, r = qr(tensor)
        small = _square_svd(r)
        if columns <= THIN_COLUMNS and rows >= LONG_ROWS:
            return small._replace(u=_turned(gemm(_turned(small.u), _turned(q))))
        return small._replace(u=gemm(q, small.u))
    q, r = qr(_turned(tensor))
    small = _square_svd(r)
    return small._replace(u=_turned(small.vh), vh=gemm(_turned(small.u), _turned(q)))
