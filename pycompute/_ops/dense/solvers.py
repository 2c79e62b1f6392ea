"""Factorisations, and solving with them."""

from __future__ import annotations

from typing import Any, NamedTuple

from pycompute._graph.operation import operation
from pycompute._graph.tensors import I32, I64, Input, Output, Tensor, as_tensor
from pycompute._ops.dense.common import Batched, as_matrices, as_reals, batched_node
from pycompute._ops.dense.factors import as_factor
from pycompute._ops.options import as_flag


class LU(NamedTuple):
    factors: Any
    pivots: Any
    status: Any


class Cholesky(NamedTuple):
    factor: Any
    status: Any


class Solution(NamedTuple):
    x: Any
    status: Any


def _system(name: str, a: Input, b: Input, *, right: bool = False) -> tuple[Batched, Batched, int]:
    """A matrix, its right-hand sides, and the operations of one triangular solve."""
    left, sides = as_reals(**{name: a, "b": b})
    matrix = as_matrices(name, left, square=True)
    order = matrix.core[0]
    known = Batched("b", sides, min(sides.ndim, 2), in_place=True)
    if not known.axes or known.core[-1 if right else 0] != order:
        layout = f"(..., k, {order})" if right else f"(..., {order}, k)"
        raise ValueError(
            f"b must have shape {layout} or ({order},) to fit {name} of shape {left.shape};"
            f" got {sides.shape}"
        )
    return matrix, known, order * known.core[0] * (known.core[-1] if known.axes > 1 else 1)


@operation
def lu(a: Input, *, out: Output = None) -> LU:
    """`(factors, pivots, status)` with partial pivoting, laid out as `scipy.linalg.lu_factor`.

    `status` is 0, or the 1-based position of a pivot that is NaN or zero to working precision. That
    matrix gets NaN factors, and pivots that exchange nothing. The factors may overwrite `a`.
    """
    matrix = as_matrices("a", *as_reals(a=a), square=True, in_place=True)
    order = matrix.core[0]
    results = [(matrix.core, matrix.tensor.dtype), ((order,), I32), ((), I32)]
    return LU(*batched_node("lu", [matrix], results, flops=2 * order**3 / 3))


@operation
def cholesky(a: Input, *, upper: bool = False, out: Output = None) -> Cholesky:
    """`(factor, status)` with a = L@Lᵀ, or Uᵀ@U. Reads that triangle, and zeroes the other.

    `status` is 0, or the 1-based position of a pivot that is NaN, negative or zero to working
    precision. That matrix gets a factor of NaN. The factor may overwrite `a`.
    """
    matrix = as_matrices("a", *as_reals(a=a), square=True, in_place=True)
    results = [(matrix.core, matrix.tensor.dtype), ((), I32)]
    flops = matrix.core[0] ** 3 / 3
    return Cholesky(
        *batched_node("cholesky", [matrix], results, flops=flops, upper=as_flag("upper", upper))
    )


@operation
def solve(a: Input, b: Input, *, out: Output = None) -> Solution:
    """`(x, status)` of a@x = b, by LU with partial pivoting. `b` is `(..., n, k)` or `(n,)`.

    `status` is as `lu`'s, for each system of the batch; a failed one gets NaN. x may overwrite `b`.
    """
    matrix, known, flops = _system("a", a, b)
    results = [(known.core, known.tensor.dtype), ((), I32)]
    return Solution(
        *batched_node(
            "solve", [matrix, known], results, flops=2 * flops + 2 * matrix.core[0] ** 3 / 3
        )
    )


@operation
def det(a: Input, *, out: Output = None) -> Tensor:
    """The determinant, by LU. It is 0 for a matrix that `lu` finds singular to working precision.

    It overflows or underflows only if the result itself is out of range.
    """
    matrix = as_matrices("a", *as_reals(a=a), square=True)
    results = [((), matrix.tensor.dtype)]
    return batched_node("det", [matrix], results, flops=2 * matrix.core[0] ** 3 / 3)[0]


@operation
def inv(a: Input, *, out: Output = None) -> Solution:
    """`(x, status)` with a@x = I, by LU with partial pivoting.

    `status` is as `lu`'s, and a failed matrix gets NaN. x may overwrite `a`.
    """
    matrix = as_matrices("a", *as_reals(a=a), square=True, in_place=True)
    results = [(matrix.core, matrix.tensor.dtype), ((), I32)]
    return Solution(*batched_node("inv", [matrix], results, flops=8 * matrix.core[0] ** 3 / 3))


@operation
def solve_lu(
    factors: Input, b: Input, pivots: Input, *, transpose: bool = False, out: Output = None
) -> Tensor:
    """x of a@x = b, or aᵀ@x = b, from the results of `lu`. x may overwrite `b`.

    A pivot that is out of range, or a zero on the diagonal, gives NaN for that system.
    """
    matrix, known, flops = _system("factors", factors, b)
    exchanges = as_tensor("pivots", pivots, (I32, I64), prefer=I32)
    if exchanges.shape[-1:] != matrix.core[:1]:
        raise ValueError(f"pivots must have shape (..., {matrix.core[0]}); got {exchanges.shape}")
    inputs, results = (
        [matrix, known, Batched("pivots", exchanges, 1)],
        [(known.core, known.tensor.dtype)],
    )
    return batched_node(
        "solve_lu", inputs, results, flops=2 * flops, transpose=as_flag("transpose", transpose)
    )[0]


@operation
def solve_cholesky(factor: Input, b: Input, *, upper: bool = False, out: Output = None) -> Tensor:
    """x of a@x = b, from the factor of `cholesky`. x may overwrite `b`.

    Reads one triangle. A zero on the diagonal gives NaN for that system.
    """
    matrix, known, flops = _system("factor", factor, b)
    results = [(known.core, known.tensor.dtype)]
    return batched_node(
        "solve_cholesky", [matrix, known], results, flops=2 * flops, upper=as_flag("upper", upper)
    )[0]


@operation
def solve_triangular(
    a: Input,
    b: Input,
    *,
    upper: bool = False,
    transpose: bool = False,
    unit: bool = False,
    right: bool = False,
    alpha: float = 1,
    out: Output = None,
) -> Tensor:
    """x of op(a)@x = alpha·b, or with `right` of x@op(a) = alpha·b. x may overwrite `b`.

    Reads one triangle, and with `unit` not its diagonal. A zero on the diagonal gives NaN for that
    system.
    """
    given = {"upper": upper, "transpose": transpose, "unit": unit, "right": right}
    flags = {name: as_flag(name, value) for name, value in given.items()}
    matrix, known, flops = _system("a", a, b, right=flags["right"])
    results = [(known.core, known.tensor.dtype)]
    return batched_node(
        "solve_triangular",
        [matrix, known],
        results,
        flops=flops,
        alpha=as_factor("alpha", alpha, known.tensor.dtype),
        **flags,
    )[0]
