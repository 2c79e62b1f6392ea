"""Sorting, and the best few of each line."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.lowering.array_ref import ArrayRef, dense_strides
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import U64, DType

FIRST_RUN = 64  # elements that are all compared with each other, which saves six launches


def as_matrix(array: ArrayRef, rows: int, dtype: DType | None = None) -> ArrayRef:
    """A dense array's bytes, as rows of this dtype."""
    dtype = array.dtype if dtype is None else dtype
    shape = rows, array.size * array.dtype.itemsize // dtype.itemsize // max(rows, 1)
    return array.laid_out(shape, dense_strides(shape, dtype), dtype=dtype)


def _launch(job: Job, name: str, args: list[object], width: int, lines: ArrayRef) -> None:
    group = (256, 1) if width > 64 else (64, 4)
    size = width, lines.shape[0]
    job.launch("indexing/ranking.cl", name, args, size, group, any_group=True, T=lines.dtype)


def rank_best(job: Job, lines: ArrayRef, count: int, *, largest: bool) -> ArrayRef:
    """The key and the index of the best of each line. An unsigned least is its own key."""
    rows, length = lines.shape
    run, room = FIRST_RUN, min(FIRST_RUN, count)
    runs, merged = (job.scratch((rows, length, 2), U64)[:, :, 0] for _ in range(2))
    _launch(job, "sort_runs", [lines, runs, length, rows, run, room, int(largest)], length, lines)
    while run < length:
        args = [runs, merged, length, rows, run, room, min(2 * run, count)]
        _launch(job, "merge_runs", args, -(-length // run) * room, lines)
        runs, merged, run, room = merged, runs, 2 * run, min(2 * run, count)
    return runs


@launcher("top_k")
def top_k(job: Job) -> None:
    count = job.outputs[0].shape[-1]
    rows = job.outputs[0].size // count
    lines, values, indices = (as_matrix(each, rows) for each in (*job.inputs, *job.outputs))
    best = rank_best(job, lines, count, largest=bool(job.attributes["largest"]))
    _launch(job, "take_best", [lines, best, values, indices, count, rows], count, lines)
