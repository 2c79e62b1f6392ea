"""Reading an image at arbitrary points, and padding it."""

from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.families.images import as_rows, channels_of, margin_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F64, U8

TIE_BREAKER = 2**-26  # as in csrc/image/geometry/inverse.h
MOST_CHANNELS = 4  # that one work-item makes
TILE, TILE_ITEMS = 64, 64  # the side of a group's results, and its work-items
STAGED_BYTES = 11 << 10  # for each channel: the source of a tile that is turned by any angle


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


def _suits_tiles(job: Job) -> bool:
    src = job.inputs[0]
    return (
        not job.on_cpu
        and (job.primitive, src.dtype, job.attributes["bilinear"]) == ("warp_affine", U8, True)
        and channels_of(src) <= MOST_CHANNELS
        and STAGED_BYTES * channels_of(src) <= job.device.local_bytes
        and job.group_up_to(TILE_ITEMS) == TILE_ITEMS
        and job.prefers("tiles", unless_tuned="sample_group")
    )


def _warp_tiles(job: Job, inverse: ArrayRef) -> None:
    (src, _, blank), (rows, columns) = job.inputs, job.window[:2]
    across, down = (-(-(part.stop - part.start) // TILE) for part in (columns, rows))
    images = as_rows(src), inverse, blank, as_rows(job.outputs[0])
    box = columns.start, rows.start, columns.stop, rows.stop
    counts = map(np.int32, (src.shape[1], src.shape[0], job.attributes["border"]))
    job.launch(
        "geometry/warp_tiles.cl",
        "warp_tiles",
        [*images, *box, *counts, margin_of(images[0]), np.uint32(across)],
        (across * down * TILE_ITEMS,),
        (TILE_ITEMS,),
        PIXEL=U8,
        REAL=F64,
        CHANNELS=blank.size,
        BILINEAR=True,
        MATRIX_ROWS=2,
        TILE=TILE,
        ITEMS=TILE_ITEMS,
        CHUNKS=STAGED_BYTES * blank.size // 16,
    )


@launcher("remap")
def remap(job: Job) -> None:
    _sample(job, job.inputs[1], job.inputs[2], 0)


@launcher("warp_affine", "warp_perspective")
def warp(job: Job) -> None:
    (src, matrix, _), inverse = job.inputs, job.scratch((3, 3), F64)
    bias = np.float64(0 if job.attributes["bilinear"] else TIE_BREAKER)
    entries = matrix.numbers and ByValue(matrix.numbers, matrix.dtype)
    args = [entries or matrix, inverse, *src.shape[:2], *job.outputs[0].shape[:2], bias]
    defines: dict[str, Any] = {
        "T": matrix.dtype,
        "ROWS": matrix.shape[0],
        "BY_VALUE": bool(entries),
    }
    job.launch("geometry/invert.cl", "invert", args, (1,), (1,), **defines)
    if _suits_tiles(job):
        _warp_tiles(job, inverse)
    else:
        _sample(job, inverse, inverse, matrix.shape[0])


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
