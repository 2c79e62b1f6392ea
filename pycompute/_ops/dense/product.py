"""Matrix products."""

from __future__ import annotations

from pycompute._graph.operation import operation
from pycompute._graph.tensors import Input, Output, Tensor
from pycompute._ops.dense.common import as_addend, as_matrices, as_reals, batched_node
from pycompute._ops.dense.factors import as_beta, as_factor


@operation
def gemm(
    a: Input,
    b: Input,
    c: Input | None = None,
    *,
    alpha: float = 1,
    beta: float | None = None,
    out: Output = None,
) -> Tensor:
    """alpha·a@b + beta·c, for float32 or float64 matrices. Leading axes are a batch, and broadcast.

    `c` broadcasts to the result, and may be `out`. `beta` needs `c`, and defaults to 1; with 0,
    its values are not read.
    """
    tensors = as_reals(a=a, b=b) if c is None else as_reals(a=a, b=b, c=c)
    inputs = [
        as_matrices("a", tensors[0], follows=(-2, None)),
        as_matrices("b", tensors[1], follows=(None, -1)),
    ]
    (rows, inner), (other, columns) = inputs[0].core, inputs[1].core
    if inner != other:
        raise ValueError(
            f"a of shape {tensors[0].shape} has {inner} columns, so b must have {inner} rows;"
            f" got shape {tensors[1].shape}"
        )
    if c is not None:
        inputs.append(as_addend("c", tensors[2], (rows, columns)))
    return batched_node(
        "gemm",
        inputs,
        [((rows, columns), tensors[0].dtype)],
        flops=2 * rows * inner * columns,
        cuts_core=True,
        forks=True,
        alpha=as_factor("alpha", alpha, tensors[0].dtype),
        beta=as_beta(beta, "c", c, tensors[0].dtype),
    )[0]
