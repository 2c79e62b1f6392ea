"""Grouping launches into stages, inside which results are handed on strip by strip."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pycompute._core.graph import Launch, Read, copy
from pycompute._core.tensor import Tensor

# A smaller result stays in the cache anyway, and a shorter one makes too few strips.
LEAST_FUSED_BYTES = 128 << 10
LEAST_FUSED_ROWS = 16


class Stage(NamedTuple):
    launches: list[Launch]
    in_strips: set[Launch]  # those whose results never exist whole


def _readers(launches: Sequence[Launch]) -> dict[Launch | None, list[tuple[Launch, Read]]]:
    readers = defaultdict(list)
    for step in launches:
        for read in step.reads:
            readers[read.tensor.producer].append((step, read))
    return readers


def separate_outputs(
    launches: Sequence[Launch], outputs: Sequence[Tensor], *, windowed: bool
) -> list[Tensor]:
    """Copy each output that a launch cannot write straight into the caller's array.

    Those are inputs, repeats and, where a run may write only a window, results that another launch
    reads beyond it.
    """
    readers = _readers(launches)
    separate: dict[Tensor, None] = {}
    for tensor in outputs:
        shared = tensor in separate or (windowed and readers[tensor.producer])
        separate[copy(tensor) if tensor.producer is None or shared else tensor] = None
    return list(separate)


def _works_by_rows(step: Launch) -> bool:
    heights = {tensor.shape[:1] for tensor in step.outputs}
    has_work = all(tensor.size for tensor in step.outputs)
    return bool(step.cuts) and not step.forks and len(heights) == 1 and has_work


def _pays(step: Launch) -> bool:
    large = sum(tensor.nbytes for tensor in step.outputs) >= LEAST_FUSED_BYTES
    return large and step.outputs[0].shape[0] >= LEAST_FUSED_ROWS


def make_stages(
    launches: Sequence[Launch], outputs: Sequence[Tensor], *, fused: bool
) -> list[Stage]:
    """Each launch runs as late as it can, and joins its readers' stage if they all allow it."""
    readers = _readers(launches)
    final = {tensor.producer for tensor in outputs}
    depth: dict[Launch, int] = {}  # how many stages must follow
    group = {step: {step} for step in launches}
    in_strips = set()
    for step in reversed(launches):
        depths = {depth[reader] for reader, _ in readers[step]}
        local = all(read.rows.size and _works_by_rows(reader) for reader, read in readers[step])
        if (
            fused
            and step not in final
            and len(depths) == 1
            and local
            and _works_by_rows(step)
            and _pays(step)
        ):
            depth[step] = depths.pop()
            in_strips.add(step)
            joined = {step}.union(*(group[reader] for reader, _ in readers[step]))
            group.update(dict.fromkeys(joined, joined))
        else:
            depth[step] = max(depths, default=-1) + 1
    members: dict[int, list[Launch]] = defaultdict(list)
    for step in sorted(launches, key=lambda step: -depth[step]):
        members[id(group[step])].append(step)
    return [Stage(steps, in_strips.intersection(steps)) for steps in members.values()]
