"""Sparse matrices, by default float64. A size is a grid's sides, or an irregular matrix's rows."""

from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve_triangular

import pycompute as pc
from benchmarks import mkl
from benchmarks.matrices import grid, irregular, normal, relatively_close
from benchmarks.workload import Size, Workload, benchmark

MATRICES = {
    "7-point": (7, [(64,) * 3, (101,) * 3]),
    "27-point": (27, [(50,) * 3]),
    "irregular": (0, [(200_000,)]),
}


def matrix_of(size: Size, points: int) -> Any:
    return grid(size[0], points) if points else irregular(size[0])


def workload(size: Size, points: int, operation: Any, kind: str, sides: Size) -> Workload:
    stored = matrix_of(size, points)
    if kind != "general":
        stored = sparse.tril(stored, format="csr")
    a = pc.SparseMatrix(stored, pc.MatrixDescriptor(kind))
    x = normal("float64", a.shape[0], *sides)
    out, whole = np.empty_like(x), a.to_scipy() if kind == "symmetric" else stored
    if kind == "symmetric":
        whole.indices, whole.indptr = whole.indices.astype("i4"), whole.indptr.astype("i4")
    peers = {
        "MKL": mkl.peer(stored, kind, x, out),
        "SciPy": partial(spsolve_triangular, stored, x)
        if kind == "triangular"
        else partial(whole.dot, x),
    }
    return Workload(
        operation, (a, x), peers, out=out, agree=relatively_close(1e-12), streamed=(stored.data,)
    )


for label, (points, sizes) in MATRICES.items():
    for name, operation, kind, sides in [
        ("spmv", pc.spmv, "general", ()),
        ("half-stored symmetric spmv", pc.spmv, "symmetric", ()),
        ("spmm with 16 columns", pc.spmm, "general", (16,)),
        ("spsv", pc.spsv, "triangular", ()),
    ]:
        fixed = {"points": points, "operation": operation, "kind": kind, "sides": sides}
        benchmark(
            f"{name}, {label}", sizes, typical=points == 7, power=3 if points else 1, **fixed
        )(workload)


def few_columns(size: Size, dtype: str, columns: int) -> Workload:
    lines = (sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n)) for n in size)
    stored = reduce(partial(sparse.kronsum, format="csr"), lines).astype(dtype)
    stored.indices, stored.indptr = stored.indices.astype("i4"), stored.indptr.astype("i4")
    x = normal(dtype, stored.shape[0], columns)
    out = np.empty_like(x)
    return Workload(
        pc.spmm,
        (pc.SparseMatrix(stored), x),
        {"MKL": mkl.peer(stored, "general", x, out), "SciPy": partial(stored.dot, x)},
        out=out,
        agree=relatively_close(100 * float(np.finfo(dtype).eps)),
        streamed=(stored.data,),
    )


for dtype, columns in [("float32", 4), ("float32", 16), ("float64", 4), ("float64", 11)]:
    benchmark(
        f"spmm with {columns} columns, {dtype} Laplacian",
        [(512, 512), (701, 703), (64, 64, 64), (45, 67, 89)],
        dtype=dtype,
        columns=columns,
    )(few_columns)
