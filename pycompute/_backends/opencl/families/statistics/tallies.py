"""What the launchers of kernels that include statistics/tallies.cl share."""

from typing import Any

from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job

MOST_SLOTS, SLOT_BYTES = 4096, 8


def count_slots(job: Job, levels: int) -> int:
    """A power of two that leaves a quarter of local memory free."""
    fitting = job.device.local_bytes * 3 // 4 // SLOT_BYTES
    return 1 << min(levels, MOST_SLOTS, fitting).bit_length() - 1


def clear_totals(job: Job, file: str, totals: ArrayRef, **defines: Any) -> None:
    args = [totals.laid_out((totals.size,), (totals.dtype.itemsize,)), totals.size]
    job.launch(file, "clear_totals", args, (totals.size,), (256,), any_group=True, **defines)
