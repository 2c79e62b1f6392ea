from functools import partial

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark

SQUARES = [(n, n, n) for n in (1024, 64, 100, 128, 256, 512, 1001, 2048)]
SKINNY = [
    (2048, 2048, 16),
    (16, 2048, 2048),
    (2048, 16, 2048),
    (64, 2048, 64),
    (2048, 2048, 64),
    (64, 2048, 2048),
    (2048, 64, 2048),
    (2048, 2048, 4),
    (4, 2048, 2048),
    (8, 1024, 1024),
    (100_000, 32, 32),
]


@benchmark("GEMM float32", SQUARES, typical=True, dtype="float32")
@benchmark("GEMM float64", [SQUARES[0], SQUARES[1], SQUARES[4], SQUARES[-1]], dtype="float64")
@benchmark("GEMM float32, skinny", SKINNY, dtype="float32")
@benchmark("GEMM float64, skinny", SKINNY[:4], dtype="float64")
@benchmark("GEMM float32, a transposed", [SQUARES[5], SKINNY[0]], dtype="float32", turn="a")
@benchmark(
    "GEMM float32, b transposed", [SQUARES[5], SKINNY[1], SKINNY[8]], dtype="float32", turn="b"
)
def gemm(size: Size, dtype: str, turn: str = "") -> Workload:
    m, k, n = size
    a, b, out = normal(dtype, m, k), normal(dtype, k, n, seed=1), normal(dtype, m, n)
    a, b = (
        np.asfortranarray(each) if turn == name else each
        for name, each in zip("ab", (a, b), strict=True)
    )
    x, y, z = map(torch.from_numpy, (a, b, out))
    peers = {"NumPy": partial(np.matmul, a, b, out=out), "torch": partial(torch.mm, x, y, out=z)}
    return Workload(
        pc.gemm,
        (a, b),
        peers,
        out=out,
        agree=relatively_close(1e-4),
        flops=m * k * n * a.itemsize / 2,
    )
