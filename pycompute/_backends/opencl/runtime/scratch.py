"""Working memory that runs reuse, without ever making one wait for another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import pyopencl as cl

from pycompute._pycompute import OUT_OF_ORDER, is_pending

MOST_KEPT_BYTES = 256 << 20
MOST_KEPT_BUFFERS = 16


class Allocator(Protocol):
    def new_buffer(self, size: int) -> cl.Buffer: ...


@dataclass(eq=False, slots=True)
class Scratch:
    buffer: cl.Buffer
    size: int
    lane: int = OUT_OF_ORDER  # of the run that had it last
    event: cl.Event | None = None  # the end of that run

    def is_free(self, lane: int, waits: Sequence[cl.Event]) -> bool:
        """Whether a run that starts in this lane after these events would have it alone."""
        if self.event is None or lane == self.lane != OUT_OF_ORDER:
            return True
        return self.event in waits or not is_pending(self.event)


class ScratchPool:
    """Calls share their device's pool. A kernel's own pool keeps its last buffer, however large."""

    def __init__(self, *, is_shared: bool) -> None:
        self._is_shared = is_shared
        self._kept: list[Scratch] = []

    def take(self, size: int, lane: int, waits: Sequence[cl.Event], device: Allocator) -> Scratch:
        for each in self._kept:
            if each.size >= size and each.is_free(lane, waits):
                return each
        if self._is_shared and size > MOST_KEPT_BYTES:
            return Scratch(device.new_buffer(size), size)
        # Those that are free are too small. The driver frees a busy one when its run ends.
        kept = self._kept = [each for each in self._kept if not each.is_free(lane, waits)]
        while kept and (
            len(kept) >= MOST_KEPT_BUFFERS
            or size + sum(each.size for each in kept) > MOST_KEPT_BYTES
        ):
            del kept[0]
        kept.append(Scratch(device.new_buffer(size), size))
        return kept[-1]
