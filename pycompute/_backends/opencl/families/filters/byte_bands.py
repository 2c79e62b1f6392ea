"""The Gaussian of bytes on a GPU, whose terms are rounded one by one: see byte_bands.cl."""

import math
from collections.abc import Sequence

import numpy as np

from pycompute._backends.opencl.families.filters.stencil import VECTOR_BYTES, Operands
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F32, I32
from pycompute._pycompute import computed

RUN, ITEMS = 32, 128
SHORTEST = 5  # of the longer side. Below it, the stencil driver is faster
LOCAL_BYTES = 42 << 10  # at the most
ONE = 2**15  # as a tap
# Each band folds the rows above it again, but short ones share out well.
FEWEST_BANDS_PER_UNIT, MOST_BANDS_PER_UNIT, LEAST_STEPS = 4, 20, 8


def suits_byte_bands(job: Job, operands: Operands, *, unless_tuned: str) -> bool:
    return (
        not job.on_cpu
        and operands.suits_tiles
        and max(operands.size) >= SHORTEST
        and job.group_up_to(ITEMS) == ITEMS
        and job.device.local_bytes >= LOCAL_BYTES
        and job.prefers("bands", unless_tuned=unless_tuned)
    )


def _weights(down: Sequence[int], across: Sequence[int]) -> ByValue:
    """A row's fold has 6 fraction bits. A pair is under 2⁹, so the surplus only breaks ties."""
    return ByValue((*((tap + 2**-9) / 2**9 for tap in across), *(tap / ONE for tap in down)), F32)


def _offset_for(tap: float) -> int:
    """What adds a whole number and a half to the tap's term."""
    lowest_bit = int(tap) & -int(tap)
    return ONE // 2 // lowest_bit if lowest_bit else 0


def _offsets(down: Sequence[int]) -> ByValue:
    """A column's sum starts with half a level, less those whole numbers; only 14 bits of it count.

    The centre's offset is added to every row's fold, so a pair has two of it already.
    """
    centre, *pairs = offsets = [computed(_offset_for, tap) for tap in down]
    excess = sum(offset * tap // ONE for offset, tap in zip(offsets, down, strict=True))
    return ByValue(((32 - excess) % 2**14, centre, *(pair - 2 * centre for pair in pairs)), I32)


def launch_byte_bands(job: Job, operands: Operands, taps: ByValue) -> None:
    (height, width), (top, bottom, left, right) = operands.size, operands.window
    down, across = taps.numbers[: height // 2 + 1], taps.numbers[height // 2 + 1 :]
    bands = math.ceil((right - left + left % VECTOR_BYTES) / ITEMS)
    steps = math.ceil((bottom - top) / RUN)
    longest, shortest = (
        math.ceil(steps / max(count * job.device.units // bands, 1))
        for count in (FEWEST_BANDS_PER_UNIT, MOST_BANDS_PER_UNIT)
    )
    each = min(max(shortest, LEAST_STEPS), longest)
    numbers = _weights(down, across), _offsets(down), *operands.window, operands.margin
    job.launch(
        "filters/byte_bands.cl",
        "blur_bands",
        [*operands.image, operands.outputs[0], *numbers, np.int32(each * RUN)],
        (bands * ITEMS, math.ceil(steps / each)),
        (ITEMS, 1),
        any_group=False,
        HEIGHT=height,
        WIDTH=width,
        CHANNELS=operands.channels,
        RUN=RUN,
        ITEMS=ITEMS,
        IS_ALIGNED=operands.source.alignment >= VECTOR_BYTES,
        IS_OUT_ALIGNED=operands.outputs[0].alignment >= 4,
        UNROLL=job.device.target is not GPUTarget.CPU,
        **operands.types,
    )
