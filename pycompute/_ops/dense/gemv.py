"""Products of a matrix and a vector."""

from __future__ import annotations

from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.dense.common import Batched, as_addend, as_matrices, as_reals, batched_node
from pycompute._ops.dense.factors import as_beta, as_factor
from pycompute._ops.dense.reduction import LONGEST_UNFORKED


@operation
def gemv(
    a: Input,
    x: Input,
    y: Input | None = None,
    *,
    alpha: float = 1,
    beta: float | None = None,
    out: Output = None,
) -> Tensor:
    """alpha·a@x + beta·y, for float32 or float64 `a` of shape (..., m, n) and `x` of (..., n).

    Leading axes are a batch, and broadcast. `y` broadcasts to the result, and may be `out`. `beta`
    needs `y`, and defaults to 1; with 0, its values are not read.
    """
    tensors = as_reals(a=a, x=x) if y is None else as_reals(a=a, x=x, y=y)
    inputs = [as_matrices("a", tensors[0], follows=(-1, None)), Batched("x", tensors[1], 1)]
    rows, columns = inputs[0].core
    if tensors[1].shape[-1:] != (columns,):
        raise ValueError(
            f"a of shape {tensors[0].shape} has {columns} columns, so x must have shape"
            f" (..., {columns}); got {tensors[1].shape}"
        )
    if y is not None:
        inputs.append(as_addend("y", tensors[2], (rows,)))
    return batched_node(
        "gemv",
        inputs,
        [((rows,), tensors[0].dtype)],
        flops=2 * rows * columns,
        cuts_core=True,
        forks=columns > LONGEST_UNFORKED,
        alpha=as_factor("alpha", alpha, tensors[0].dtype),
        beta=as_beta(beta, "y", y, tensors[0].dtype),
    )[0]
