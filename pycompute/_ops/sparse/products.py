"""Products with a sparse matrix, and with the inverse of a triangular one."""

from __future__ import annotations

import math
import numbers
from typing import Any

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Layout,
    Read,
    Write,
    node,
    typed,
)
from pycompute._graph.operation import operation
from pycompute._graph.tensors import (
    C64,
    C128,
    F32,
    F64,
    DType,
    Input,
    Output,
    Tensor,
    as_tensor,
    capture,
)
from pycompute._ops.dense.factors import as_factor, check_addend
from pycompute._ops.options import is_real
from pycompute._ops.reals import cast
from pycompute._ops.sparse import layouts
from pycompute._ops.sparse.descriptor import MIRRORED
from pycompute._ops.sparse.matrix import SparseMatrix, as_matrix

NANOSECONDS_PER_VALUE_BYTE = 0.05
REAL_PARTS = {F32: F32, F64: F64, C64: F32, C128: F64}


def _as_factor(name: str, value: Any, a: SparseMatrix) -> tuple[float, float]:
    is_complex = not is_real(value) and isinstance(value, numbers.Complex)
    if is_complex and (a.dtype.kind == "c" or not value.imag):
        return as_factor(name, value.real, a.dtype), as_factor(name, value.imag, a.dtype)
    return as_factor(name, value, a.dtype), 0


def _as_dense(name: str, value: Input, a: SparseMatrix) -> Tensor:
    dtype = a.dtype
    return as_tensor(
        name, value, (dtype,), prefer=dtype if isinstance(value, (list, tuple)) else None
    )


def _check_right_side(name: str, tensor: Tensor, a: SparseMatrix) -> None:
    length = a.shape[1]
    if tensor.ndim not in (1, 2) or tensor.shape[0] != length:
        raise ValueError(
            f"a has shape {a.shape}, so {name} must have shape ({length},) or ({length}, k);"
            f" got {tensor.shape}"
        )


def _node(
    primitive: str, a: SparseMatrix, build: layouts.Builder, dense: list[Read], **factors: Any
) -> Tensor:
    """The node's inputs are the layout's arrays, and then the dense ones."""
    layout, conjugated = a._layout(build)
    own = [capture("a", each) for each in (layout.values, *layout.structure, *layout.tables)]
    if primitive == "spsv":
        own[0].guard = layout.check_diagonal
    shape, dtype = (a.shape[0], *dense[0].tensor.shape[1:]), a.dtype
    moved = own[0].nbytes * math.prod(shape[1:]) ** 0.8 + math.prod(shape) * dtype.itemsize
    return node(
        typed(primitive, REAL_PARTS[dtype]),
        [*map(Read, own), *dense],
        [Write(shape, dtype)],
        cost=moved * NANOSECONDS_PER_VALUE_BYTE,
        cuts=None if primitive == "spsv" else (1,) * len(shape),
        forks=True,
        conjugated=conjugated,
        **factors,
    )[0]


def _multiply(
    a: SparseMatrix, x: Input, y: Input | None, alpha: complex, beta: complex | None
) -> Tensor:
    a = as_matrix(a)
    dense = [Read(_as_dense("x", x, a))]
    _check_right_side("x", dense[0].tensor, a)
    shape = (a.shape[0], *dense[0].tensor.shape[1:])
    of_y = _as_factor("beta", int(y is not None) if beta is None else beta, a)
    check_addend("y", y, is_scaled=any(of_y))
    if y is not None:
        addend = _as_dense("y", y, a)
        if addend.shape != shape:
            raise ValueError(f"y must have the result's shape {shape}; got {addend.shape}")
        dense.append(Read(addend, SAME, SAME if addend.ndim > 1 else WHOLE, in_place=True))
    factors = {"alpha": _as_factor("alpha", alpha, a), "beta": of_y}
    if a._storage.queue is not None:
        return _node("spmm", a, layouts.rows, dense, **factors)
    if len(shape) == 1:
        return _node("spmv", a, layouts.slices, dense, **factors)
    return _node("spmm", a, layouts.runs, dense, **factors)


@operation
def spmv(
    a: SparseMatrix,
    x: Input,
    y: Input | None = None,
    *,
    alpha: complex = 1,
    beta: complex | None = None,
    out: Output = None,
) -> Tensor:
    """alpha·a@x + beta·y, for a `SparseMatrix` and a vector of its dtype.

    `y` may be `out`. `beta` needs `y`, and defaults to 1; with 0, its values are not read.
    """
    return _multiply(a, x, y, alpha, beta)


@operation
def spmm(
    a: SparseMatrix,
    x: Input,
    y: Input | None = None,
    *,
    alpha: complex = 1,
    beta: complex | None = None,
    out: Output = None,
) -> Tensor:
    """alpha·a@x + beta·y, for a `SparseMatrix` and an `(n, k)` array of its dtype.

    `y` may be `out`. `beta` needs `y`, and defaults to 1; with 0, its values are not read.
    """
    return _multiply(a, x, y, alpha, beta)


def _check_triangle(a: SparseMatrix) -> None:
    kind, stored = a.descriptor.matrix_type, a._storage.csr
    if kind in MIRRORED:
        raise ValueError(f"a must have the matrix_type 'triangular' or 'general'; got '{kind}'")
    if stored.rows != stored.columns:
        raise ValueError(f"a must be square to be triangular; got shape {a.shape}")
    if a._storage.chosen is None and (stored.indices > stored.row_of_each_entry()).any():
        raise ValueError(
            "a stores entries above its diagonal, so it needs a descriptor that names the"
            " triangle, such as MatrixDescriptor('triangular', 'upper')"
        )


def _promoted(b: Tensor, dtype: DType) -> Tensor:
    if b.dtype == dtype or dtype.kind != "c":
        return cast(b, dtype)
    source = b if b.dtype.kind == "c" else cast(b, REAL_PARTS[dtype])
    return node(
        typed("promote_to_complex", REAL_PARTS[dtype]),
        [Read(source, layout=Layout.DENSE)],
        [Write(b.shape, dtype)],
        cost=b.size * dtype.itemsize * NANOSECONDS_PER_BYTE,
        cuts=None,
    )[0]


@operation
def spsv(a: SparseMatrix, b: Input, *, alpha: complex = 1, out: Output = None) -> Tensor:
    """The x of a@x = alpha·b, for a triangular `SparseMatrix` and a vector or `(n, k)` array.

    Of a `general` matrix it takes the triangle and the diagonal that the descriptor names; one
    that was made without a descriptor must be lower triangular. `b` may be `out`. A zero or missing
    diagonal is a `numpy.linalg.LinAlgError` that names the row, with nothing written. Dtypes are
    promoted as in `a @ b`, but a list takes the matrix's if it fits.
    """
    _check_triangle(as_matrix(a))
    given = as_tensor("b", b, prefer=a.dtype if isinstance(b, (list, tuple)) else None)
    _check_right_side("b", given, a)
    a = a._promoted_for(given.dtype)
    side = Read(_promoted(given, a.dtype), in_place=True)
    build = layouts.schedule if a._storage.queue is None else layouts.levels
    return _node("spsv", a, build, [side], alpha=_as_factor("alpha", alpha, a))
