"""The driver for separable windows that are too large for the stencil driver: see bands.cl."""

import math

import numpy as np

from pycompute._backends.opencl.families.filters.stencil import VECTOR_BYTES, Operands
from pycompute._backends.opencl.lowering.by_value import ByValue, scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import U8

RUN = 32
LONGEST = 64  # side, since an item keeps a row's run and a column's in registers
MOST_STEPS = 16  # of a band. Each band folds the rows above it again, but short ones share out well
BANDS_PER_UNIT = 12


def _items(operands: Operands) -> int:
    """Whole runs of every channel."""
    return RUN * (4 // operands.channels * operands.channels)


def _local_bytes(operands: Operands) -> int:
    """A little more than the kernel declares."""
    elements = _items(operands) + operands.size[1] * operands.channels
    tile_row = elements * operands.source.dtype.itemsize + 3 * VECTOR_BYTES
    return RUN * (tile_row + 4 * _items(operands) + 16)


def suits_bands(job: Job, operands: Operands) -> bool:
    return (
        not job.on_cpu
        and operands.suits_tiles
        and max(operands.size) <= LONGEST
        and _items(operands) <= min(job.max_group, job.device.max_items[0])
        and _local_bytes(operands) <= job.device.local_bytes
        and job.prefers("bands", unless_tuned="rows")
    )


def launch_bands(
    job: Job, file: str, operands: Operands, taps: ByValue | None = None, **defines: Define
) -> None:
    """Run the filter that `families/<file>` defines."""
    (top, bottom, left, right), items = operands.window, _items(operands)
    start = left - left % (VECTOR_BYTES // operands.source.dtype.itemsize)
    across, steps = math.ceil((right - start) / items), math.ceil((bottom - top) / RUN)
    each = min(math.ceil(across * steps / (BANDS_PER_UNIT * job.device.units)), MOST_STEPS)
    defines |= {"HEIGHT": operands.size[0], "WIDTH": operands.size[1], **operands.types}
    defines |= {"TAPS": len(taps.numbers) if taps else 0, "TAP": taps.dtype if taps else U8}
    counts = operands.margin, np.uint32(across), np.int32(each * RUN)
    job.launch(
        file,
        "fold_bands",
        [*operands.image, operands.outputs[0], taps or scalar(0, U8), *operands.window, *counts],
        (across * math.ceil(steps / each) * items,),
        (items,),
        any_group=False,
        CHANNELS=operands.channels,
        RUN=RUN,
        ITEMS=items,
        UNROLL=job.device.target is not GPUTarget.CPU,
        **defines,
    )
