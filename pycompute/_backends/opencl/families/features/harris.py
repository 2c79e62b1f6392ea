"""The Harris response, and the spaced peaks of a map of scores."""

import math
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I16, I32, I64, U8, U32
from pycompute._pycompute import computed, pinned

SHORT_BLOCK = 9  # as on the CPU, since longer ones are rounded differently
LINE = 512  # the column sums that a group holds, at least twice the longest block
MERGED_RUNS = 8
ROUNDS = 10
AROUND = 2  # the cells on each side of its own in which a peak has neighbours


@launcher("harris_score")
def harris_score(job: Job) -> None:
    src, window = as_rows(job.inputs[0]), job.window[:2]
    dst = as_rows(job.outputs[0])[window]
    block, size, (height, width) = job.attributes["block"], job.attributes["size"], src.shape
    (top, bottom), (left, right) = (
        (max(part.start - block // 2, 0), min(part.stop + block // 2, length))
        for part, length in zip(window, src.shape, strict=True)
    )
    rows, columns = bottom - top, right - left
    slopes = job.scratch((rows, 2 * columns), I32 if size == 7 else I16)
    file, items = "features/harris.cl", min(job.folding_items, 128)
    each = 2 if job.on_cpu else 8
    defines: dict[str, Any] = {"SIZE": size, "SLIDES": block > SHORT_BLOCK}
    defines |= {"ROWS": each, "ITEMS": items, "LINE": LINE}
    args = [src, width, height, slopes, left, top, columns, rows]
    grid = columns, -(-rows // each)
    job.launch(file, "gradients", args, grid, (64, 4), any_group=True, **defines)

    span, (y, x) = LINE - block + 1, (part.start for part in window)
    args = [slopes, left, top, width, height, dst, x, y, dst.shape[1], np.int32(span)]
    args += [np.int32(block), scalar(job.attributes["k"]), scalar(job.attributes["scale"])]
    groups = dst.shape[0] * -(-dst.shape[1] // span)
    job.launch(file, "respond", args, (groups * items,), (items,), **defines)


def _cell_side(squared_distance: float) -> int:
    """Of a square whose opposite corners are too near for two peaks."""
    return math.isqrt(max(int(squared_distance) - 1, 0) // 2) + 1


@launcher("spaced_peaks")
def spaced_peaks(job: Job) -> None:
    (height, width), pixels = job.inputs[0].shape[:2], job.inputs[0].size
    scores = job.inputs[0].laid_out([pixels], [4])  # a temporary, so it is dense
    items, capacity = job.folding_items, max(height - 2, 0) * max(width - 2, 0)
    groups = min(pixels // (8 * items) + 1, 16 if job.on_cpu else 1024)

    def launch(name: str, *args: Any, groups: int = groups) -> None:
        file = "features/spaced_peaks.cl"
        job.launch(file, name, args, (groups * items,), (items,), ITEMS=items, WAYS=MERGED_RUNS)

    largest, count = job.scratch((groups,), I32), job.scratch((1,), U32)
    keys = job.scratch((2 * capacity,), I64)
    launch("survey", scores, pixels, largest, count)
    quality = scalar(job.attributes["quality"])
    launch("collect", scores, width, pixels, largest, quality, keys, count)
    launch("sort_runs", keys, count)
    run = items
    while run < capacity:
        launch("merge_runs", keys, capacity, count, run)
        run *= MERGED_RUNS

    squared_distance = job.attributes["squared_distance"]
    spaced = squared_distance > 1
    side = pinned(computed(_cell_side, squared_distance))
    rows, columns = (spaced * (-(-length // side) + 2 * AROUND) for length in (height, width))
    states, cells = job.scratch((capacity,), U8), job.scratch((3 * rows * columns,), U32)
    peaks = (
        keys,
        capacity,
        count,
        states,
        width,
        cells,
        side,
        columns,
        rows,
        scalar(squared_distance, I64),
    )
    launch("begin", *peaks)
    for turn in range(ROUNDS * spaced):
        launch("contend", *peaks, turn)
        launch("elect", *peaks, turn)
    tallies, (points, listed, total) = job.scratch((groups,), I64), job.outputs
    launch("tally", *peaks, tallies)
    if spaced:
        launch("walk", *peaks, tallies, groups, groups=1)
    launch("write_list", *peaks, tallies, points, listed, listed.size, total.broadcast_to((1,)))
