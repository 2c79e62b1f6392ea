"""Reading an image at arbitrary points, and padding it."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue, scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F64

TIE_BREAKER = 2**-26  # as in csrc/image/geometry/sample.h


def _sample(job: Job, xs: ArrayRef, ys: ArrayRef, *, affine: bool) -> None:
    src, (rows, columns) = job.inputs[0], job.window[:2]
    blank = scalar(job.attributes["border_value"], src.dtype)
    views = as_rows(src), xs, ys, as_rows(job.outputs[0])
    box = columns.start, rows.start, columns.stop, rows.stop
    job.launch(
        "geometry/sample.cl",
        "sample",
        [*views, *box, src.shape[1], src.shape[0], job.attributes["border"], blank],
        (columns.stop - columns.start, rows.stop - rows.start),
        (32, 8),
        any_group=True,
        T=src.dtype,
        CHANNELS=channels_of(src),
        BILINEAR=job.attributes["bilinear"],
        AFFINE=affine,
    )


@launcher("remap")
def remap(job: Job) -> None:
    _sample(job, job.inputs[1], job.inputs[2], affine=False)


@launcher("warp_affine")
def warp_affine(job: Job) -> None:
    matrix, inverse = job.inputs[1], job.scratch((2, 3), F64)
    side, bias = max(job.inputs[0].shape[:2]), 0 if job.attributes["bilinear"] else TIE_BREAKER
    entries = matrix.numbers and ByValue(matrix.numbers, matrix.dtype)
    args = [entries or matrix, inverse, side, np.float64(bias)]
    file = "geometry/invert.cl"
    job.launch(file, "invert", args, (1,), (1,), T=matrix.dtype, BY_VALUE=bool(entries))
    _sample(job, inverse[:1], inverse[1:], affine=True)


def _thirds(part: slice, start: int, length: int) -> tuple[slice, slice, slice]:
    """What the part has before, among and after the `length` places from `start` on."""
    first, end = (min(max(edge, part.start), part.stop) for edge in (start, start + length))
    return slice(part.start, first), slice(first, end), slice(end, part.stop)


def _moved(part: slice, by: int) -> slice:
    return slice(part.start + by, part.stop + by)


def _fill_border(job: Job, rows: slice, columns: slice) -> None:
    (src, value), out = job.inputs, job.outputs[0][rows, columns]
    word = np.dtype(f"u{min(src.dtype.itemsize, src.dtype.alignment)}")
    value_words = src.dtype.itemsize // word.itemsize
    words, (height, width) = value_words * channels_of(src), out.shape[:2]
    box = columns.start - job.attributes["left"], rows.start - job.attributes["top"], width, height
    pattern = value.or_number().laid_out((value_words,), (word.itemsize,), dtype=word)
    views = [as_rows(src), pattern, as_rows(out)]
    views = [view.laid_out(view.shape, view.strides, dtype=word) for view in views]
    job.launch(
        "geometry/pad.cl",
        "fill_border",
        [*views, *box, src.shape[1], src.shape[0], words, value_words, job.attributes["border"]],
        (width * words, height),
        (32, 4),
        any_group=True,
        T=word,
    )


@launcher("pad")
def pad(job: Job) -> None:
    src, top, left = job.inputs[0], job.attributes["top"], job.attributes["left"]
    above, rows, below = _thirds(job.window[0], top, src.shape[0])
    before, columns, after = _thirds(job.window[1], left, src.shape[1])
    inner = job.outputs[0][rows, columns]
    if inner.size:
        copy_view(job, as_rows(src[_moved(rows, -top), _moved(columns, -left)]), as_rows(inner))
    for part in (above, job.window[1]), (rows, before), (rows, after), (below, job.window[1]):
        _fill_border(job, *part)
