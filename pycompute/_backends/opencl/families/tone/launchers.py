"""Otsu's level, equalisation and CLAHE."""

import math
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.families.statistics.tallies import clear_totals, count_slots
from pycompute._backends.opencl.lowering.by_value import ByValue, scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I64, U32

CLAHE = "tone/clahe.cl"
BAND_PIXELS = 16384  # that a group counts; fewer would not pay for its tallies
ITEM_ROWS = 4


def _from_counts(job: Job, name: str) -> None:
    (counts,), (out,), items = job.inputs, job.outputs, job.folding_items
    job.launch("tone/counts.cl", name, [counts, out], (items,), (items,), T=out.dtype, ITEMS=items)


@launcher("otsu_level")
def otsu_level(job: Job) -> None:
    job.require_float64()
    _from_counts(job, "otsu_level")


@launcher("equalizing_table")
def equalizing_table(job: Job) -> None:
    _from_counts(job, "equalizing_table")


def _clahe_defines(job: Job) -> dict[str, Any]:
    dtype = job.inputs[0].dtype
    slots = count_slots(job, 256**dtype.itemsize)
    return {"T": dtype, "ITEMS": job.folding_items, "SLOTS": slots, "ITEM_ROWS": ITEM_ROWS}


def _quotient(a: int, b: int) -> ByValue:
    return scalar(float(np.float32(a) / np.float32(b)))


@launcher("clahe_tables")
def clahe_tables(job: Job) -> None:
    """It makes all the tables for any window, since no user's window is one of this pass."""
    src, tables, items = as_rows(job.inputs[0]), job.outputs[0], job.folding_items
    (rows, columns, levels), defines = tables.shape, _clahe_defines(job)
    height, width = job.attributes["tile_height"], job.attributes["tile_width"]
    counts = job.scratch((rows * columns, levels), U32)
    clear_totals(job, CLAHE, counts, **defines)
    band_rows = -(-BAND_PIXELS // width)
    bands = -(-height // band_rows)
    args = [src, *src.shape[::-1], counts, columns, width, height, bands, band_rows]
    job.launch(CLAHE, "count_tiles", args, (rows * columns * bands * items,), (items,), **defines)
    most = scalar(math.floor(job.attributes["most"]), I64)
    args = [counts, tables, columns, height * width, most, _quotient(levels - 1, height * width)]
    job.launch(CLAHE, "make_tables", args, (rows * columns * items,), (items,), **defines)


@launcher("clahe_blend")
def clahe_blend(job: Job) -> None:
    (src, tables), (rows, columns, *_) = job.inputs, job.window
    scales = [_quotient(1, job.attributes[side]) for side in ("tile_width", "tile_height")]
    arrays = [as_rows(src), tables, as_rows(job.outputs[0])]
    box = columns.start, columns.stop, rows.start, rows.stop
    job.launch(
        CLAHE,
        "blend",
        [*arrays, tables.shape[1], tables.shape[0], *scales, *box],
        (columns.stop - columns.start, -(-(rows.stop - rows.start) // ITEM_ROWS)),
        (64, 4),
        any_group=True,
        **_clahe_defines(job),
    )
