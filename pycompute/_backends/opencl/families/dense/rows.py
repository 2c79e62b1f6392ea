"""`gemv` and `reduce`, which fold each line of an array into one number."""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.row_parameters import (
    POLICIES,
    Lines,
    choose_parameters,
    default_parameters,
    local_bytes,
    span_of,
)
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.settings import RowWiseReductionParameters
from pycompute._graph.tensors import I64
from pycompute._ops.dense.reduction import ReduceOp
from pycompute._ops.options import code_of

SCATTERED, DENSE, ALIGNED = range(3)
MOST_IDLE_GROUPS = 1 << 16
BYTES_IN_FLIGHT = 64  # for each work-item
MOST_UNROLLED = 8


class LineFold(IntEnum):
    SUM = 0
    SQUARES = 1
    DOT = 2
    WIDE_SUM = 3
    WIDE_SUMS = 4
    LEAST = 5
    PLACE = 6


WIDE = (LineFold.WIDE_SUM, LineFold.WIDE_SUMS)


# The fold and the sign of each `ReduceOp`.
REDUCTIONS = [
    (LineFold.WIDE_SUM, 1),
    (LineFold.SQUARES, 1),
    (LineFold.WIDE_SUM, 1),
    (LineFold.LEAST, 1),
    (LineFold.LEAST, -1),
    (LineFold.PLACE, 1),
    (LineFold.PLACE, -1),
]
MEAN = code_of(ReduceOp.MEAN)


@dataclass(frozen=True)
class Folding:
    """The arguments of `fold_lines`. Views are (batch, rows, elements or segments)."""

    fold: LineFold
    a: ArrayRef
    out: ArrayRef | None
    places: ArrayRef | None = None
    weights: ArrayRef | None = None
    addend: ArrayRef | None = None
    origins: ArrayRef | None = None
    alpha: float = 1
    beta: float = 0
    divisor: int = 1


def _layout(job: Job, view: ArrayRef | None, simd_width: int) -> int:
    """A CPU loads unaligned vectors as fast, and so needs fewer programs."""
    if view is None or view.strides[2] != view.dtype.itemsize:
        return SCATTERED
    aligned = view.alignment % (simd_width * view.dtype.itemsize) == 0
    return ALIGNED if aligned and not job.on_cpu else DENSE


def _unroll(job: Job, lines: Lines, p: RowWiseReductionParameters) -> int:
    unroll = min(max(BYTES_IN_FLIGHT // (p.simd_width * lines.itemsize), 1), MOST_UNROLLED)
    packs = -(-lines.length // (p.simd_width * p.local_size_1))
    while unroll > 1 and (
        local_bytes(lines, p, unroll) > job.device.local_bytes
        or (unroll >= 2 * packs and not job.on_cpu)
    ):
        unroll //= 2
    return unroll


def _launch(job: Job, f: Folding, lines: Lines, p: RowWiseReductionParameters, span: int) -> None:
    batch, rows, length = f.a.shape
    count = batch * rows * max(-(-length // span), 1)
    groups = min(p.num_groups_0, -(-count // p.local_size_0) + MOST_IDLE_GROUPS)
    group = (p.local_size_0, p.local_size_1)[:: 1 if lines.across else -1]
    views = [view or f.a for view in (f.a, f.weights, f.addend, f.origins, f.out, f.places)]
    is_partial = f.out is not None and f.places is not None
    flags = np.array([span, is_partial, f.origins is not None], np.int32)
    numbers = scalars([f.alpha, f.beta, f.divisor], f.a.dtype)
    job.launch(
        "dense/rows.cl",
        "fold_lines",
        [*views, length, rows, batch, count, *flags, *numbers],
        (groups * group[0], group[1]),
        group,
        T=f.a.dtype,
        FOLD=f.fold,
        SIMD=p.simd_width,
        LINES=p.local_size_0,
        LANES=p.local_size_1,
        POLICY=POLICIES.index(p.fetch_policy),
        UNROLL=_unroll(job, lines, p),
        ACROSS=lines.across,
        PLAIN=count == rows and not job.on_cpu,
        A_LAYOUT=_layout(job, f.a, p.simd_width),
        WEIGHTS_LAYOUT=_layout(job, f.weights, p.simd_width),
    )


def _add_folding(job: Job, f: Folding, lines: Lines, p: RowWiseReductionParameters) -> None:
    """Long lines are folded in segments, whose results are the lines of another folding."""
    span = span_of(job, lines, p.simd_width, p.local_size_1)
    if lines.length <= span:
        _launch(job, f, lines, p, span)
        return
    shape = (*f.a.shape[:2], -(-lines.length // span))
    values = job.scratch(shape, f.a.dtype)
    places = job.scratch(shape, I64) if f.fold is LineFold.PLACE else None
    shrunk = job.scratch(shape, f.a.dtype) if f.fold in WIDE else None
    is_sum = f.fold < LineFold.LEAST
    first = Folding(
        f.fold, f.a, values, places or shrunk, f.weights, None, f.origins, 1 if is_sum else f.alpha
    )
    _launch(job, first, lines, p, span)
    fold = LineFold.WIDE_SUMS if f.fold in WIDE else LineFold.SUM if is_sum else f.fold
    rest = dataclasses.replace(f, fold=fold, a=values, weights=shrunk, origins=places)
    segments = lines._replace(length=shape[2], across=False)
    _add_folding(job, rest, segments, default_parameters(job, segments))


def _lines(a: ArrayRef, out: ArrayRef, fold: LineFold, *, across: bool) -> Lines:
    size = a.dtype.itemsize
    parts = 2 if fold in (*WIDE, LineFold.PLACE) else 1
    return Lines(out.size, a.shape[-1], size, across, size * parts)


def _dense_axis(view: ArrayRef) -> int:
    """Only a transposed view changes it, so that all other layouts round alike."""
    last = max((axis for axis, length in enumerate(view.shape) if length > 1), default=0)
    if last == view.ndim - 1 > 0 and view.shape[-2] > 1:
        return last - (view.strides[-2] == view.dtype.itemsize != view.strides[-1])
    return last


def add_sums(
    job: Job,
    terms: ArrayRef,
    addend: ArrayRef,
    out: ArrayRef,
    total: int,
    *,
    alpha: float,
    beta: float,
) -> None:
    """out = alpha·Σ terms + beta·addend, for a window of `total` sums over a last, distant axis."""
    lines = Lines(total, terms.shape[-1], out.dtype.itemsize, True, out.dtype.itemsize)
    for a, c, sums in in_few_axes(
        [terms, addend.with_last_axis(), out.with_last_axis()], out.ndim, 2
    ):
        folding = Folding(LineFold.SUM, a, sums, addend=c, alpha=alpha, beta=beta)
        _add_folding(job, folding, lines, default_parameters(job, lines))


@launcher("gemv")
def gemv(job: Job) -> None:
    (a, x, *addends), out = job.inputs, job.outputs[0]
    shape, beta = (*out.shape, a.shape[-1]), job.attributes["beta"] if addends else 0
    is_transposed = min(a.shape[-2:]) > 1 and _dense_axis(a) == a.ndim - 2
    lines = _lines(a, out, LineFold.DOT, across=is_transposed)
    parameters = choose_parameters(job, lines)
    if not out.size:
        return
    views = [
        a.broadcast_to(shape),
        x.with_last_axis().transposed().broadcast_to(shape),
        (addends[0] if beta else out).broadcast_to(out.shape).with_last_axis(),
        out.with_last_axis(),
    ]
    for a, x, y, out in in_few_axes([view[job.window] for view in views], len(shape) - 1, 2):
        folding = Folding(
            LineFold.DOT, a, out, None, x, y, alpha=job.attributes["alpha"], beta=beta
        )
        _add_folding(job, folding, lines, parameters)


@launcher("reduce")
def reduce(job: Job) -> None:
    (x,), out, axis = job.inputs, job.outputs[0], job.attributes["axis"]
    (fold, sign), dense_axis = REDUCTIONS[job.attributes["op"]], _dense_axis(x)
    a = x.moved_last(axis)
    lines = _lines(a, out, fold, across=dense_axis != axis)
    parameters = choose_parameters(job, lines)
    if not out.size:
        return
    views = [view[job.window[: out.ndim]] for view in (a, out.with_last_axis())]
    if lines.across:  # the lines must be numbered along the dense axis
        moved = [view.moved_last(dense_axis - (dense_axis > axis)) for view in views]
        views = [view.transposed() for view in moved]
    divisor = lines.length if job.attributes["op"] == MEAN else 1
    for a, results in in_few_axes(views, out.ndim, 2):
        values, places = (None, results) if fold is LineFold.PLACE else (results, None)
        folding = Folding(fold, a, values, places, alpha=sign, divisor=divisor)
        _add_folding(job, folding, lines, parameters)
