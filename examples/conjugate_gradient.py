"""Solve a positive definite system with SciPy's cg on a SparseMatrix, with and without IC(0)."""

import argparse
import time
from typing import Any

import numpy as np
from scipy import io, sparse
from scipy.sparse.linalg import LinearOperator, cg

import pycompute as pc

TOLERANCE = 1e-8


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


def preconditioner(m: Any) -> Any:
    factor = pc.ic0(pc.SparseMatrix(m))
    return LinearOperator(m.shape, lambda r: pc.spsv(factor.H, pc.spsv(factor, r)), dtype=m.dtype)


def solve(name: str, a: Any, b: Any, inverse: Any = None) -> bool:
    steps: list[None] = []
    start = time.perf_counter()
    x, info = cg(a, b, rtol=TOLERANCE, M=inverse, callback=lambda _: steps.append(None))
    seconds = time.perf_counter() - start
    residual = np.linalg.norm(a @ x - b) / np.linalg.norm(b)
    print(f"{name:18}{len(steps):6} iterations, {seconds * 1e3:8.1f} ms, residual {residual:.1e}")
    return bool(info == 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", nargs="?", help="a Matrix Market file; by default, a grid")
    parser.add_argument("--side", type=int, default=60, help="points along each edge of the grid")
    arguments = parser.parse_args()
    if arguments.side < 2:
        parser.error("--side must be at least 2")
    m = read_matrix(arguments.matrix) if arguments.matrix else grid(arguments.side)
    a = pc.SparseMatrix.from_scipy(sparse.tril(m), pc.MatrixDescriptor("hermitian", "lower"))
    print(a)
    b = a @ np.random.default_rng(0).standard_normal(a.shape[0])
    inverse = preconditioner(m)
    solve("SciPy's matrix", m, b)
    solve("SparseMatrix", a, b)
    if not solve("with IC(0)", a, b, inverse):
        raise SystemExit("cg did not converge; the matrix may not be positive definite")


if __name__ == "__main__":
    main()
