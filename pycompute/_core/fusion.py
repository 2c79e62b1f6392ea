"""Grouping launches into stages, inside which results are handed on strip by strip."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pycompute._core.graph import Launch, Read, copy
from pycompute._core.tensor import Tensor

# A smaller result stays in the cache anyway, and a shorter one makes too few strips.
LEAST_FUSED_BYTES = 128 << 10
LEAST_FUSED_ROWS = 16

# For a kernel and an element-wise one that reads all its results in any order, the kernel that does
# both in one loop and takes the parameters of both. Planners add to it.
MERGED: dict[tuple[str, str], str] = {}


class Stage(NamedTuple):
    launches: list[Launch]
    in_strips: set[Launch]  # those whose results never exist whole


def _readers(launches: Sequence[Launch]) -> dict[Launch | None, list[tuple[Launch, Read]]]:
    readers = defaultdict(list)
    for step in launches:
        for read in step.reads:
            readers[read.tensor.producer].append((step, read))
    return readers


def merge_neighbours(launches: Sequence[Launch], outputs: Sequence[Tensor]) -> None:
    """Let a launch take over the work of the one before it, if nothing else needs those results."""
    readers = _readers(launches)
    final = {tensor.producer for tensor in outputs}
    for first in launches:
        if first in final or len({reader for reader, _ in readers[first]}) != 1:
            continue
        second = readers[first][0][0]
        kernel = MERGED.get((first.kernel, second.kernel))
        if not kernel or {read.tensor for read in second.reads} != set(first.outputs):
            continue
        # The caller may give an element-wise output another layout, and cut it along more axes.
        layout = first.writes[0].layout
        if second in final and layout != second.writes[0].layout:
            continue
        second.kernel, second.reads, second.cuts = kernel, first.reads, first.cuts
        second.writes = [write._replace(layout=layout) for write in second.writes]
        second.params = first.params | second.params
        second.cost = max(first.cost, second.cost)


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
