"""Changing an image's size."""

from dataclasses import replace

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.geometry.taps import filter_table, short_taps
from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F16, F32, F64, I16, U32
from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.geometry.resizing import Method

GROUP = (64, 4)
MOST_UNROLLED_CHANNELS = 4
MIDDLE_TYPES = {Method.FIXED: I16, Method.FLOAT32: F32, Method.FLOAT64: F64}


def _resize_with_few_taps(job: Job, kind: Interpolation) -> None:
    src, whole = job.inputs[0], job.outputs[0]
    out, channels = whole[job.window[:2]], channels_of(src)
    tables = [
        job.table(short_taps(job.window[axis], src.shape[axis], whole.shape[axis], kind, src.dtype))
        for axis in (1, 0)
    ]
    (height, width), dtype = out.shape[:2], src.dtype
    if kind == "nearest":
        dtype = np.dtype(f"u{dtype.alignment}")
        channels *= src.dtype.itemsize // dtype.itemsize
    source, result = (replace(as_rows(each), dtype=dtype) for each in (src, out))
    is_unrolled = channels <= MOST_UNROLLED_CHANNELS
    job.launch(
        "geometry/resize.cl",
        "resize",
        [source, *tables, result, width, height, channels],
        (width if is_unrolled else width * channels, height),
        GROUP,
        any_group=True,
        T=dtype,
        CHANNELS=channels if is_unrolled else 0,
        TAPS=1 if kind == "nearest" else 2 if max(job.attributes["taps"]) <= 2 else 0,
    )


def _resize_in_two_passes(job: Job, kind: Interpolation) -> None:
    src, whole, attributes = job.inputs[0], job.outputs[0], job.attributes
    channels, middle = channels_of(src), MIDDLE_TYPES[attributes["method"]]
    # Only integers must have the bytes of the CPU.
    middle = F32 if src.dtype in (F16, F32) and not job.device.has_float64 else middle
    tables, bits, needed = [], [], []
    for part, n, m in zip(job.window[:2], src.shape, whole.shape, strict=False):
        runs, weights, own_bits = filter_table(part, n, m, kind, attributes["antialias"], middle)
        start = int(runs[:, 0].min())
        needed.append(slice(start, int(runs.sum(1).max())))
        tables.append([job.table(runs - np.array([start, 0], np.int32)), job.table(weights)])
        bits.append(own_bits)
    source, out = as_rows(src[tuple(needed)]), as_rows(whole[job.window[:2]])
    first = 0 if attributes["down_first"] else 1
    shapes = (out.shape[0], source.shape[1]), (source.shape[0], out.shape[1])
    between = job.scratch(shapes[first], middle)
    for name, axis, read, made, more in (
        ("first_pass", first, source, between, []),
        ("resize", 1 - first, between, out, [source, *tables[0]]),
    ):
        size = made.shape[::-1]
        job.launch(
            "geometry/resize_filtered.cl",
            name,
            [read, *tables[axis], made, *size, channels, bits[axis], *more],
            size,
            GROUP,
            any_group=True,
            PIXEL=src.dtype,
            MIDDLE=middle,
            DOWN_FIRST=attributes["down_first"],
        )


@launcher("resize")
def resize(job: Job) -> None:
    kind = list(Interpolation)[job.attributes["interpolation"]]
    is_short = job.attributes["method"] == Method.SHORT
    (_resize_with_few_taps if is_short else _resize_in_two_passes)(job, kind)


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
