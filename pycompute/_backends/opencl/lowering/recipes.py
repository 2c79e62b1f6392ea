"""Turning a plan into launches, for given strides, offsets and settings."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pycompute._core.plan import Pass, Plan
from pycompute._graph.tensors import Shape
from pycompute._backends.opencl.runtime.device import Device
from pycompute._backends.opencl.lowering.job import GroupTooLargeError, Job, Recipe
from pycompute._backends.opencl.families import Launcher
from pycompute._backends.opencl.families import launcher_of
from pycompute._backends.opencl.families import untyped
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.lowering.settings import Settings
from pycompute._backends.opencl.lowering.subnormals import refuse_if_flushed, warn_if_flushed
from pycompute._backends.opencl.lowering.view import MAX_ALIGNMENT, SCRATCH, BufferSlot, View, dense_strides


class Place(NamedTuple):
    """Where an operand's elements lie in its buffer."""

    offset: int
    strides: Shape
    base_alignment: int
    write_only: bool


def _views(plan: Plan, places: Sequence[Place | None]) -> list[View]:
    """An operand without a place is one of the plan's own constants."""
    views = []
    for index, slot in enumerate(plan.slots):
        dense = dense_strides(slot.shape, slot.dtype)
        if index >= plan.operand_count:
            views.append(View(SCRATCH, slot.offset, slot.shape, dense, slot.dtype))
        elif (place := places[index]) is None:
            values = np.asarray(plan.captured[index])
            views.append(View(BufferSlot(index), 0, slot.shape, dense, slot.dtype, values=values))
        else:
            offset, strides, base, _ = place
            views.append(View(BufferSlot(index), offset, slot.shape, strides, slot.dtype, base))
    return views


def _stand_ins(plan: Plan, places: Sequence[Place | None]) -> tuple[dict[int, View], int]:
    """Temporaries in place of write-only outputs, and where all the temporaries end.

    Many kernels read what they have written, which such a buffer does not allow.
    """
    stand_ins, end = {}, plan.temporary_bytes
    for index, (slot, place) in enumerate(zip(plan.slots, places, strict=False)):
        if place is None or not place.write_only:
            continue
        if index < plan.operand_count - len(plan.outputs):
            raise ValueError(f"{slot.name} is in a WRITE_ONLY buffer, which no kernel may read")
        start = -(-end // MAX_ALIGNMENT) * MAX_ALIGNMENT
        dense = dense_strides(slot.shape, slot.dtype)
        stand_ins[index] = View(SCRATCH, start, slot.shape, dense, slot.dtype)
        end = start + math.prod(slot.shape) * slot.dtype.itemsize
    return stand_ins, end


def _copy_out(job: Job) -> None:
    copy_view(job, job.inputs[0][job.window], job.outputs[0][job.window])


def _launch_within_limits(launch: Launcher, job: Job) -> None:
    """Starts again with smaller groups whenever a compiled kernel allows fewer work-items."""
    done = len(job.recipe.launches)
    try:
        launch(dataclasses.replace(job))
    except GroupTooLargeError as error:
        if not error.args[0]:
            raise ValueError(
                f"{job.kernel} needs larger work-groups than {job.device.name} has"
            ) from None
        del job.recipe.launches[done:]
        _launch_within_limits(launch, dataclasses.replace(job, max_group=error.args[0]))


def make_recipe(
    plan: Plan,
    places: Sequence[Place | None],
    windows: Sequence[Sequence[tuple[int, int]]],
    device: Device,
    settings: Settings,
) -> Recipe:
    """`windows` has the bounds of what each pass must make."""
    given, (stand_ins, temporary_bytes) = _views(plan, places), _stand_ins(plan, places)
    views = [stand_ins.get(index, view) for index, view in enumerate(given)]
    recipe = Recipe(temporary_bytes)
    refuse_if_flushed(device, (view.values for view in views))

    def add_pass(step: Pass, window: tuple[slice, ...]) -> None:
        inputs, outputs = ([views[i] for i in slots] for slots in (step.inputs, step.outputs))
        job = Job(
            step.kernel, step.params, inputs, outputs, window, device, device.max_group, settings,
            recipe, temporary_bytes,
        )  # fmt: skip
        _launch_within_limits(launcher_of(step.kernel), job)

    written: dict[int, tuple[slice, ...]] = {}
    for step, bounds in zip(plan.passes, windows, strict=True):
        is_whole = tuple(stop - start for start, stop in bounds) == views[step.outputs[0]].shape
        if is_whole or all(start < stop for start, stop in bounds):
            window = tuple(slice(*pair) for pair in bounds)
            add_pass(step, window)
            written |= dict.fromkeys(stand_ins.keys() & step.outputs, window[: plan.shared_axes])
    for index, window in written.items():
        job = Job(
            "copy", {}, [views[index]], [given[index]], window, device, device.max_group, settings,
            recipe, temporary_bytes,
        )  # fmt: skip
        _launch_within_limits(_copy_out, job)
    for step in plan.empty_passes:
        if untyped(step.kernel) in ("gemv", "reduce"):  # they have parameters all the same
            add_pass(step, ())
    warn_if_flushed(device, (view.dtype for view in views))
    return recipe
