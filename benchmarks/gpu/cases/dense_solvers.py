"""Factorisations and solvers. A size is the number of matrices and their order."""

from functools import partial

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

MILLION = 1_000_000
TOLERANCE = 1e-3


def dominant(count: int, order: int) -> torch.Tensor:
    """Symmetric and positive definite."""
    noise = random("float32", count, order, order) / order
    return (noise + noise.mT + 8 * torch.eye(order, device="cuda")).contiguous()


def shuffled(count: int, order: int) -> torch.Tensor:
    """Each needs its own pivots, which no rounding can change."""
    rows = random("float32", count, order, 1).argsort(dim=1)
    return dominant(count, order).take_along_dim(rows, dim=1)


@benchmark("solve float32", [(MILLION, 4), (MILLION, 8), (MILLION, 16), (100_000, 32)])
def solve(size: Size) -> Workload:
    a, b = shuffled(*size), random("float32", *size, 1)
    peers = {"torch": partial(torch.linalg.solve_ex, a, b)}
    return Workload(pc.solve, (a, b), peers, tolerance=TOLERANCE)


@benchmark("cholesky float32", [(MILLION, 8), (100_000, 32), (1000, 128), (1, 2048)])
def cholesky(size: Size) -> Workload:
    a = dominant(*size)
    peers = {"torch": partial(torch.linalg.cholesky_ex, a)}
    return Workload(pc.cholesky, (a,), peers, tolerance=TOLERANCE)


@benchmark("lu float32", [(10_000, 64), (1000, 128), (1, 1024), (1, 2048)])
def lu(size: Size) -> Workload:
    a = shuffled(*size)
    peers = {"torch": partial(torch.linalg.lu_factor_ex, a)}
    return Workload(pc.lu, (a,), peers, tolerance=TOLERANCE)


@benchmark("solve_triangular float32, square b", [(1, 2048)])
def solve_triangular(size: Size) -> Workload:
    a, b = dominant(*size), random("float32", *size, size[1])
    peers = {"torch": partial(torch.linalg.solve_triangular, a, b, upper=False)}
    return Workload(pc.solve_triangular, (a, b), peers, tolerance=TOLERANCE)
