"""Matrix products."""

import math

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.rows import add_sums
from pycompute._backends.opencl.families.dense.tiles import LEAST_FILL, Tile, choose_tile
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import ByValue, scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F32, DType

LARGEST_UNTILED = 16 * 16  # results of one matrix
UNTILED_ROWS = 4  # for each work-item
MOST_UNTILED_RESULTS = 2**31  # in one launch, which counts them in 32 bits
RESULTS_TO_FILL = 1 << 22  # a large GPU
LEAST_COPIED_SIDE = 1536  # from here on, aligned loads repay a copy of a factor
LEAST_DEPTH = 256  # of a part of the terms
DEPTH_STEP = 32
# On NVIDIA, a whole lone tile loads so early that it keeps a compute unit fairly busy by itself. A
# unit has room for two large tiles, which are a little faster for long sums of factors in quads.
LONE_TILE, LARGE_TILE = Tile(64, 128, 8, 8, 8), Tile(128, 128, 8, 16, 8)
LARGE_TILE_GAIN, LEAST_LARGE_TILE_TERMS = 1.04, 512
MOST_LONE_TERMS = 1536  # with more, the speed of several groups repays adding their parts


def _runs(factor: ArrayRef) -> tuple[ArrayRef, bool]:
    """A factor whose last axis is k, with its closest elements last; and whether that is k."""
    along_k = abs(factor.strides[2]) <= abs(factor.strides[1])
    return factor if along_k else factor.transposed(), along_k


def _in_quads(runs: ArrayRef) -> bool:
    size = runs.dtype.itemsize
    return runs.strides[2] == size and runs.shape[2] % 4 == 0 and runs.alignment >= 4 * size


def _loads(job: Job, name: str, factor: ArrayRef) -> dict[str, Define]:
    """How to read a factor whose last axis is k. A CPU gains less than more programs cost."""
    if job.on_cpu:
        return {f"{name}_ALONG_K": name == "A", f"{name}_WIDTH": 1}
    runs, along_k = _runs(factor)
    return {f"{name}_ALONG_K": along_k, f"{name}_WIDTH": 4 if _in_quads(runs) else 1}


def _padded_to_quads(job: Job, factor: ArrayRef, zero: float) -> ArrayRef:
    """The factor, whose last axis is k, or a copy with up to three zeros after each run."""
    runs, along_k = _runs(factor)
    if _in_quads(runs):
        return factor
    runs = runs if runs.strides[0] else runs[:1]
    batch, lines, length = runs.shape
    copy = job.scratch((batch, lines, length + -length % 4), runs.dtype)
    copy_view(job, runs, copy[:, :, :length])
    copy_view(job, job.table(np.array([zero], runs.dtype)), copy[:, :, length:])
    copy = copy.broadcast_to((factor.shape[0], *copy.shape[1:]))
    return copy if along_k else copy.transposed()


def _fills_device(job: Job, dtype: DType, batch: int, rows: int, columns: int) -> bool:
    """With whole lone tiles, whichever way they are turned."""
    return (
        job.target is GPUTarget.NVIDIA
        and dtype == F32
        and rows % LONE_TILE.n == columns % LONE_TILE.n == 0
        and LONE_TILE.fill(job, batch, rows, columns) >= LEAST_FILL
    )


def _favoured_tile(job: Job, a: ArrayRef, b: ArrayRef) -> Tile | None:
    shape = a.shape[0], a.shape[1], b.shape[2]
    least_fill = max(LONE_TILE.fill(job, *shape) / LARGE_TILE_GAIN, LEAST_FILL)
    if (
        job.target is GPUTarget.NVIDIA
        and a.shape[2] >= LEAST_LARGE_TILE_TERMS
        and all(_in_quads(_runs(factor)[0]) for factor in (a, b.transposed()))
        and LARGE_TILE.fill(job, *shape, together=2) >= least_fill
    ):
        return LARGE_TILE
    return LONE_TILE if _fills_device(job, a.dtype, *shape) else None


def _add_tiled(
    job: Job,
    tile: Tile,
    a: ArrayRef,
    b: ArrayRef,
    c: ArrayRef,
    out: ArrayRef,
    scales: list[ByValue],
    terms: int,
) -> None:
    """`out` has one more axis in front, for the sums of equal parts of the terms."""
    parts, batch, rows, columns = out.shape
    depth = -(-terms // (parts * DEPTH_STEP)) * DEPTH_STEP
    job.launch(
        "dense/gemm.cl",
        "gemm",
        [a, b, c, out, rows, columns, terms, depth, np.uint32(batch), *scales],
        (parts * batch * tile.needed_for(rows, columns) * tile.items,),
        (tile.items,),
        any_group=False,
        T=out.dtype,
        **tile.defines,
        **_loads(job, "A", a),
        **_loads(job, "B", b.transposed()),
    )


def _add_untiled(
    job: Job, a: ArrayRef, b: ArrayRef, c: ArrayRef, out: ArrayRef, scales: list[ByValue]
) -> None:
    _, rows, columns = out.shape
    step = max(MOST_UNTILED_RESULTS // (rows * columns), 1)
    for start in range(0, out.shape[0], step):
        views = [view[start : start + step] for view in (a, b, c, out)]
        batch = views[0].shape[0]
        job.launch(
            "dense/gemm_small.cl",
            "gemm_small",
            [*views, np.uint32(rows), np.uint32(columns), a.shape[2], np.uint32(batch), *scales],
            (batch * -(-rows // UNTILED_ROWS) * columns,),
            (128,),
            any_group=True,
            T=out.dtype,
            ROWS=UNTILED_ROWS,
        )


def add_product(
    job: Job,
    a: ArrayRef,
    b: ArrayRef,
    out: ArrayRef,
    *,
    addend: ArrayRef | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    may_copy: bool = False,
) -> None:
    """out = alpha·a@b + beta·addend, for views of (batch, rows, columns) with any strides.

    The inputs broadcast, and `addend` may be `out`. Each sum runs in the order of its terms, so
    its bytes do not depend on the shapes or the kernel. With `may_copy`, large unaligned factors
    take scratch.
    """
    if not out.size:
        return
    batch, rows, columns = out.shape
    a, b = (view.broadcast_to((batch, *view.shape[1:])) for view in (a, b))
    scales = scalars([alpha, 0 if addend is None else beta], out.dtype)
    c = addend.broadcast_to(out.shape) if addend is not None and beta else out
    if min(rows, columns) > 1 and abs(out.strides[1]) < abs(out.strides[2]):
        a, b, c, out = (view.transposed() for view in (b, a, c, out))
    terms = a.shape[2]
    is_small = rows * columns <= LARGEST_UNTILED
    left, right = a, b
    if may_copy and not job.on_cpu and min(rows, columns, terms) >= LEAST_COPIED_SIDE:
        left = _padded_to_quads(job, a, -0.0)
        right = _padded_to_quads(job, b.transposed(), 0).transposed()
    favoured = _favoured_tile(job, left, right)
    if not is_small and (tile := choose_tile(job, out.dtype, *out.shape, favoured=favoured)):
        _add_tiled(job, tile, left, right, c, out.broadcast_to((1, *out.shape)), scales, terms)
    else:
        _add_untiled(job, a, b, c, out, scales)


def _parts(job: Job, dtype: DType, batch: int, rows: int, columns: int, terms: int) -> int:
    """How many ways to cut the terms, so that few results with long sums still fill a GPU."""
    results = batch * max(rows, 32) * max(columns, 32)
    parts = max(min(RESULTS_TO_FILL // results, terms // LEAST_DEPTH), 1)
    is_needless = terms <= MOST_LONE_TERMS and _fills_device(job, dtype, batch, rows, columns)
    if parts > 1 and is_needless and job.prefers("whole_sums", unless_tuned="tile_"):
        return 1
    return parts


def _sum_parts(job: Job, a: ArrayRef, b: ArrayRef, parts: int) -> ArrayRef | None:
    """The sums of each part of the terms, as (batch, rows, columns, parts)."""
    (batch, rows, _), columns = a.shape, b.shape[2]
    tile = choose_tile(job, a.dtype, parts * batch, rows, columns)
    if tile is None:
        return None
    sums = job.scratch((parts, batch, rows, columns), a.dtype)
    _add_tiled(job, tile, a, b, sums[0], sums, scalars([1, 0], a.dtype), a.shape[2])
    return sums.moved_last(0)


def add_window_of_product(
    job: Job,
    a: ArrayRef,
    b: ArrayRef,
    addend: ArrayRef | None,
    out: ArrayRef,
    window: tuple[slice, ...],
    alpha: float,
    beta: float,
) -> None:
    """`add_product` for any batch axes. Long sums are cut as suits the whole of `out`."""
    (*batch, rows, columns), terms = out.shape, a.shape[-1]
    *matrices, down, across = window
    if addend is None or not beta:
        addend, beta = out, 0
    results, parts = out.size, _parts(job, out.dtype, math.prod(batch), rows, columns, terms)
    views = [
        a.broadcast_to((*batch, rows, terms))[(*matrices, down)],
        b.broadcast_to((*batch, terms, columns))[(*matrices, slice(None), across)],
        addend.broadcast_to(out.shape)[window],
        out[window],
    ]
    for a, b, c, out in in_few_axes(views, len(batch), 1):
        sums = _sum_parts(job, a, b, parts) if parts > 1 else None
        if sums is None:
            add_product(job, a, b, out, addend=c, alpha=alpha, beta=beta, may_copy=True)
        else:
            add_sums(job, sums, c, out, results, alpha=alpha, beta=beta)


@launcher("gemm")
def gemm(job: Job) -> None:
    (a, b, *addends), attributes = job.inputs, job.attributes
    a, c = a.transposed() if attributes.get("transpose") else a, addends[0] if addends else None
    add_window_of_product(
        job, a, b, c, job.outputs[0], job.window, attributes["alpha"], attributes["beta"]
    )
