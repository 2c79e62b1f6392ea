"""Scans and scatters."""

import math

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.indexing.ranking import as_matrix, rank_best
from pycompute._backends.opencl.lowering.array_ref import dense_strides
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import U64, DType
from pycompute._ops.indexing.combining import Combination


def _working_dtype(dtype: DType, function: int) -> DType:
    """Unsigned where that gives the same bytes: it may wrap, and any device has it."""
    wraps = dtype.kind == "i" and function in (Combination.ADD, Combination.MULTIPLY)
    return np.dtype(f"u{dtype.alignment}") if wraps or function == Combination.REPLACE else dtype


@launcher("scan")
def scan(job: Job) -> None:
    x, axis, function = job.inputs[0], job.attributes["axis"], job.attributes["function"]
    blocks, length, columns = shape = (
        math.prod(x.shape[:axis]),
        x.shape[axis],
        math.prod(x.shape[axis + 1 :]),
    )
    order = slice(None, None, -1 if job.attributes["reverse"] else 1)
    views = [
        each.laid_out(shape, dense_strides(shape, x.dtype))[:, order] for each in (x, *job.outputs)
    ]
    job.launch(
        "indexing/scan.cl",
        "scan",
        [*views, columns, length, blocks * columns, int(job.attributes["exclusive"])],
        (blocks * columns,),
        (64,),
        any_group=True,
        T=_working_dtype(x.dtype, function),
        FUNCTION=function,
    )


@launcher("scatter_entries")
def scatter_entries(job: Job) -> None:
    (table, places, updates), function = job.inputs, job.attributes["function"]
    dtype, length, count = _working_dtype(table.dtype, function), table.shape[0], places.size
    order = rank_best(job, as_matrix(places, 1, U64), count, largest=False)[0]
    table, out = as_matrix(table, length, dtype), as_matrix(job.outputs[0], length, dtype)
    job.launch(
        "indexing/scatter.cl",
        "scatter_entries",
        [table, order, as_matrix(updates, count, dtype), out, out.shape[1], length, count],
        (out.size,),
        (256,),
        any_group=True,
        T=dtype,
        FUNCTION=function,
    )
