"""Iterative solvers with Jacobi's preconditioner, in float64. A size is a grid's sides."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import linalg

import pycompute as pc
from benchmarks.matrices import diffusion, normal, relatively_close
from benchmarks.workload import AllocatingWorkload, Size, Workload, benchmark

CUBE = (60, 60, 60)


@benchmark("cg, Laplacian", [CUBE, (22, 22)], power=4, solver=pc.cg, varies=False)
@benchmark("cg, varying coefficients", [CUBE], power=4, solver=pc.cg, varies=True)
@benchmark("bicgstab, Laplacian", [CUBE], power=4, solver=pc.bicgstab, varies=False)
@benchmark("gmres, Laplacian", [CUBE], power=4, solver=pc.gmres, varies=False)
def solve(size: Size, solver: Any, varies: bool) -> Workload:
    m = diffusion(size[0], len(size), varies)
    b, weights = m @ normal("float64", m.shape[0]), 1 / m.diagonal()
    jacobi = linalg.LinearOperator(m.shape, partial(np.multiply, weights), dtype=m.dtype)
    peers: dict[str, Any] = {"SciPy": partial(getattr(linalg, solver.__name__), m, b, M=jacobi)}
    return AllocatingWorkload(solver, (pc.SparseMatrix(m), b), peers, agree=relatively_close(1e-2))
