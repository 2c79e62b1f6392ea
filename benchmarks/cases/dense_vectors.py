from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.linalg import blas

import pycompute as pc
from benchmarks.matrices import normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark


def batches(*orders: int) -> list[Size]:
    return [(100_000 if n <= 8 else 4_000_000 // n**2 // 100 * 100, n, n) for n in orders]


def product(operation: Any, args: Any, peers: Any, out: np.ndarray, terms: int) -> Workload:
    flops = out.size * terms * out.itemsize / 2
    return Workload(operation, args, peers, out=out, agree=relatively_close(1e-4), flops=flops)


@benchmark("batched matmul float32", batches(4, 2, 3, 6, 8, 12, 17, 32), typical=True, dtype="f4")
@benchmark("batched matmul float64", batches(4, 3, 8, 32), dtype="f8")
def batched_matmul(size: Size, dtype: str) -> Workload:
    a, b, out = (normal(dtype, *size, seed=seed) for seed in range(3))
    x, y, z = map(torch.from_numpy, (a, b, out))
    peers = {"NumPy": partial(np.matmul, a, b, out=out), "torch": partial(torch.bmm, x, y, out=z)}
    return product(pc.gemm, (a, b), peers, out, size[-1])


@benchmark("batched matvec float32", batches(4, 2, 3, 6, 8, 12, 17, 32), dtype="f4")
@benchmark("batched matvec float64", batches(4, 3, 8, 32), dtype="f8")
def batched_matvec(size: Size, dtype: str) -> Workload:
    a, x, out = normal(dtype, *size), normal(dtype, *size[:2]), normal(dtype, *size[:2], seed=1)
    columns = a, x[..., None], out[..., None]
    ta, tx, tout = map(torch.from_numpy, columns)
    peers = {
        "NumPy": partial(np.matmul, *columns),
        "NumPy einsum": partial(np.einsum, "bij,bj->bi", a, x, out=out),
        "torch": partial(torch.bmm, ta, tx, out=tout),
    }
    return product(pc.gemv, (a, x), peers, out, size[-1])


SQUARES = [(n, n) for n in (1024, 64, 256, 2048)]


@benchmark("gemv float32", SQUARES, dtype="f4", order="C")
@benchmark("gemv float32, transposed", SQUARES, dtype="f4", order="F")
@benchmark("gemv float64", SQUARES[::2], dtype="f8", order="C")
@benchmark("gemv float64, transposed", SQUARES[::2], dtype="f8", order="F")
def gemv(size: Size, dtype: str, order: Any) -> Workload:
    a, x = np.asarray(normal(dtype, *size), order=order), normal(dtype, size[1])
    out = normal(dtype, size[0], seed=1)
    ta, tx, tout = map(torch.from_numpy, (a, x, out))
    routine, turned = blas.get_blas_funcs("gemv", [a]), order == "C"
    peers = {
        "NumPy": partial(np.dot, a, x, out),
        "SciPy": partial(routine, 1, a.T if turned else a, x, 0, out, 0, 1, 0, 1, turned, True),
        "torch": partial(torch.mv, ta, tx, out=tout),
    }
    return product(pc.gemv, (a, x), peers, out, size[1])


ROWS = [(100_000, 16), (100_000, 3), (20_000, 100), (1000, 2000), (1, 4_000_000)]
COLUMNS = [(2000, 1000), (100_000, 16), (1_000_000, 3)]


@benchmark("row sums float32", ROWS, op="sum", axis=1)
@benchmark("row sums float64", ROWS[::3], op="sum", axis=1, dtype="f8")
@benchmark("row maxima float32", ROWS, op="max", axis=1)
@benchmark("row argmax float32", ROWS[::3], op="argmax", axis=1)
@benchmark("column sums float32", COLUMNS, op="sum", axis=0)
@benchmark("column maxima float32", COLUMNS[:2], op="max", axis=0)
@benchmark("column argmax float32", COLUMNS[:1], op="argmax", axis=0)
def reduce(size: Size, op: str, axis: int, dtype: str = "f4") -> Workload:
    x = normal(dtype, *size)
    out = np.empty(size[1 - axis], np.int64 if op == "argmax" else dtype)
    tx, tout = torch.from_numpy(x), torch.from_numpy(out)
    peers: dict[str, Callable[[], Any]] = {
        "NumPy": partial(getattr(x, op), axis, out=out),
        "torch": partial(getattr(torch, "amax" if op == "max" else op), tx, axis, out=tout),
    }
    if op == "sum":
        lines, ones = x if axis else x.T, np.ones(size[axis], dtype)
        peers["NumPy dot"] = partial(np.dot, lines, ones, out)
        peers["NumPy einsum"] = partial(np.einsum, "ij->i", lines, out=out)
        peers["torch mv"] = partial(
            torch.mv, torch.from_numpy(lines), torch.from_numpy(ones), out=tout
        )
    agree = relatively_close(1e-3 if op == "sum" else 0)
    return Workload(pc.reduce, (x, op), peers, {"axis": axis}, out, agree=agree)
