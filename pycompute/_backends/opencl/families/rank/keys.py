"""Images as rows of integers, which keys.cl compares."""

from dataclasses import dataclass

import numpy as np

from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import I32, I64, DType

GROUP = (64, 4)
PADDED_ROWS = 8  # for each item


@dataclass(frozen=True)
class Neighbourhoods:
    """Those of a window's pixels. Columns count elements."""

    source: ArrayRef
    out: ArrayRef  # only the window
    top: int  # of the window
    left: int
    channels: int
    size: tuple[int, int]
    above: int  # the rows and pixels of a neighbourhood before its anchor
    before: int
    defines: dict[str, Define]


def _integers_for(dtype: DType) -> DType:
    """Floats are only moved, so a device needs no float64."""
    return np.dtype(f"{'u' if dtype.kind in 'bu' else 'i'}{dtype.itemsize}")


def neighbourhoods_of(job: Job, *, greatest: bool) -> Neighbourhoods:
    image, (rows, columns) = job.inputs[0], job.window[:2]
    pixel, channels = _integers_for(image.dtype), channels_of(image)
    source, out = (
        each.laid_out(each.shape, each.strides, dtype=pixel)
        for each in map(as_rows, (image, job.outputs[0]))
    )
    size = job.attributes["height"], job.attributes["width"]
    above, before = ((side - job.attributes.get("mirrored", 0)) // 2 for side in size)
    left, right = columns.start * channels, columns.stop * channels
    defines: dict[str, Define] = {"PIXEL": pixel, "KEY": I64 if pixel == I64 else I32}
    defines |= {"HOLDS_FLOATS": image.dtype.kind == "f", "GREATEST": greatest}
    return Neighbourhoods(
        source, out[rows, left:right], rows.start, left, channels, size, above, before, defines
    )


def padded_keys(job: Job, around: Neighbourhoods, *, replicates: bool, spare: int = 0) -> ArrayRef:
    """The keys of all the neighbourhoods, and `spare` more rows that hold nothing."""
    (rows, columns), (height, width) = around.out.shape, around.size
    rows, columns = rows + height - 1, columns + (width - 1) * around.channels
    keys = job.scratch((rows + spare, -(-columns // 32) * 32), around.source.dtype)
    corner = around.top - around.above, around.left - around.before * around.channels
    shapes = *around.source.shape, rows, columns
    job.launch(
        "rank/padding.cl",
        "pad_keys",
        [around.source, keys, *shapes, *corner, np.int32(around.channels)],
        (columns, -(-rows // PADDED_ROWS)),
        GROUP,
        any_group=True,
        ROWS=PADDED_ROWS,
        REPLICATES=replicates,
        HOLDS_BOOLS=job.inputs[0].dtype.kind == "b",
        **around.defines,
    )
    return keys
