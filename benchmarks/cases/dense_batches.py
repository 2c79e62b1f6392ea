"""Batches of small systems. A size is the batch, the order, and any count of right-hand sides.

The peer is torch. NumPy joins it on the shorter batches, where it does not slow the run down.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark

LONG_BATCH = 100_000
COUNTS = dict.fromkeys((4, 3, 6, 8), LONG_BATCH) | {12: 3000, 16: 2000, 23: 1000, 32: 600}


def batches(*orders: int) -> list[Size]:
    return [(COUNTS[order], order) for order in orders]


def general(dtype: str, count: int, order: int) -> np.ndarray:
    """Well conditioned, and each matrix needs row exchanges of its own."""
    a = normal(dtype, count, order, order) + 4 * order * np.eye(order, dtype=dtype)
    return np.take_along_axis(a, normal(dtype, count, order, 1).argsort(axis=1), axis=1)


def definite(dtype: str, count: int, order: int) -> np.ndarray:
    a = normal(dtype, count, order, order)
    return a + a.swapaxes(1, 2) + 8 * order * np.eye(order, dtype=dtype)


def sides(dtype: str, size: Size) -> np.ndarray:
    return normal(dtype, *(*size, 1)[:3], seed=1)


def by_columns(array: np.ndarray) -> torch.Tensor:
    """A copy in the layout that torch hands to LAPACK."""
    return torch.from_numpy(array.swapaxes(1, 2).copy()).mT


def workload(
    operation: Any, args: tuple[Any, ...], peer: Callable[..., Any], **others: Callable[[], Any]
) -> Workload:
    """`peer` is a torch call, which gets the results of its first run as `out`."""
    peers = {"torch": partial(peer, out=peer())} | (others if len(args[0]) < LONG_BATCH else {})
    return Workload(operation, args, peers, agree=relatively_close(1e-4))


@benchmark("batched solve float32", batches(*COUNTS), typical=True, dtype="float32")
@benchmark("batched solve float64", batches(4, 8, 16, 32), dtype="float64")
def solve(size: Size, dtype: str) -> Workload:
    a, b = general(dtype, *size[:2]), sides(dtype, size)
    return workload(
        pc.solve,
        (a, b),
        partial(torch.linalg.solve_ex, torch.from_numpy(a), by_columns(b)),
        NumPy=partial(np.linalg.solve, a, b),
    )


@benchmark("batched Cholesky float32", batches(*COUNTS), typical=True, dtype="float32")
@benchmark("batched Cholesky float64", batches(4, 8, 32), dtype="float64")
def cholesky(size: Size, dtype: str) -> Workload:
    a = definite(dtype, *size)
    return workload(
        pc.cholesky,
        (a,),
        partial(torch.linalg.cholesky_ex, by_columns(a)),
        NumPy=partial(np.linalg.cholesky, a),
    )


@benchmark("batched LU float32", batches(4, 16))
def lu(size: Size) -> Workload:
    a = general("float32", *size)
    return workload(pc.lu, (a,), partial(torch.linalg.lu_factor_ex, by_columns(a)))


@benchmark("batched solve from LU float32", batches(4, 32))
def solve_lu(size: Size) -> Workload:
    (factors, pivots, _), b = pc.lu(general("float32", *size)), sides("float32", size)
    peer = partial(
        torch.linalg.lu_solve, by_columns(factors), torch.from_numpy(pivots + 1), by_columns(b)
    )
    return workload(pc.solve_lu, (factors, b, pivots), peer)


@benchmark("batched solve from Cholesky float32", [(20_000, 6, 6), *batches(32)])
def solve_cholesky(size: Size) -> Workload:
    factor, b = pc.cholesky(definite("float32", *size[:2])).factor, sides("float32", size)
    peer = partial(torch.cholesky_solve, by_columns(b), by_columns(factor))
    return workload(pc.solve_cholesky, (factor, b), peer)


@benchmark("batched triangular solve float32", [*batches(4, 32), (1000, 16, 16)])
def solve_triangular(size: Size) -> Workload:
    a, b = definite("float32", *size[:2]), sides("float32", size)
    peer = partial(torch.linalg.solve_triangular, by_columns(a), by_columns(b), upper=False)
    return workload(pc.solve_triangular, (a, b), peer)
