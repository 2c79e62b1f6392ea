"""What the compiled module calls when it meets device arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from pycompute._graph.nodes import Layout, copy
from pycompute._graph.operation import Operation
from pycompute._core.plan import Plan
from pycompute._graph.tensors import DType, Tensor
from pycompute._pycompute import Operand, Program, find_arrays
from pycompute._backends.opencl.tuning import store as _store
from pycompute._backends.opencl.binding import Binding
from pycompute._backends.opencl.runtime.device import Device, building, lock
from pycompute._backends.opencl.runtime.events import Turn
from pycompute._backends.opencl.tuning.identity import config_id
from pycompute._backends.opencl.lowering.job import Recipe
from pycompute._backends.opencl.runtime.memory import allocate, is_write_only, locate, outline
from pycompute._backends.opencl.runtime.scratch import ScratchPool
from pycompute._backends.opencl.lowering.settings import Choice, Settings

__all__ = ["DevicePlan", "allocate", "locate", "outline", "snapshot"]


def _copy(array: Tensor) -> Tensor:
    return copy(array, layout=Layout.ANY)


copy_any_layout: Operation[...] = Operation(_copy)


def snapshot(array: Array) -> Array:
    made: Array = copy_any_layout(array)
    return made


def promoted(array: Array, dtype: DType) -> Array:
    """pyopencl's own conversion builds a kernel, and takes only dense arrays."""
    dense: Any = array if array.flags.c_contiguous and not is_write_only(array) else snapshot(array)
    made = allocate(array.shape, dtype, find_arrays(dense))

    def convert(waits: list[cl.Event]) -> Any:
        return dense._copy(made, dense, wait_for=waits)  # `astype` waits for no event

    if array.size:
        with lock, building():
            Turn(dense.queue, [dense], [made]).take(convert)
    return made


class DevicePlan:
    """A plan, with what all of its calls share."""

    def __init__(
        self, plan: Plan, operation: Operation[...], args: Sequence[Any], options: dict[str, Any]
    ) -> None:
        self.config_id = config_id(operation, args, options, plan)
        self.recipes: dict[Any, Recipe] = {}
        self._plan = plan
        self._uploads: dict[tuple[int, Device], cl.Buffer] = {}
        self._tunings = _store.tunings

    def uploaded(self, index: int, device: Device) -> cl.Buffer:
        """One of the plan's own constants."""
        if (index, device) not in self._uploads:
            self._uploads[index, device] = device.upload(np.asarray(self._plan.captured[index]))
        return self._uploads[index, device]

    def stored_choices(self, device: Device) -> dict[str, Choice]:
        return _store.load(device.key, self.config_id)

    def bind(self, program: Program, operands: list[Operand], previous: Binding | None) -> Binding:
        """Compiles, so that a fault shows now and not at the first run."""
        settings = previous.settings if previous else Settings()
        binding = Binding(self, program, operands, settings, {}, ScratchPool(is_shared=False))
        if previous is not None and previous.context == binding.context:
            binding.scratch = previous.scratch
            if previous.plan is self:
                binding.recipes = previous.recipes
        binding.recipe()
        return binding

    def call(self, program: Program, operands: list[Operand], unusable: list[int]) -> None:
        """The `unusable` operands go through copies."""
        if self._tunings != _store.tunings:
            self._tunings, self.recipes = _store.tunings, {}
        first_output = len(operands) - len(self._plan.outputs)
        usable = list(operands)
        for slot in unusable:
            operand = operands[slot]
            if any(n % operand.dtype.alignment for n in (operand.address, *operand.strides)):
                raise ValueError(
                    f"{self._plan.slots[slot].name} is not aligned; on a device, its offset and"
                    f" strides must be multiples of {operand.dtype.alignment} bytes"
                )
            (usable[slot],) = find_arrays(
                allocate(operand.shape, operand.dtype, [operand, *operands])
            )
        binding = Binding(self, program, usable, Settings(), self.recipes)
        for slot in unusable:
            if slot < first_output:
                copy_any_layout(operands[slot].source, out=usable[slot].source)
        binding.run(None, None)
        for slot in unusable:
            if slot >= first_output:
                copy_any_layout(usable[slot].source, out=operands[slot].source)
