from pycompute._ops.dense.gemv import gemv
from pycompute._ops.dense.matrix_kernel import MatrixBinaryKernel
from pycompute._ops.dense.product import gemm
from pycompute._ops.dense.reduction import ReduceOp, reduce
from pycompute._ops.dense.solvers import (
    cholesky,
    lu,
    solve,
    solve_cholesky,
    solve_lu,
    solve_triangular,
)

__all__ = [
    "MatrixBinaryKernel",
    "ReduceOp",
    "cholesky",
    "gemm",
    "gemv",
    "lu",
    "reduce",
    "solve",
    "solve_cholesky",
    "solve_lu",
    "solve_triangular",
]
