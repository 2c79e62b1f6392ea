"""Turning a plan into launches, for given strides, offsets and settings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pycompute._core.plan import Pass, Plan
from pycompute._core.tensor import Shape
from pycompute.cl._device import Device
from pycompute.cl._job import GroupTooLargeError, Job, Recipe
from pycompute.cl._launchers import launcher_of, untyped
from pycompute.cl._settings import Settings
from pycompute.cl._view import SCRATCH, BufferSlot, View, dense_strides


class Place(NamedTuple):
    """Where an operand's elements lie in its buffer."""

    offset: int
    strides: Shape
    skew: int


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
            offset, strides, skew = place
            views.append(View(BufferSlot(index), offset, slot.shape, strides, slot.dtype, skew))
    return views


def make_recipe(
    plan: Plan,
    places: Sequence[Place | None],
    windows: Sequence[Sequence[tuple[int, int]]],
    device: Device,
    settings: Settings,
) -> Recipe:
    """`windows` has the bounds of what each pass must make."""
    views, recipe = _views(plan, places), Recipe(plan.temporary_bytes)

    def add_pass(step: Pass, window: tuple[slice, ...], max_group: int) -> None:
        inputs, outputs = ([views[i] for i in slots] for slots in (step.inputs, step.outputs))
        job = Job(
            step.kernel, step.params, inputs, outputs, window, device, max_group, settings, recipe,
            plan.temporary_bytes,
        )  # fmt: skip
        done = len(recipe.launches)
        try:
            launcher_of(step.kernel)(job)
        except GroupTooLargeError as error:
            if not error.args[0]:
                raise ValueError(
                    f"{step.kernel} needs larger work-groups than {device.name} has"
                ) from None
            del recipe.launches[done:]
            add_pass(step, window, error.args[0])

    for step, bounds in zip(plan.passes, windows, strict=True):
        is_whole = tuple(stop - start for start, stop in bounds) == views[step.outputs[0]].shape
        if is_whole or all(start < stop for start, stop in bounds):
            add_pass(step, tuple(slice(*pair) for pair in bounds), device.max_group)
    for step in plan.empty_passes:
        if untyped(step.kernel) in ("gemv", "reduce"):  # they have parameters all the same
            add_pass(step, (), device.max_group)
    return recipe
