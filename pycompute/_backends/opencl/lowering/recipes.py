"""Turning a program into launches, for given strides, offsets and settings."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pycompute._backends.opencl.families import Launcher, launcher_of
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.lowering.array_ref import (
    MAX_ALIGNMENT,
    SCRATCH,
    ArrayRef,
    BufferSlot,
    dense_strides,
)
from pycompute._backends.opencl.lowering.job import GroupTooLargeError, Job, Recipe
from pycompute._backends.opencl.lowering.settings import Settings
from pycompute._backends.opencl.lowering.subnormals import refuse_if_flushed, warn_if_flushed
from pycompute._backends.opencl.runtime.device import Device
from pycompute._graph.tensors import Shape
from pycompute._pycompute import Node, Program


class Location(NamedTuple):
    """Where an operand's elements lie in its buffer."""

    offset: int
    strides: Shape
    base_alignment: int
    write_only: bool


def _views(
    program: Program, locations: Sequence[Location | None], own: Mapping[int, np.ndarray[Any, Any]]
) -> list[ArrayRef]:
    views: list[ArrayRef] = []
    for slot, tensor in enumerate(program.slots):
        shape, dtype = tensor.shape, tensor.dtype
        dense = dense_strides(shape, dtype)
        if tensor.base is not None and tensor.view is not None:
            base = views[tensor.base.slot]
            moved, strides = tensor.view.place(base.strides, dtype.itemsize)
            views.append(base.laid_out(shape, strides, moved=moved))
        elif slot in own:
            views.append(ArrayRef(BufferSlot(slot), 0, shape, dense, dtype, values=own[slot]))
        elif slot < len(locations) and (location := locations[slot]) is not None:
            offset, strides, alignment, _ = location
            views.append(ArrayRef(BufferSlot(slot), offset, shape, strides, dtype, alignment))
        else:
            views.append(ArrayRef(SCRATCH, tensor.offset, shape, dense, dtype))
    return views


def _stand_ins(
    program: Program, locations: Sequence[Location | None]
) -> tuple[dict[int, ArrayRef], int]:
    """Temporaries in place of write-only outputs, and where all the temporaries end.

    Many kernels read what they have written, which such a buffer does not allow.
    """
    stand_ins, end = {}, program.temporary_bytes
    for index, (slot, location) in enumerate(zip(program.slots, locations, strict=False)):
        if location is None or not location.write_only:
            continue
        if not 0 <= index - program.first_output < len(program.outputs):
            raise ValueError(f"{slot.name} is in a WRITE_ONLY buffer, which no kernel may read")
        start = -(-end // MAX_ALIGNMENT) * MAX_ALIGNMENT
        dense = dense_strides(slot.shape, slot.dtype)
        stand_ins[index] = ArrayRef(SCRATCH, start, slot.shape, dense, slot.dtype)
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
                f"{job.primitive} needs larger work-groups than {job.device.name} has"
            ) from None
        del job.recipe.launches[done:]
        _launch_within_limits(launch, dataclasses.replace(job, max_group=error.args[0]))


def make_recipe(
    program: Program,
    locations: Sequence[Location | None],
    own: Mapping[int, np.ndarray[Any, Any]],
    windows: Sequence[Sequence[tuple[int, int]]],
    device: Device,
    settings: Settings,
) -> Recipe:
    """`windows` has the bounds of what each pass must make."""
    given, (stand_ins, temporary_bytes) = (
        _views(program, locations, own),
        _stand_ins(program, locations),
    )
    views = [stand_ins.get(index, view) for index, view in enumerate(given)]
    recipe = Recipe(temporary_bytes)
    refuse_if_flushed(device, (view.values for view in views))

    def add_pass(node: Node, window: tuple[slice, ...]) -> None:
        inputs = [views[read.tensor.slot] for read in node.reads]
        outputs = [views[tensor.slot] for tensor in node.outputs]
        job = Job(
            node.primitive,
            node.dtype,
            node.attributes,
            inputs,
            outputs,
            window,
            device,
            device.max_group,
            settings,
            recipe,
            temporary_bytes,
        )
        _launch_within_limits(launcher_of(node.primitive), job)

    written: dict[int, tuple[slice, ...]] = {}
    for node, bounds in zip(program.passes, windows, strict=True):
        is_whole = tuple(stop - start for start, stop in bounds) == node.outputs[0].shape
        if is_whole or all(start < stop for start, stop in bounds):
            window = tuple(slice(*pair) for pair in bounds)
            add_pass(node, window)
            slots = stand_ins.keys() & {tensor.slot for tensor in node.outputs}
            written |= dict.fromkeys(slots, window[: program.shared_axes])
    for index, window in written.items():
        job = Job(
            "copy",
            None,
            {},
            [views[index]],
            [given[index]],
            window,
            device,
            device.max_group,
            settings,
            recipe,
            temporary_bytes,
        )
        _launch_within_limits(_copy_out, job)
    for node in program.empty_passes:
        if node.primitive in ("gemv", "reduce"):  # they have parameters all the same
            add_pass(node, ())
    warn_if_flushed(device, (view.dtype for view in views))
    return recipe
