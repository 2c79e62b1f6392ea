"""Expressions: one launch for their elements, and at most two for a reduction."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import (
    DENSE,
    GROUP,
    MOST_CHANNELS,
    moves_of,
)
from pycompute._backends.opencl.families.expressions.operands import (
    Body,
    by_value,
    describe,
    pixels_in,
    row_alignment,
)
from pycompute._backends.opencl.families.numbers import power_of_two_from
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import with_merged_axes
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import type_name
from pycompute._graph.expressions import TRANSCENDENTALS, Reduction, Term
from pycompute._graph.tensors import DType, Shape

PACK_BYTES = 16
MANY_FUNCTIONS = 3
FEWEST_STEPS, MOST_STEPS = 4, 16  # packs that a work-item reduces, where there is a choice
MOST_SINGLE_STEPS = 32  # if those are single elements
ADJACENT_RESULTS = 32  # that neighbours work on, if those lie side by side in the inputs


def _pack_bytes(body: Body, views: Sequence[ArrayRef]) -> int:
    """Where arithmetic takes longer than memory, finding the arrays is shared by more elements."""
    is_heavy = sum(term.function in TRANSCENDENTALS for term in body.terms) >= MANY_FUNCTIONS
    are_words = all(row_alignment(view) >= PACK_BYTES for view in views)
    return 2 * PACK_BYTES if is_heavy and are_words else PACK_BYTES


def _elements(job: Job, body: Body, inputs: Sequence[ArrayRef]) -> None:
    views = [view[job.window] for view in (*inputs, *job.outputs)]
    views = with_merged_axes(views, 0, views[0].ndim)
    if views[0].ndim == 1 or views[0].shape[-1] > MOST_CHANNELS:
        views = [view.with_last_axis() for view in views]
    *rows, width, _ = views[0].shape
    (nbytes,) = job.choose("work", (_pack_bytes(body, views),), [(8,), (16,), (32,), (64,)])
    pixels = pixels_in(nbytes, views, width) if moves_of(views[-1]) & DENSE else 1
    packs = math.prod(rows) * -(-width // pixels)
    args, defines = describe(job, body, views[: len(inputs)], views[len(inputs) :], pixels)
    grid = (packs,), (GROUP,)
    job.launch(
        "expressions/elements.cl", "elements", [*args, packs], *grid, any_group=True, **defines
    )


def _neutral(function: str, dtype: DType) -> Any:
    if function not in ("minimum", "maximum"):
        return int(function == "bitwise_and")  # which only booleans meet
    if dtype.kind == "b":
        return int(function == "minimum")
    if dtype.kind == "f":
        return math.inf if function == "minimum" else -math.inf
    return np.iinfo(dtype).max if function == "minimum" else np.iinfo(dtype).min


def _reduce(
    job: Job,
    body: Body,
    function: str,
    inputs: Sequence[ArrayRef],
    out: ArrayRef,
    adjacent: int,
    *,
    may_cut: bool,
) -> None:
    """Along the axes that the inputs have after those of `out`.

    The order of a sum follows from those axes and `adjacent` alone, and so not from the window.
    """
    inputs = with_merged_axes(inputs, out.ndim, inputs[0].ndim)
    *rows, width = inputs[0].shape[out.ndim :]
    pixels = pixels_in(PACK_BYTES, inputs, width) if adjacent == 1 else 1
    packs, items = math.prod(rows) * -(-width // pixels), job.folding_items
    team = min(power_of_two_from(packs // FEWEST_STEPS), max(items // adjacent, 1))
    span = team * (MOST_STEPS if pixels > 1 else MOST_SINGLE_STEPS) if may_cut else packs
    segments = -(-packs // span)
    parts = job.scratch((*out.shape, segments), out.dtype) if segments > 1 else out.with_last_axis()

    strides = (*parts.strides[:-1], *[0] * len(rows), parts.strides[-1])
    views = with_merged_axes([*inputs, parts.laid_out(inputs[0].shape, strides)], 0, out.ndim)
    views = [view.with_last_axis() for view in views]
    args, defines = describe(job, body, views[:-1], views[-1:], pixels)
    args += [by_value(_neutral(function, out.dtype), out.dtype), out.size, packs, span]
    job.launch(
        "expressions/reduction.cl",
        "reduction",
        [*args, np.int32(team), np.int32(1 if adjacent == 1 else items // team)],
        (-(-out.size * team // items) * segments * items,),
        (items,),
        T=out.dtype,
        COMBINE=f"{function}_{type_name(out.dtype)}",
        KEPT=views[0].ndim - len(rows) - 2,
        ITEMS=items,
        IN_BATCHES=pixels == 1 and not job.on_cpu,
        any_group=False,
        **defines,
    )
    if segments > 1:
        as_they_are = Body([Term("input", out.dtype, (0,))], (), (0,))
        _reduce(job, as_they_are, function, [parts], out, 1, may_cut=False)


def _reduction(
    job: Job, body: Body, inputs: Sequence[ArrayRef], shape: Shape, reduction: Reduction
) -> None:
    kept = [axis for axis in range(len(shape)) if axis not in reduction.axes]
    own = kept if reduction.keeps_axes else range(len(kept))
    window, out = tuple(job.window[axis] for axis in own), job.outputs[0].permuted(own)
    inputs = [view.permuted([*kept, *reduction.axes])[window] for view in inputs]
    adjacent = min(power_of_two_from(math.prod(shape[reduction.axes[-1] + 1 :])), ADJACENT_RESULTS)
    _reduce(job, body, reduction.function, inputs, out[window], adjacent, may_cut=True)


@launcher("expression")
def expression(job: Job) -> None:
    terms, numbers, results, shape, reduction = (
        job.attributes[name] for name in ("terms", "numbers", "results", "shape", "reduction")
    )
    body = Body([Term(*each) for each in terms], numbers, results)
    inputs = [job.in_memory(view).broadcast_to(shape) for view in job.inputs]
    if reduction is None:
        _elements(job, body, inputs)
    else:
        _reduction(job, body, inputs, shape, Reduction(*reduction))
