"""Turning the launches behind a planner's results into a plan."""

from collections.abc import Sequence

from pycompute._core.fusion import Stage, make_stages, merge_neighbours, separate_outputs
from pycompute._core.graph import Launch, Layout
from pycompute._core.memory import place_temporaries
from pycompute._core.placement import is_on_device
from pycompute._core.plan import Pass, Plan, Slot
from pycompute._core.reach import border_size, in_place_pairs, shared_axes, window_steps
from pycompute._core.tensor import Tensor, check_array_count, refuse_unlimited
from pycompute._core.trace import Trace


def launches_behind(outputs: Sequence[Tensor]) -> list[Launch]:
    """The launches that the outputs depend on, in the order in which they were made."""
    found: set[Launch] = set()
    pending = list(outputs)
    while pending:
        step = pending.pop().producer
        if step is not None and step not in found:
            found.add(step)
            pending.extend(read.tensor for read in step.reads)
    return sorted(found, key=lambda step: step.serial)


def release_captured(trace: Trace) -> None:
    """A finished graph is a cycle, which must not keep a sparse matrix's layouts alive."""
    read = {each.tensor for step in launches_behind(trace.outputs) for each in step.reads}
    others = {tensor for tensor in read if tensor.producer is None} - set(trace.inputs)
    if all(tensor.captured for tensor in others):  # or else a pipeline is still tracing it
        for tensor in others:
            tensor.source, tensor.guard, tensor.captured = None, None, False


def make_plan(trace: Trace) -> Plan:
    merge_neighbours(launches_behind(trace.outputs), trace.outputs)
    inputs, launches = trace.inputs, launches_behind(trace.outputs)
    windowed = shared_axes(launches, trace.outputs) is not None
    outputs = separate_outputs(launches, trace.outputs, windowed=windowed)
    launches = launches_behind(outputs)
    captured = _captured(launches, inputs)
    check_array_count(len(captured) + len(inputs) + sum(len(step.outputs) for step in launches))
    on_device = is_on_device([*inputs, *trace.given_outputs], captured)
    stages = make_stages(launches, outputs, fused=not on_device)
    launches = [step for stage in stages for step in stage.launches]
    operands = [*captured, *inputs, *outputs]
    offsets, temporary_bytes = place_temporaries(stages, set(outputs))
    index = {tensor: slot for slot, tensor in enumerate([*operands, *offsets])}

    layouts = _layouts(launches)
    names = dict(zip(outputs, trace.output_names, strict=True))
    slots = tuple(
        Slot(
            names.get(tensor, tensor.name),
            tensor.shape,
            tensor.dtype,
            tensor.constant,
            layouts.get(tensor, 0),
            offsets.get(tensor, 0),
        )
        for tensor in index
    )
    shared = shared_axes(launches, outputs) if windowed else None
    passes, empty_passes, ranges = _number_passes(stages, index)
    return Plan(
        passes=passes,
        empty_passes=empty_passes,
        stages=ranges,
        slots=slots,
        captured=tuple(tensor.source for tensor in captured),
        outputs=slots[len(operands) - len(outputs) : len(operands)],
        operand_count=len(operands),
        temporary_bytes=temporary_bytes,
        in_place=frozenset((index[a], index[b]) for a, b in in_place_pairs(launches, outputs)),
        parallelisable=shared is not None,
        shared_axes=shared or 0,
        steps=window_steps(outputs, shared or 0),
        border_size=border_size(launches, outputs),
        assemble=trace.assemble,
        lists=_lists(trace.outputs),
        unlimited=_unlimited(launches, outputs, cut=not on_device),
        copied_argument=trace.copied_argument(captured),
        guards=tuple(tensor.guard for tensor in captured if tensor.guard),
        reusable=trace.is_reusable(captured),
        on_device=on_device,
    )


def _captured(launches: Sequence[Launch], inputs: Sequence[Tensor]) -> list[Tensor]:
    read = dict.fromkeys(each.tensor for step in launches for each in step.reads)
    known = set(inputs)
    captured = [tensor for tensor in read if tensor.producer is None and tensor not in known]
    if not all(tensor.captured for tensor in captured):
        raise ValueError("an array that was traced in one call cannot be used in another")
    return captured


def _layouts(launches: Sequence[Launch]) -> dict[Tensor, int]:
    layouts: dict[Tensor, int] = {}
    for step in launches:
        uses: list[tuple[Tensor, Layout]] = [(read.tensor, read.layout) for read in step.reads]
        uses += [
            (tensor, write.layout) for tensor, write in zip(step.outputs, step.writes, strict=True)
        ]
        for tensor, layout in uses:
            layouts[tensor] = layouts.get(tensor, 0) | layout.value
    return layouts


def _lists(outputs: Sequence[Tensor]) -> tuple[tuple[int, int], ...]:
    position: dict[Tensor | None, int] = {tensor: index for index, tensor in enumerate(outputs)}
    totals = enumerate(tensor.total for tensor in outputs)
    return tuple((index, position[total]) for index, total in totals if total in position)


def _unlimited(launches: Sequence[Launch], outputs: Sequence[Tensor], *, cut: bool) -> str | None:
    """The spare rows of a list without a limit are never written, so nothing may see them."""
    refuse_unlimited(read.tensor for step in launches for read in step.reads)
    refuse_unlimited(each for each in outputs if not (cut and each.total in set(outputs)))
    return next((each.unlimited for each in outputs if each.unlimited), None)


def _number_passes(
    stages: Sequence[Stage], index: dict[Tensor, int]
) -> tuple[tuple[Pass, ...], tuple[Pass, ...], tuple[range, ...]]:
    passes: list[Pass] = []
    empty: list[Pass] = []
    ranges = []
    for stage in stages:
        numbered = [_number(step, index, step in stage.in_strips) for step in stage.launches]
        if any(tensor.size for tensor in stage.launches[0].outputs):
            ranges.append(range(len(passes), len(passes) + len(stage.launches)))
            passes += numbered
        else:
            empty += numbered
    return tuple(passes), tuple(empty), tuple(ranges)


def _number(step: Launch, index: dict[Tensor, int], in_strips: bool) -> Pass:
    return Pass(
        step.kernel,
        step.params,
        tuple(index[read.tensor] for read in step.reads),
        tuple(index[tensor] for tensor in step.outputs),
        tuple((read.rows, read.columns) for read in step.reads),
        step.steps,
        step.cost,
        step.forks,
        in_strips,
    )
