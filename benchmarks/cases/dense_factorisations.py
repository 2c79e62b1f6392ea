"""Matrices that are factored and solved one at a time. Every peer gets them by columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.linalg import get_blas_funcs, get_lapack_funcs

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark

# A size is the batch, if any, and the shape of the result.
SQUARES = [(n, n) for n in (1024, 256, 2048)]
BATCHES = [(200, 64, 64), (500, 33, 33), (50, 128, 128)]
SIDES = [(1024, 1024), (1024, 1), (1024, 16), (64, 10_000), (200, 64, 1)]


def by_columns(a: np.ndarray) -> np.ndarray:
    return a.swapaxes(-1, -2).copy().swapaxes(-1, -2)


def tensor(a: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(by_columns(a))


def general(dtype: str, size: Size) -> np.ndarray:
    """Well conditioned, with shuffled rows and no close calls between pivots."""
    order = size[-2]
    a = normal(dtype, *size[:-1], order) + order * np.eye(order, dtype=dtype)
    return np.ascontiguousarray(np.random.default_rng(0).permutation(a, axis=-2))


def definite(dtype: str, size: Size) -> np.ndarray:
    order = size[-2]
    a = normal(dtype, *size[:-1], order)
    return a + a.swapaxes(-1, -2) + order * np.eye(order, dtype=dtype)


def overwriting(routine: Callable[..., Any], *arrays: np.ndarray) -> Callable[[], Any]:
    """Calls LAPACK on preallocated copies, which it destroys."""
    sources, copies = [by_columns(a) for a in arrays], [by_columns(a) for a in arrays]

    def call() -> Any:
        for copy, source in zip(copies, sources, strict=True):
            np.copyto(copy, source)
        if copies[0].ndim == 2:
            routine(*copies)
        else:
            for each in zip(*copies, strict=True):
                routine(*each)
        return copies[-1]

    return call


def workload(
    operation: Any,
    args: tuple[np.ndarray, ...],
    peers: dict[str, Any],
    flops: float,
    **options: Any,
) -> Workload:
    """`flops` is for each element of the first argument."""
    total = flops * args[0].nbytes / 4
    return Workload(operation, args, peers, options, agree=relatively_close(1e-4), flops=total)


@benchmark("LU float32, blocked", SQUARES + BATCHES, dtype="float32")
@benchmark("LU float64, blocked", [SQUARES[0], BATCHES[0]], dtype="float64")
def lu(size: Size, dtype: str) -> Workload:
    a = general(dtype, size)
    x = tensor(a)
    peers = {
        "SciPy": overwriting(partial(get_lapack_funcs("getrf", [a]), overwrite_a=True), a),
        "torch": partial(torch.linalg.lu_factor_ex, x, out=tuple(torch.linalg.lu_factor_ex(x))),
    }
    return workload(pc.lu, (a,), peers, 2 * size[-1] / 3)


@benchmark("Cholesky float32, blocked", SQUARES + BATCHES, dtype="float32")
@benchmark("Cholesky float64, blocked", [SQUARES[0], BATCHES[0]], dtype="float64")
def cholesky(size: Size, dtype: str) -> Workload:
    a = definite(dtype, size)
    x = tensor(a)
    potrf = partial(get_lapack_funcs("potrf", [a]), clean=False, overwrite_a=True)
    upper = overwriting(potrf, np.triu(a))
    peers = {
        "SciPy": overwriting(partial(potrf, lower=True), np.tril(a)),
        "SciPy, upper": lambda: upper().swapaxes(-1, -2),
        "torch": partial(torch.linalg.cholesky_ex, x, out=tuple(torch.linalg.cholesky_ex(x))),
    }
    return workload(pc.cholesky, (a,), peers, size[-1] / 3)


@benchmark("solve float32, blocked", [(1024, 1), (256, 256), (200, 64, 1)], dtype="float32")
def solve(size: Size, dtype: str) -> Workload:
    a, b = general(dtype, size), normal(dtype, *size, seed=1)
    x, y = tensor(a), tensor(b)
    gesv = partial(get_lapack_funcs("gesv", [a]), overwrite_a=True, overwrite_b=True)
    peers = {
        "SciPy": overwriting(gesv, a, b),
        "torch": partial(torch.linalg.solve_ex, x, y, out=tuple(torch.linalg.solve_ex(x, y))),
    }
    return workload(pc.solve, (a, b), peers, 2 * size[-2] / 3 + 2 * size[-1])


@benchmark("triangular solve float32, blocked", SIDES, dtype="float32")
@benchmark("triangular solve float64, blocked", [(512, 512), SIDES[1]], dtype="float64")
def solve_triangular(size: Size, dtype: str) -> Workload:
    a, b = definite(dtype, size), normal(dtype, *size, seed=1)
    x = by_columns(a)
    peers = {
        "torch": partial(
            torch.linalg.solve_triangular, tensor(a), tensor(b), upper=False, out=tensor(b)
        )
    }
    if size[1:] == (1,):
        peers["SciPy"] = partial(get_blas_funcs("trsv", [a]), x, b[:, 0], lower=True)
    elif len(size) == 2:
        trsm = partial(get_blas_funcs("trsm", [a]), 1, x, lower=True, overwrite_b=True)
        turned = overwriting(partial(trsm, side=1, trans_a=1), b.T)
        peers |= {"SciPy": overwriting(trsm, b), "SciPy, by rows": lambda: turned().T}
    return workload(pc.solve_triangular, (a, b), peers, size[-1])
