"""Turning a program's passes into launches, for arrays that lie at given offsets and strides."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial
from typing import Any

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
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.lowering.job import GroupTooLargeError, Job, Recipe
from pycompute._backends.opencl.lowering.settings import Settings
from pycompute._backends.opencl.lowering.subnormals import refuse_if_flushed, warn_if_flushed
from pycompute._backends.opencl.runtime.device import Device
from pycompute._backends.opencl.runtime.upload import Upload
from pycompute._graph.tensors import Tensor
from pycompute._pycompute import DeviceBinding, Formula, Node, Number, Window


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
                f"{job.tuning_name} needs larger work-groups than {job.device.name} has"
            ) from None
        del job.recipe.launches[done:]
        _launch_within_limits(launch, dataclasses.replace(job, max_group=error.args[0]))


class RecipeMaker:
    """Makes one recipe. `upload` gives the buffer for a slot whose values are on the host."""

    def __init__(
        self,
        binding: DeviceBinding,
        registers: list[float],
        device: Device,
        settings: Settings,
        upload: Callable[[int, np.ndarray[Any, Any]], Upload],
    ) -> None:
        self._program, self._operands = binding.program, binding.operands
        self._registers, self._device, self._settings = registers, device, settings
        self._upload, self._recipe = upload, Recipe(Formula(len(registers)))
        self._temporary_bytes = self._program.temporary_bytes
        self._arrays: list[ArrayRef] = []  # by slot
        self._write_only: dict[int, ArrayRef] = {}  # outputs for which a temporary stands in

    def make(self, window: Window | None) -> Recipe:
        if window is None or 0 not in window.shape:
            for tensor in self._program.slots:
                self._arrays.append(self._array_for(tensor))
            self._recipe.scratch_bytes = self._temporary_bytes
            self._add_passes(window)
            warn_if_flushed(self._device, (each.dtype for each in self._arrays))
        self._recipe.seal(self._recipe.launches)
        return self._recipe

    def _present(self, value: Any) -> Any:
        """With each of the program's `Number`s as an input of the recipe's formula."""
        if isinstance(value, tuple):
            return tuple(map(self._present, value))
        if type(value) is not Number:
            return value
        now = type(value.value)(self._registers[value.register])
        return self._recipe.formula.number(value.register, now)

    def _array_for(self, tensor: Tensor) -> ArrayRef:
        shape, dtype = tensor.shape, tensor.dtype
        dense = dense_strides(shape, dtype)
        if tensor.base is not None and tensor.view is not None:
            base = self._arrays[tensor.base.slot]
            moved, strides = tensor.view.place(base.strides, dtype.itemsize)
            return base.laid_out(shape, strides, moved=moved, dtype=dtype)
        if tensor.slot >= len(self._operands):
            if tensor.numbers is None:
                return ArrayRef(SCRATCH, tensor.offset, shape, dense, dtype)
            return ArrayRef(ByValue(self._present(tensor.numbers), dtype), 0, shape, dense, dtype)
        operand = self._operands[tensor.slot]
        if operand.device_array is None:
            values = np.asarray(operand.source)
            refuse_if_flushed(self._device, [values])
            upload = self._upload(tensor.slot, values)
            return ArrayRef(upload, 0, shape, dense, dtype, values=values)
        alignment = math.gcd(operand.address - operand.offset, MAX_ALIGNMENT)
        buffer = BufferSlot(tensor.slot)
        given = ArrayRef(buffer, operand.offset, shape, operand.strides, dtype, alignment)
        return self._stand_in(tensor, given) if operand.write_only else given

    def _stand_in(self, tensor: Tensor, write_only: ArrayRef) -> ArrayRef:
        """A temporary, since many kernels read what they have written."""
        if tensor not in self._program.outputs:
            raise ValueError(f"{tensor.name} is in a WRITE_ONLY buffer, which no kernel may read")
        start = -(-self._temporary_bytes // MAX_ALIGNMENT) * MAX_ALIGNMENT
        self._write_only[tensor.slot], self._temporary_bytes = write_only, start + tensor.nbytes
        dense = dense_strides(tensor.shape, tensor.dtype)
        return ArrayRef(SCRATCH, start, tensor.shape, dense, tensor.dtype)

    def _add_passes(self, window: Window | None) -> None:
        program = self._program
        written: dict[int, tuple[slice, ...]] = {}
        for node, bounds in zip(program.passes, program.pass_windows(window), strict=True):
            is_whole = tuple(stop - start for start, stop in bounds) == node.outputs[0].shape
            if is_whole or all(start < stop for start, stop in bounds):
                part = tuple(slice(*pair) for pair in bounds)
                self._add_pass(node, part)
                slots = self._write_only.keys() & {tensor.slot for tensor in node.outputs}
                written |= dict.fromkeys(slots, part[: program.shared_axes])
        for slot, part in written.items():
            arrays = [self._arrays[slot]], [self._write_only[slot]]
            self._add_job(_copy_out, "copy", None, {}, *arrays, part)
        for node in program.empty_passes:
            if node.primitive in ("gemv", "reduce"):  # `CLKernel.parameters` asks for theirs
                self._add_pass(node, ())

    def _add_pass(self, node: Node, window: tuple[slice, ...]) -> None:
        attributes = {name: self._present(value) for name, value in node.attributes.items()}
        inputs = [self._arrays[read.tensor.slot] for read in node.reads]
        outputs = [self._arrays[tensor.slot] for tensor in node.outputs]
        launch, batched = launcher_of(node.item_primitive), node.batched_reads
        add = partial(self._add_job, launch, node.item_primitive, node.dtype, attributes)
        if not batched:
            add(inputs, outputs, window)
            return
        for index in range(window[0].start, window[0].stop):
            items = [each[index] if batched >> k & 1 else each for k, each in enumerate(inputs)]
            add(items, [each[index] for each in outputs], window[1:])

    def _add_job(self, launch: Launcher, *of_the_pass: Any) -> None:
        device = self._device
        shared = device, device.max_group, self._settings, self._recipe, self._temporary_bytes
        fields: tuple[Any, ...] = (*of_the_pass, *shared)
        _launch_within_limits(launch, Job(*fields))
