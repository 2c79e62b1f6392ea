"""Matrix products and row reductions, beside cuBLAS and torch's own kernels."""

from functools import partial

import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

SQUARE = (16384, 16384)
ROWS = [
    SQUARE,
    (16383, 16385),
    (262144, 1000),
    (2097152, 100),
    (8388608, 16),
    (33554432, 3),
    (4, 33554432),
]


def transposed(work: Workload) -> Workload:
    """The same with a transposed view of the first operand."""
    first, *others = work.args
    work.kernel = work.operation.configure(first.T, *others, **work.options)
    return work


@benchmark("gemm float32", [(n, n, n) for n in (1024, 2048, 4095, 4096)], dtype="float32")
@benchmark("gemm float32", [(8192, 8192, 8), (16, 8192, 8192), (64, 262144, 64)], dtype="float32")
@benchmark("gemm float64", [(2048, 2048, 2048)], dtype="float64")
@benchmark("gemm float32, a batch", [(1000000, 4, 4, 4), (100000, 16, 16, 16)], dtype="float32")
@benchmark("gemm float32, a batch", [(4096, 64, 64, 64)], dtype="float32")
def gemm(size: Size, dtype: str) -> Workload:
    *batch, rows, terms, columns = size
    a, b = random(dtype, *batch, rows, terms), random(dtype, *batch, terms, columns)
    peers = {"cuBLAS": partial(torch.matmul, a, b, out=a @ b)}
    return Workload(pc.gemm, (a, b), peers, tolerance=1e-5 * terms)


@benchmark("gemm float32, a transposed", [(4096, 4096, 4096)])
def gemm_transposed(size: Size) -> Workload:
    a, b = random("float32", *size[:2]), random("float32", *size[1:])
    peers = {"cuBLAS": partial(torch.matmul, a.T, b, out=a.T @ b)}
    return transposed(Workload(pc.gemm, (a, b), peers, tolerance=1e-5 * size[1]))


@benchmark("gemv float32", ROWS)
def gemv(size: Size) -> Workload:
    a, x = random("float32", *size), random("float32", size[1])
    peers = {"cuBLAS": partial(torch.mv, a, x, out=a @ x)}
    return Workload(pc.gemv, (a, x), peers, tolerance=1e-4 * size[1] ** 0.5)


@benchmark("gemv float32, transposed", [SQUARE])
def gemv_transposed(size: Size) -> Workload:
    a, x = random("float32", *size), random("float32", size[0])
    peers = {"cuBLAS": partial(torch.mv, a.T, x, out=a.T @ x)}
    return transposed(Workload(pc.gemv, (a, x), peers, tolerance=1e-4 * size[0] ** 0.5))


@benchmark("row sums float32", ROWS, axis=1)
@benchmark("column sums float32", [SQUARE, (33554432, 3)], axis=0)
def sums(size: Size, axis: int) -> Workload:
    x = random("float32", *size)
    ones, out = x.new_ones(size[axis]), x.sum(axis)
    peers = {
        "torch": partial(torch.sum, x, axis, out=out),
        "cuBLAS": partial(torch.mv, x if axis else x.T, ones, out=out),
    }
    return Workload(pc.reduce, (x, "sum"), peers, {"axis": axis}, 1e-4 * size[axis] ** 0.5)


@benchmark("row argmax float32", [SQUARE, (2097152, 100)])
def argmax(size: Size) -> Workload:
    x = random("float32", *size)
    return Workload(pc.reduce, (x, "argmax"), {"torch": partial(torch.argmax, x, 1)})
