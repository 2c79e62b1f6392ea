"""The matrices of the dense and the sparse benchmarks."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.workload import arrays_in


def normal(dtype: str, *shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.dtype(dtype))


def relatively_close(tolerance: float) -> Callable[[Any, Any], bool]:
    """Compares the first results, by the largest difference over the largest value."""

    def agree(ours: Any, theirs: Any) -> bool:
        a, b = next(arrays_in(ours)), next(arrays_in(theirs))
        return bool(abs(a - b.reshape(a.shape)).max() <= tolerance * abs(b).max())

    return agree


def _with_random_values(pattern: Any) -> Any:
    """Diagonally dominant, so that its triangles are well conditioned."""
    matrix = sparse.csr_array(pattern, dtype=float)
    matrix.data = np.random.default_rng(0).uniform(-1, 1, matrix.nnz)
    matrix = sparse.csr_array(matrix + sparse.diags_array(abs(matrix).sum(axis=1) + 2))
    matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
    return matrix


@functools.lru_cache(1)
def grid(side: int, points: int) -> Any:
    """The CSR matrix of a 7-point or 27-point stencil on a cube."""
    line = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    join = sparse.kronsum if points == 7 else sparse.kron
    return _with_random_values(join(join(line, line, "csr"), line, "csr"))


@functools.lru_cache(1)
def diffusion(side: int, axes: int, varies: bool) -> Any:
    """The Laplacian of a square or a cube, which is positive definite, or one of uneven matter."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    matrix = sparse.csr_array(
        functools.reduce(functools.partial(sparse.kronsum, format="csr"), [line] * axes)
    )
    if varies:
        scales = np.random.default_rng(0).uniform(0.5, 2, matrix.shape[0])
        matrix.data *= np.repeat(scales, np.diff(matrix.indptr)) * scales[matrix.indices]
    return matrix


@functools.lru_cache(1)
def irregular(rows: int) -> Any:
    """Row lengths follow a power law. Half the columns are near the diagonal, and half anywhere."""
    rng = np.random.default_rng(0)
    lengths = np.minimum(3 + 3.5 * rng.pareto(1.5, rows), rows // 10).astype(int)
    row = np.repeat(np.arange(rows), lengths)
    near = (row + rng.normal(0, 300, len(row)).astype(int)) % rows
    column = np.where(rng.random(len(row)) < 0.5, near, rng.integers(0, rows, len(row)))
    return _with_random_values(sparse.coo_array((np.ones(len(row)), (row, column)), (rows, rows)))
