"""Erosion and dilation."""

from dataclasses import replace
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.filters.bands import launch_bands, suits_bands
from pycompute._backends.opencl.families.filters.stencil import launch_stencil, operands_of
from pycompute._backends.opencl.families.rank.keys import (
    GROUP,
    Neighbourhoods,
    neighbourhoods_of,
    padded_keys,
)
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._ops.options import BorderMode, code_of

LONGEST_TILED = 15
FOOTPRINT_ROWS = 8  # for each item


def _fold_in_two_passes(job: Job, around: Neighbourhoods) -> None:
    (rows, columns), (height, width) = around.out.shape, around.size
    each = job.choose("rows", (2 if job.on_cpu else 4,), [(4,), (8,), (16,)])[0]
    top = around.top - around.above
    source = around.source[max(top, 0) : top + rows + height - 1]
    folded = source.shape[0]
    folds = job.scratch((folded, -(-columns // 32) * 32), source.dtype)
    reach = map(np.int32, (around.before, width - 1 - around.before, around.channels))
    across = [source, folds, *source.shape, around.left, around.left + columns, *reach]
    down = [folds, around.out, rows, columns, folded - 1, min(top, 0), np.int32(height)]
    for name, args, count in (("fold_rows", across, folded), ("fold_columns", down, rows)):
        grid = (columns, -(-count // each)), GROUP
        job.launch(
            "rank/rectangle.cl", name, args, *grid, any_group=True, ROWS=each, **around.defines
        )


def _fold_rectangle(job: Job, around: Neighbourhoods) -> None:
    """A rectangle holds its anchor, so a replicated border changes none of its extremes."""
    job = replace(job, attributes={**job.attributes, "border": code_of(BorderMode.REPLICATE)})
    defines: dict[str, Any] = {**around.defines, "VALUE": around.defines["KEY"]}
    del defines["PIXEL"]  # which the drivers define
    operands = operands_of(job, around.source.dtype)
    is_centred = (around.above, around.before) == (around.size[0] // 2, around.size[1] // 2)
    # Each small size is a program of its own, which only pays on a CPU for the smallest.
    is_small = max(around.size) <= (5 if job.on_cpu else LONGEST_TILED)
    if is_centred and is_small and operands.suits_tiles:
        launch_stencil(job, "rank/rectangle_small.cl", operands, **defines)
    elif is_centred and suits_bands(job, operands):
        launch_bands(job, "rank/rectangle_bands.cl", operands, **defines)
    else:
        _fold_in_two_passes(job, around)


def _fold_footprint(job: Job, around: Neighbourhoods, footprint: ArrayRef) -> None:
    (rows, columns), has_sign = around.out.shape, footprint.dtype.kind == "f"
    keys = padded_keys(job, around, replicates=False, spare=FOOTPRINT_ROWS)
    footprint = job.in_memory(footprint)
    bits = np.dtype(f"u{footprint.dtype.itemsize}")
    mask = footprint.laid_out(footprint.shape, footprint.strides, dtype=bits)
    if job.attributes["mirrored"]:
        mask = mask[::-1, ::-1]
    images = keys, around.out, rows, columns, np.int32(around.channels)
    job.launch(
        "rank/footprint.cl",
        "fold_footprint",
        [*images, mask, *map(np.int32, (*around.size, has_sign))],
        (columns, -(-rows // FOOTPRINT_ROWS)),
        GROUP,
        any_group=True,
        MASK=bits,
        ROWS=FOOTPRINT_ROWS,
        **around.defines,
    )


@launcher("erode", "dilate")
def extreme(job: Job) -> None:
    around = neighbourhoods_of(job, greatest=job.primitive == "dilate")
    if len(job.inputs) > 1:
        _fold_footprint(job, around, job.inputs[1])
    else:
        _fold_rectangle(job, around)
