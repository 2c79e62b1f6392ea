"""A warp's inverse matrix, and the tiles in which a GPU warps bytes: see warp_tiles.cl."""

import math

import numpy as np

from pycompute._backends.opencl.families.images import as_rows, channels_of, margin_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F64, U8

TIE_BREAKER = 2**-26  # as in csrc/image/geometry/inverse.h
MOST_CHANNELS = 4  # that one work-item makes
TILE_COLUMNS, TILE_ITEMS = 64, 128
STAGED_PER_RESULT = 3  # bytes, which hold the source of a tile that is turned by any angle
LONGEST_STRIDE = 2**30  # since the kernel holds it in an int
CHUNK_BYTES = 16
BOX = np.dtype("V16")  # as in boxes.cl


def invert(job: Job, boxes: ArrayRef | None = None, **tiling: Define) -> ArrayRef:
    """With `boxes`, it also finds the source of each tile of the window."""
    (src, matrix, _), inverse = job.inputs, job.scratch((3, 3), F64)
    bias = np.float64(0 if job.attributes["bilinear"] else TIE_BREAKER)
    entries = matrix.numbers and ByValue(matrix.numbers, matrix.dtype)
    args = [entries or matrix, inverse, *src.shape[:2], *job.outputs[0].shape[:2], bias]
    down, across = boxes.shape if boxes else (1, 1)
    job.launch(
        "geometry/invert.cl",
        "invert",
        [*args, boxes or inverse, job.window[1].start, job.window[0].start, across],
        (across, down),
        (job.group_up_to(32 if boxes else 1), 1),
        any_group=False,
        T=matrix.dtype,
        MATRIX_ROWS=matrix.shape[0],
        BY_VALUE=bool(entries),
        **tiling,
    )
    return inverse


def _tile_rows(channels: int) -> int:
    return 64 if channels < 3 else 32


def _tile_bytes(channels: int) -> int:
    return _tile_rows(channels) * TILE_COLUMNS * channels


def _local_bytes(channels: int) -> int:
    """A little more than the kernel declares."""
    return (STAGED_PER_RESULT + 1) * _tile_bytes(channels) + (6 << 10)


def suits_tiles(job: Job) -> bool:
    src = job.inputs[0]
    return (
        not job.on_cpu
        and (src.dtype, job.attributes["bilinear"]) == (U8, True)
        and channels_of(src) <= MOST_CHANNELS
        and abs(src.strides[0]) <= LONGEST_STRIDE
        and _local_bytes(channels_of(src)) <= job.device.local_bytes
        and job.group_up_to(TILE_ITEMS) == TILE_ITEMS
        and job.prefers("tiles", unless_tuned="sample_group")
    )


def warp_tiles(job: Job) -> None:
    (src, matrix, blank), (rows, columns) = job.inputs, job.window[:2]
    source, out, channels = as_rows(src), as_rows(job.outputs[0]), blank.size
    across = math.ceil((columns.stop - columns.start) / TILE_COLUMNS)
    down = math.ceil((rows.stop - rows.start) / _tile_rows(channels))
    tiling = {
        "CHANNELS": channels,
        "TILE_COLUMNS": TILE_COLUMNS,
        "TILE_ROWS": _tile_rows(channels),
        "MOST_CHUNKS": STAGED_PER_RESULT * _tile_bytes(channels) // CHUNK_BYTES,
    }
    boxes = job.scratch((down, across), BOX)
    inverse = invert(job, boxes, **tiling)
    window = columns.start, rows.start, columns.stop, rows.stop
    counts = map(np.int32, (src.shape[1], src.shape[0], job.attributes["border"]))
    job.launch(
        "geometry/warp_tiles.cl",
        "warp_tiles",
        [source, inverse, boxes, blank, out, *window, *counts, margin_of(source)],
        (across * TILE_ITEMS, down),
        (TILE_ITEMS, 1),
        any_group=False,
        PIXEL=U8,
        REAL=F64,
        BILINEAR=True,
        MATRIX_ROWS=matrix.shape[0],
        ITEMS=TILE_ITEMS,
        IS_ALIGNED=source.alignment >= CHUNK_BYTES,
        IS_OUT_ALIGNED=out[:, columns.start * channels :].alignment >= CHUNK_BYTES,
        UNROLL=job.device.target is not GPUTarget.CPU,
        **tiling,
    )
