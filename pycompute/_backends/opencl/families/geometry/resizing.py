"""Changing an image's size."""

from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32, U32, DType
from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.options import code_of

NEAREST, BILINEAR, AREA = map(code_of, Interpolation)
WEIGHT_BITS = 14
GROUP = (64, 4)


def _taps(part: slice, n: int, m: int, kind: int, dtype: DType) -> np.ndarray[Any, Any]:
    """The table that resize.cl reads, from n to m pixels. See csrc/image/resize/taps.h."""
    i = np.arange(part.start, part.stop, dtype=np.int64)[:, None]
    if kind == NEAREST:
        return np.asarray((2 * i + 1) * n // (2 * m), np.int32)
    if kind == BILINEAR:
        first, past = np.divmod(np.clip((2 * i + 1) * n - m, 0, 2 * m * (n - 1)), 2 * m)
        count, head, body, total = 1 + (past > 0), 2 * m - past, 2 * m, 2 * m
    else:
        first = i * n // m
        count, head, body, total = -(-(i + 1) * n // m) - first, (first + 1) * m - i * n, m, n
    running = np.minimum(head + np.arange(count.max()) * body, total)
    if dtype == F32:
        weights = (np.diff(running, prepend=0) / total).astype(F32).view(np.int32)
    else:
        weights = np.diff(((running << WEIGHT_BITS) + total // 2) // total, prepend=0)
    return np.hstack([first, count, weights]).astype(np.int32)


@launcher("resize")
def resize(job: Job) -> None:
    src, whole = job.inputs[0], job.outputs[0]
    out, kind = whole[job.window[:2]], job.attributes["interpolation"]
    tables = [
        job.table(_taps(job.window[axis], src.shape[axis], whole.shape[axis], kind, src.dtype))
        for axis in (1, 0)
    ]
    few = max(job.attributes["taps"]) <= 2
    job.launch(
        "geometry/resize.cl",
        "resize",
        [as_rows(src), *tables, as_rows(out), out.shape[1], out.shape[0]],
        (out.shape[1], out.shape[0]),
        GROUP,
        any_group=True,
        T=src.dtype,
        CHANNELS=channels_of(src),
        TAPS=1 if kind == NEAREST else 2 if few else 0,
    )


@launcher("resize_mean")
def resize_mean(job: Job) -> None:
    src, whole, (rows, columns) = job.inputs[0], job.outputs[0], job.window[:2]
    (height, width), (new_height, new_width) = src.shape[:2], whole.shape[:2]
    first = columns.start * width // new_width
    needed = as_rows(src[:, first : -(-columns.stop * width // new_width)])
    out = as_rows(whole[rows, columns])
    (count, length), source_length = out.shape, needed.shape[1]
    sums = job.scratch((count, source_length), F32 if src.dtype == F32 else U32)
    down = [needed, sums, source_length, rows.start, count, height, new_height]
    across = [sums, out, length, count, first, columns.start, channels_of(src)]
    for name, args, items in (
        ("sum_down", down, source_length),
        ("sum_across", [*across, width, new_width, height * width], length),
    ):
        job.launch(
            "geometry/resize_mean.cl",
            name,
            args,
            (items, count),
            (128, 1),
            any_group=True,
            T=src.dtype,
        )
