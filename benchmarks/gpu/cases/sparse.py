"""Sparse products and solves in float64, beside cuSPARSE."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
from cupyx import cusparse
from cupyx.scipy.sparse import csr_matrix, linalg
from scipy import sparse

import pycompute as pc
from benchmarks.gpu.workload import Called, Workload, benchmark, random
from benchmarks.matrices import diffusion, grid, irregular
from benchmarks.workload import Size

Builder = Callable[[int], Any]
SEVEN, TWENTY_SEVEN = partial(grid, points=7), partial(grid, points=27)


def for_cupy(matrix: Any) -> Any:
    return csr_matrix(sparse.csr_matrix(matrix))


def product(operation: Any, matrix: Any, x: Any, peer: Callable[[], Any]) -> Workload:
    a = pc.SparseMatrix.from_scipy(matrix)
    return Workload(operation, (a, x), {"cuSPARSE": peer}, tolerance=1e-8)


@benchmark("spmv float64, 7-point grid", [(200,) * 3], build=SEVEN)
@benchmark("spmv float64, 27-point grid", [(100,) * 3], build=TWENTY_SEVEN)
@benchmark("spmv float64, irregular", [(2_000_000,)], build=irregular)
def spmv(size: Size, build: Builder) -> Workload:
    matrix = build(size[0])
    x, y = random("float64", matrix.shape[1]), cupy.zeros(matrix.shape[0])
    return product(pc.spmv, matrix, x, partial(cusparse.spmv, for_cupy(matrix), cupy.asarray(x), y))


@benchmark("spmm float64, 16 columns, 7-point grid", [(100,) * 3])
def spmm(size: Size) -> Workload:
    """CuPy wants its dense arrays in Fortran order."""
    matrix = SEVEN(size[0])
    x = random("float64", matrix.shape[1], 16)
    theirs = cupy.asfortranarray(cupy.asarray(x))
    peer = partial(cusparse.spmm, for_cupy(matrix), theirs, cupy.zeros_like(theirs))
    return product(pc.spmm, matrix, x, peer)


@benchmark("spsv float64, 7-point grid", [(100,) * 3])
def spsv(size: Size) -> Workload:
    """It has no peer, since CuPy analyses the matrix again in each solve."""
    lower = pc.MatrixDescriptor(matrix_type="triangular", fill_mode="lower")
    a = pc.SparseMatrix.from_scipy(sparse.tril(SEVEN(size[0])), lower)
    return Workload(pc.spsv, (a, random("float64", a.shape[0])), {})


@benchmark("cg float64, Laplacian", [(60,) * 3, (160,) * 3])
def cg(size: Size) -> Workload:
    """CuPy gets Jacobi's preconditioner as one multiplication."""
    matrix = diffusion(size[0], len(size), False)
    b, weights = random("float64", matrix.shape[0]), cupy.asarray(1 / matrix.diagonal())
    jacobi = linalg.LinearOperator(matrix.shape, weights.__mul__, dtype=matrix.dtype)
    peer = partial(linalg.cg, for_cupy(matrix), cupy.asarray(b), M=jacobi)
    return Called(pc.cg, (pc.SparseMatrix(matrix), b), {"CuPy": peer}, tolerance=1e-2)
