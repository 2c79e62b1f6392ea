"""Letting temporaries share memory when their lifetimes do not meet."""

from collections.abc import Sequence

from pycompute._core.fusion import Stage
from pycompute._core.tensor import Tensor

ALIGNMENT = 64


def place_temporaries(
    stages: Sequence[Stage], outputs: set[Tensor]
) -> tuple[dict[Tensor, int], int]:
    """Each temporary's offset, and the bytes that all of them need. Strips take none."""
    timed = [(time, step) for time, stage in enumerate(stages) for step in stage.launches]
    last_read = {read.tensor: time for time, step in timed for read in step.reads}
    offsets: dict[Tensor, int] = {}
    live: list[tuple[int, int, int]] = []  # start, stop, and when it is last read
    total = 0
    for time, step in timed:
        live = [block for block in live if block[2] >= time]
        for tensor in step.outputs:
            if step in stages[time].in_strips:
                offsets[tensor] = 0
            if tensor in outputs or tensor in offsets:
                continue
            size = -(-tensor.nbytes // ALIGNMENT) * ALIGNMENT
            offset = 0
            for start, stop, _ in sorted(live):
                if offset + size <= start:
                    break
                offset = max(offset, stop)
            offsets[tensor] = offset
            live.append((offset, offset + size, last_read.get(tensor, time)))
            total = max(total, offset + size)
    return offsets, total
