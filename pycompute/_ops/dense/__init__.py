from pycompute._ops.dense.product import gemm
from pycompute._ops.dense.solvers import (
    cholesky,
    lu,
    solve,
    solve_cholesky,
    solve_lu,
    solve_triangular,
)

__all__ = ["cholesky", "gemm", "lu", "solve", "solve_cholesky", "solve_lu", "solve_triangular"]
