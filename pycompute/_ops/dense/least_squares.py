"""Householder's QR, and least squares with it."""

from __future__ import annotations

from typing import Any, NamedTuple

from pycompute._graph.operation import operation
from pycompute._graph.tensors import I32, Input, Output
from pycompute._ops.dense.common import Batched, as_matrices, as_reals, batched_node
from pycompute._ops.dense.solvers import Solution


class QR(NamedTuple):
    q: Any
    r: Any


@operation
def qr(a: Input, *, out: Output = None) -> QR:
    """`(q, r)` with a = q@r, by Householder's reflections, with the signs that NumPy's have.

    For `a` of `(..., m, n)` and k = min(m, n), q is `(..., m, k)` with orthonormal columns, and r
    is `(..., k, n)` and upper triangular.
    """
    matrix = as_matrices("a", *as_reals(a=a))
    (rows, columns), dtype = matrix.core, matrix.tensor.dtype
    shorter = min(rows, columns)
    results = [((rows, shorter), dtype), ((shorter, columns), dtype)]
    return QR(*batched_node("qr", [matrix], results, flops=4 * rows * columns * (shorter + 4)))


@operation
def lstsq(a: Input, b: Input, *, out: Output = None) -> Solution:
    """`(x, status)` with the least ‖a@x - b‖, by QR.

    `a` is `(..., m, n)` with m ≥ n, and `b` is `(..., m, k)` or `(m,)`. `status` is 0, or the
    1-based position of the first column that is not finite, or that depends on those before it to
    working precision. That system gets NaN.
    """
    left, sides = as_reals(a=a, b=b)
    matrix, known = as_matrices("a", left), Batched("b", sides, min(sides.ndim, 2))
    rows, columns = matrix.core
    if rows < columns:
        raise ValueError(f"a must have at least as many rows as columns; got shape {left.shape}")
    if known.core[:1] != (rows,):
        raise ValueError(
            f"b must have shape (..., {rows}, k) or ({rows},) to fit a of shape {left.shape};"
            f" got {sides.shape}"
        )
    count = known.core[1] if known.axes > 1 else 1
    results = [((columns, *known.core[1:]), left.dtype), ((), I32)]
    flops = 2 * rows * (columns + 4) * (columns + 2 * count)
    return Solution(*batched_node("lstsq", [matrix, known], results, flops=flops))
