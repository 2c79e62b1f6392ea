"""The parameters of a row reduction: their defaults, candidates and limits."""

from typing import NamedTuple

from pycompute._backends.opencl.families.numbers import power_of_two_from
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.settings import (
    MAX_GROUPS,
    Choice,
    FetchPolicy,
    RowWiseReductionParameters,
)

POLICIES: list[str] = list(FetchPolicy)
GROUP = 256
ITEMS_FOR_EACH_CPU_UNIT = 64
ITEMS_FOR_EACH_GPU_UNIT = 16384  # several rounds, so that the last matters little
LEAST_PACKS, MOST_PACKS = 16, 256  # of one work-item in one segment
LOAD_BYTES = 16
LONG = 64  # a line whose tail costs little beside its whole packs


class Lines(NamedTuple):
    """The whole of what is folded. Nothing else may affect the order of a sum."""

    total: int
    length: int
    itemsize: int
    across: bool  # neighbouring lines are closer in memory than neighbouring elements
    partial_bytes: int  # of what one work-item has found


def span_of(job: Job, lines: Lines, simd_width: int, lanes: int) -> int:
    """The length of a segment: short enough to fill the device, and to keep sums accurate."""
    wanted = job.device.units * (ITEMS_FOR_EACH_CPU_UNIT if job.on_cpu else ITEMS_FOR_EACH_GPU_UNIT)
    packs = -(-lines.length // (simd_width * lanes))
    segments = max(wanted // max(lines.total * lanes, 1), -(-packs // MOST_PACKS), 1)
    if packs < 2 * LEAST_PACKS:
        segments = 1
    return -(-max(-(-packs // segments), 1) // LEAST_PACKS) * LEAST_PACKS * simd_width * lanes


def local_bytes(lines: Lines, p: RowWiseReductionParameters, unroll: int = 1) -> int:
    staged = unroll * p.simd_width * lines.itemsize * (p.fetch_policy == FetchPolicy.LOCAL)
    return p.local_size_0 * p.local_size_1 * (staged + lines.partial_bytes * (p.local_size_1 > 1))


def _exceeded_limit(job: Job, lines: Lines, p: RowWiseReductionParameters) -> str | None:
    items, needed = p.local_size_0 * p.local_size_1, local_bytes(lines, p)
    if items > job.max_group:
        return (
            f"local_size_0 * local_size_1 is {items}, above the work-group limit of {job.max_group}"
        )
    names = ("local_size_0", "local_size_1")[:: 1 if lines.across else -1]
    for name, most in zip(names, job.device.max_items, strict=False):
        if getattr(p, name) > most:
            return f"{name} is {getattr(p, name)}, above the work-item limit of {most}"
    if needed > job.device.local_bytes:
        return (
            f"these parameters need {needed} bytes, above the local memory limit of"
            f" {job.device.local_bytes}"
        )
    return None


def _decoded(job: Job, lines: Lines, choice: Choice) -> RowWiseReductionParameters:
    """A choice counts groups for each compute unit, and 0 is as many as there is work for."""
    simd_width, rows, lanes, groups, policy = choice
    segments = -(-lines.length // span_of(job, lines, simd_width, lanes))
    needed = min(max(-(-lines.total * max(segments, 1) // rows), 1), MAX_GROUPS)
    groups = min(groups * job.device.units or needed, needed)
    return RowWiseReductionParameters(simd_width, rows, lanes, groups, POLICIES[policy])


def _default(job: Job, lines: Lines) -> Choice:
    group = job.group_up_to(min(GROUP, job.device.max_items[1]))
    if job.on_cpu:
        return 4, min(group, 16), 1, 0, 0
    widest = LOAD_BYTES // lines.itemsize
    if lines.across:
        rows = min(max(lines.total, 1), 64, group)
        lanes = min(power_of_two_from(lines.length // 32), group // power_of_two_from(rows))
        simd_width = widest if rows >= 32 and lines.length >= LONG else 1
        return simd_width, rows if rows < 64 else group // lanes, lanes, 0, 0
    simd_width = next(n for n in (widest, 2, 1) if lines.length % n == 0 or lines.length > LONG)
    packs_each = 4 if simd_width == widest and lines.length <= LONG else 8
    lanes = min(power_of_two_from(-(-lines.length // (simd_width * packs_each))), group)
    return simd_width, group // lanes, lanes, 0, 0


def default_parameters(job: Job, lines: Lines) -> RowWiseReductionParameters:
    return _decoded(job, lines, _default(job, lines))


def _candidates(default: Choice) -> list[Choice]:
    simd_width, rows, lanes, _, _ = default
    items = rows * lanes
    other_lanes = [
        n for n in (lanes // 2, lanes * 2, lanes // 4, lanes * 4, 32, 1) if 0 < n <= items
    ]
    return [
        *((simd_width, items // n, n, 0, 0) for n in other_lanes),
        *((simd_width, rows, lanes, groups, 0) for groups in (8, 32)),
        *((simd_width, n, lanes, 0, 0) for n in (rows // 2, rows * 2) if n),
        *((n, rows, lanes, 0, 0) for n in (4, 2, 8, 1, 16)),
        *((simd_width, rows, lanes, 0, policy) for policy in (1, 2)),
    ]


def choose_parameters(job: Job, lines: Lines) -> RowWiseReductionParameters:
    """The user's, or else the tuner's or the default. The recipe records them."""
    chosen = job.settings.rows
    if chosen is None:
        default = _default(job, lines)
        legal = [
            each
            for each in _candidates(default)
            if not _exceeded_limit(job, lines, _decoded(job, lines, each))
        ]
        # The passes of a pipeline share a choice only if they share a default.
        name = "rows_" + "x".join(map(str, default[:3]))
        chosen = _decoded(job, lines, job.choose(name, default, legal))
    elif excess := _exceeded_limit(job, lines, chosen):
        raise ValueError(f"{excess} on {job.device.name}")
    job.recipe.rows = job.recipe.rows or chosen
    return chosen
