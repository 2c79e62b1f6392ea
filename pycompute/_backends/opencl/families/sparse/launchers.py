"""Sparse products and triangular solves, whose work is shared out from the row pointers."""

from typing import Any, NamedTuple

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I64, DType
from pycompute._ops.sparse.csr import Array

MULTIPLY, PROMOTE = "sparse/multiply.cl", "sparse/promote.cl"
SEGMENT = 64  # the most terms that a work-item of a product adds up
# The work-items of a group, and the terms of each.
BLOCKS = [(512, 4), (256, 4), (128, 4), (128, 8), (256, 8), (64, 8), (256, 2), (64, 4)]
SHORT_ROW, TEAM, TEAM_ROW = 32, 32, 2048  # see solve.cl


def types(dtype: DType) -> dict[str, Any]:
    return {"T": dtype, "REAL": np.finfo(dtype).dtype, "COMPLEX": dtype.kind == "c"}


def _factor(job: Job, name: str) -> ByValue:
    dtype, (real, imaginary) = job.outputs[0].dtype, job.attributes[name]
    return ByValue((real, imaginary) if dtype.kind == "c" else (real,), np.finfo(dtype).dtype)


def _as_columns(view: ArrayRef) -> ArrayRef:
    return view if view.ndim == 2 else view.with_last_axis(view.dtype.itemsize)


def on_host(view: ArrayRef) -> Array:
    assert view.values is not None
    return view.values


def _pointers_of(lengths: Array) -> Array:
    return np.concatenate([np.zeros(1, I64), lengths.cumsum(dtype=I64)])


def _cut(pointers: Array, longest: int) -> tuple[Array, Array]:
    """Pointers to pieces of the ranges, and how many each range has. An empty one has one."""
    counts = np.maximum(-(-np.diff(pointers) // longest), 1)
    firsts = _pointers_of(counts)
    if firsts[-1] == len(counts):
        return pointers, counts
    starts = np.repeat(pointers[:-1] - firsts[:-1] * longest, counts)
    return np.append(starts + np.arange(firsts[-1]) * longest, pointers[-1]), counts


class _Round(NamedTuple):
    """Sums of segments. Rows with several leave partial sums to the next round."""

    starts: Array
    targets: Array | None  # see multiply.cl
    partials: int


def _rounds(pointers: Array, team: int) -> list[_Round]:
    """After the first round, a `team` of work-items may share a segment."""
    rounds: list[_Round] = []
    rows = np.arange(len(pointers) - 1, dtype=I64)
    while len(rows):
        starts, counts = _cut(pointers, SEGMENT * team if rounds else SEGMENT)
        is_cut = counts > 1
        if not rounds and not is_cut.any():
            return [_Round(starts, None, 0)]
        targets, pointers = np.repeat(rows, counts), _pointers_of(counts[is_cut])
        targets[np.repeat(is_cut, counts)] = ~np.arange(pointers[-1])
        rounds.append(_Round(starts, targets, int(pointers[-1])))
        rows = rows[is_cut]
    return rounds


def _vector_defines(job: Job) -> dict[str, Any]:
    dtype = job.outputs[0].dtype
    most_terms = job.device.local_bytes * 3 // 4 // dtype.itemsize
    shapes = [(job.group_up_to(width), items) for width, items in BLOCKS]
    shapes = [(width, max(items, 2 * SEGMENT // width)) for width, items in shapes]
    legal = [(width, items) for width, items in shapes if width * items <= most_terms]
    width, items = job.choose("block", legal[0], legal)
    return types(dtype) | {"WIDTH": width, "ITEMS": items, "SEGMENT": SEGMENT}


def _multiply_vector(job: Job, args: list[Any], starts: Array) -> None:
    defines = _vector_defines(job)
    width, items = defines["WIDTH"], defines["ITEMS"]
    # Empty rows count too, and a block leaves room for the segment that crosses its end.
    weights = np.maximum(np.diff(starts), 1)
    before = _pointers_of(weights)
    marks = np.arange(0, before[-1], width * items + 1 - weights.max())
    firsts = np.append(np.searchsorted(before, marks), len(weights))
    blocks = np.stack([firsts, starts[firsts]], axis=1)
    args = [*args, job.table(starts.astype(np.uint16)), job.table(blocks)]
    job.launch(MULTIPLY, "multiply_vector", args, (len(marks) * width,), (width,), **defines)


def _suits_teams(job: Job, pointers: Array) -> bool:
    return (
        not job.on_cpu
        and job.group_up_to(SEGMENT) == SEGMENT
        and np.diff(pointers).max() > SEGMENT**2
        and job.prefers("teams", unless_tuned="add_partials_group")
    )


def _add_in_teams(job: Job, args: list[Any], starts: Array) -> None:
    segments, shared = len(starts) - 1, np.flatnonzero(np.diff(starts) > SEGMENT).astype(I64)
    args = [*args, job.table(starts), segments, job.table(shared), len(shared)]
    size = len(shared) * SEGMENT + segments
    job.launch(MULTIPLY, "add_in_teams", args, (size,), (SEGMENT,), **_vector_defines(job))


def _sum_segments(job: Job, name: str, args: list[Any], starts: Array, columns: int) -> None:
    segments, lane_bits = len(starts) - 1, min((columns - 1).bit_length(), 5)
    args = [*args, job.table(starts), segments, columns, lane_bits]
    size = (segments << lane_bits, -(-columns >> lane_bits))
    job.launch(MULTIPLY, name, args, size, (128, 1), any_group=True, **types(job.outputs[0].dtype))


@launcher("spmm")
def multiply(job: Job) -> None:
    values, indices, pointers, x, *addend = job.inputs
    out = _as_columns(job.outputs[0][job.window])
    y = _as_columns(addend[0][job.window]) if addend else out
    rows, columns = job.window[0], out.shape[1]
    scaling = [_factor(job, "alpha"), _factor(job, "beta"), int(any(job.attributes["beta"]))]
    x = _as_columns(x[(slice(None), *job.window[1:])])
    source: list[Any] = [values, indices, int(job.attributes["conjugated"]), x]
    own_pointers = on_host(pointers)[rows.start : rows.stop + 1]
    in_teams = columns == 1 and _suits_teams(job, own_pointers)
    for index, each in enumerate(_rounds(own_pointers, SEGMENT if in_teams else 1)):
        partials = job.scratch((each.partials, columns), out.dtype) if each.partials else out
        targets = [pointers, 0] if each.targets is None else [job.table(each.targets), 1]
        args = [*source, out, y, *scaling, partials, *targets]
        if index and in_teams:
            _add_in_teams(job, args, each.starts)
        elif index:
            _sum_segments(job, "add_partials", args, each.starts, columns)
        elif columns == 1 and not job.on_cpu:
            _multiply_vector(job, args, each.starts)
        else:
            _sum_segments(job, "multiply_columns", args, each.starts, columns)
        source = [partials]


@launcher("promote_to_complex")
def promote(job: Job) -> None:
    source, out = _as_columns(job.inputs[0]), _as_columns(job.outputs[0])
    parts: dict[str, Any] = {
        "PART": np.finfo(source.dtype).dtype,
        "PARTS": 1 + (source.dtype.kind == "c"),
    }
    size, defines = out.shape[::-1], types(out.dtype) | parts
    args = [source, out, *size]
    job.launch(PROMOTE, "promote_to_complex", args, size, (1, 128), any_group=True, **defines)


@launcher("spsv")
def solve(job: Job) -> None:
    """A wide level is a launch of many groups, and a run of narrow ones is a launch of one."""
    values, indices, order, pointers, levels, b = job.inputs
    x = _as_columns(job.outputs[0])
    lengths = np.diff(on_host(pointers))
    width = job.folding_items
    team = min(TEAM, width)
    defines: dict[str, Any] = types(x.dtype) | {
        "WIDTH": width,
        "HAS_LONG_ROWS": int(lengths.max() > SHORT_ROW),
        "SHORT_ROW": SHORT_ROW,
        "TEAM": team,
        "TEAM_ROW": TEAM_ROW,
    }
    # Teams take their rows in turns, so a batch should not have many of those.
    long_share = max(float(np.mean(lengths > SHORT_ROW)), 1 / width)
    starts, counts = _cut(on_host(levels), min(width, int(2 * width // team / long_share)))
    is_wide = counts > 2
    begins_launch = is_wide | np.append(True, is_wide[:-1])
    bounds = np.append(_pointers_of(counts)[:-1][begins_launch], len(starts) - 1).tolist()
    batches = job.table(starts)
    system = [values, indices, int(job.attributes["conjugated"]), x, values[indices.size :]]
    system += [pointers, order, _as_columns(b), _factor(job, "alpha")]
    for first, end, wide in zip(bounds, bounds[1:], is_wide[begins_launch], strict=False):
        groups, count = (end - first, 1) if wide else (1, end - first)
        job.launch(
            "sparse/solve.cl",
            "solve_batches",
            [*system, batches[first:], count],
            (groups * width, x.shape[1]),
            (width, 1),
            **defines,
        )
