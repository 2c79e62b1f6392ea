"""Solve a positive definite system by conjugate gradients, with Jacobi and with IC(0)."""

import argparse
import time
from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy import io, sparse
from scipy.sparse import linalg

import pycompute as pc

TOLERANCE = 1e-8
FAULTS = {
    1: "it ran out of iterations",
    2: "it broke down",
    3: "the residual stopped falling",
    4: "the matrix is not positive definite",
    5: "a number overflowed",
}


def grid(side: int) -> Any:
    """The 7-point Laplacian of a cube."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.kronsum(sparse.kronsum(line, line), line, format="csr")


def read_matrix(path: str) -> Any:
    try:
        m = sparse.csr_array(io.mmread(path))
    except (OSError, ValueError, OverflowError, EOFError, MemoryError) as error:
        raise SystemExit(f"cannot read {path}: {error}") from None
    m = m.astype(np.result_type(m.dtype, np.float64))
    if fault := why_unsuitable(m):
        raise SystemExit(f"{path} does not suit conjugate gradients: {fault}")
    return m


def why_unsuitable(m: Any) -> str | None:
    rows, columns = m.shape
    if rows != columns or not rows:
        return f"it has {rows} rows and {columns} columns"
    if not np.isfinite(m.data).all():
        return "it has entries that are not finite"
    if abs(m - m.conj().T).max() > 1e-12 * abs(m).max():
        return "it is not symmetric (or, if complex, hermitian)"
    if (m.diagonal().real <= 0).any():
        return "its diagonal is not positive, so it is not positive definite"
    return None


def report(name: str, iterations: int, seconds: float, residual: Any) -> None:
    print(f"{name:18}{iterations:6} iterations, {seconds * 1e3:8.1f} ms, residual {residual:.1e}")


def solve_with_scipy(m: Any, b: Any) -> None:
    steps: list[None] = []
    jacobi = sparse.diags_array(1 / m.diagonal())
    start = time.perf_counter()
    x, _ = linalg.cg(m, b, rtol=TOLERANCE, M=jacobi, callback=lambda _: steps.append(None))
    seconds = time.perf_counter() - start
    report("SciPy, jacobi", len(steps), seconds, norm(m @ x - b) / norm(b))


def solve(a: pc.SparseMatrix, b: Any, preconditioner: str) -> int:
    """The time includes making the preconditioner."""
    start = time.perf_counter()
    _, status, iterations, residual = pc.cg(a, b, preconditioner=preconditioner, rtol=TOLERANCE)
    seconds = time.perf_counter() - start
    report(f"pycompute, {preconditioner}", iterations, seconds, residual / norm(b))
    return status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", nargs="?", help="a Matrix Market file; by default, a grid")
    parser.add_argument("--side", type=int, default=60, help="points along each edge of the grid")
    arguments = parser.parse_args()
    if arguments.side < 2:
        parser.error("--side must be at least 2")
    m = read_matrix(arguments.matrix) if arguments.matrix else grid(arguments.side)
    a = pc.SparseMatrix(m)
    print(a)
    b = a @ np.random.default_rng(0).standard_normal(a.shape[0])
    solve_with_scipy(m, b)
    solve(a, b, "jacobi")
    if status := solve(a, b, "ic0"):
        raise SystemExit(f"cg did not converge: {FAULTS[status]}")


if __name__ == "__main__":
    main()
