"""Reading an image at arbitrary points, and padding it."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.families.geometry.warping import (
    MOST_CHANNELS,
    invert,
    suits_tiles,
    warp_tiles,
)
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job


def _in_words(rows: ArrayRef) -> ArrayRef:
    """Elements that are only moved, as unsigned integers. A complex number is two."""
    word = np.dtype(f"u{min(rows.dtype.itemsize, rows.dtype.alignment)}")
    length = rows.shape[-1] * rows.dtype.itemsize // word.itemsize
    return rows.laid_out(
        (*rows.shape[:-1], length), (*rows.strides[:-1], word.itemsize), dtype=word
    )


def _sample(job: Job, xs: ArrayRef, ys: ArrayRef, matrix_rows: int) -> None:
    src, (rows, columns), bilinear = job.inputs[0], job.window[:2], job.attributes["bilinear"]
    pixels = as_rows(src), job.inputs[-1], as_rows(job.outputs[0])
    source, blank, out = pixels if bilinear else map(_in_words, pixels)
    own = blank.size if blank.size <= MOST_CHANNELS else 0
    box = columns.start, rows.start, columns.stop, rows.stop
    sizes = src.shape[1], src.shape[0], blank.size
    job.launch(
        "geometry/sample.cl",
        "sample",
        [source, xs, ys, blank, out, *box, *sizes, job.attributes["border"]],
        ((columns.stop - columns.start) * (1 if own else blank.size), rows.stop - rows.start),
        (32, 8),
        any_group=True,
        PIXEL=source.dtype,
        REAL=xs.dtype,
        CHANNELS=own,
        BILINEAR=bilinear,
        MATRIX_ROWS=matrix_rows,
    )


@launcher("remap")
def remap(job: Job) -> None:
    _sample(job, job.inputs[1], job.inputs[2], 0)


@launcher("warp_affine", "warp_perspective")
def warp(job: Job) -> None:
    if suits_tiles(job):
        warp_tiles(job)
    else:
        inverse = invert(job)
        _sample(job, inverse, inverse, job.inputs[1].shape[0])


def _thirds(part: slice, start: int, length: int) -> tuple[slice, slice, slice]:
    """What the part has before, among and after the `length` places from `start` on."""
    first, end = (min(max(edge, part.start), part.stop) for edge in (start, start + length))
    return slice(part.start, first), slice(first, end), slice(end, part.stop)


def _moved(part: slice, by: int) -> slice:
    return slice(part.start + by, part.stop + by)


def _fill_border(job: Job, rows: slice, columns: slice) -> None:
    (src, value), out = job.inputs, job.outputs[0][rows, columns]
    source, pixel, result = map(_in_words, (as_rows(src), value.or_number(), as_rows(out)))
    words, (height, width) = pixel.size, out.shape[:2]
    box = columns.start - job.attributes["left"], rows.start - job.attributes["top"], width, height
    job.launch(
        "geometry/pad.cl",
        "fill_border",
        [source, pixel, result, *box, src.shape[1], src.shape[0], words, job.attributes["border"]],
        (width * words, height),
        (32, 4),
        any_group=True,
        T=source.dtype,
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
