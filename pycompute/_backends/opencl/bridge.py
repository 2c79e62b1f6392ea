"""What the compiled module calls when it meets device arrays."""

from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from pycompute._backends.opencl.binding import DeviceBinding
from pycompute._backends.opencl.lowering.job import Recipe
from pycompute._backends.opencl.lowering.settings import Choice, Settings
from pycompute._backends.opencl.runtime.blocks import sliced, view_of, zeros
from pycompute._backends.opencl.runtime.device import Device, building, lock
from pycompute._backends.opencl.runtime.events import Turn
from pycompute._backends.opencl.runtime.memory import (
    allocate,
    is_write_only,
    locate,
    outline,
    prepare_refill,
    upload,
)
from pycompute._backends.opencl.runtime.scratch import ScratchPool
from pycompute._backends.opencl.tuning import store
from pycompute._backends.opencl.tuning.identity import config_id
from pycompute._graph.nodes import Layout, copy
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import DType, Tensor
from pycompute._pycompute import (
    Operand,
    Origin,
    Program,
    array_of,
    find_arrays,
    pinned,
    run_unrecorded,
)

__all__ = [
    "DeviceProgram",
    "allocate",
    "copy_array",
    "locate",
    "outline",
    "prepare_refill",
    "promoted",
    "sliced",
    "snapshot",
    "upload",
    "view_of",
    "zeros",
]


def _copy(array: Tensor) -> Tensor:
    return copy(array, layout=Layout.ANY)


copy_any_layout: Operation[...] = Operation(_copy)


def snapshot(array: Array) -> Array:
    made: Array = run_unrecorded(copy_any_layout, array)
    return made


def copy_array(source: Array, target: Array) -> None:
    run_unrecorded(lambda: copy_any_layout(source, out=target))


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


def _pinned(value: Any) -> Any:
    return tuple(map(pinned, value)) if isinstance(value, tuple) else pinned(value)


class DeviceProgram:
    """What all calls of a program share."""

    def __init__(self, program: Program, origin: Origin) -> None:
        for node in (*program.passes, *program.empty_passes):
            node.attributes = {name: _pinned(value) for name, value in node.attributes.items()}
        self.literals = {
            tensor.slot: array_of(_pinned(tensor.numbers), tensor.dtype).reshape(tensor.shape)
            for tensor in program.slots
            if tensor.numbers is not None
        }
        self.config_id = config_id(origin.operation, origin.args, origin.options, program)
        self.recipes: dict[Any, Recipe] = {}
        self._uploads: dict[tuple[int, Device], cl.Buffer] = {}
        self._tunings = store.tunings

    def uploaded(self, slot: int, values: np.ndarray[Any, Any], device: Device) -> cl.Buffer:
        """One of the program's own constants."""
        if (slot, device) not in self._uploads:
            self._uploads[slot, device] = device.upload(values)
        return self._uploads[slot, device]

    def stored_choices(self, device: Device) -> dict[str, Choice]:
        return store.load(device.key, self.config_id)

    def bind(
        self,
        program: Program,
        operands: list[Operand],
        registers: list[float],
        previous: DeviceBinding | None,
    ) -> DeviceBinding:
        """Compiles, so that a fault shows now and not at the first run."""
        settings = previous.settings if previous else Settings()
        binding = DeviceBinding(self, program, operands, settings, {}, ScratchPool(is_shared=False))
        if previous is not None and previous.context == binding.context:
            binding.scratch = previous.scratch
            if previous.plan is self:
                binding.recipes = previous.recipes
        binding.recipe()
        return binding

    def call(self, program: Program, operands: list[Operand], registers: list[float]) -> None:
        if self._tunings != store.tunings:
            self._tunings, self.recipes = store.tunings, {}
        DeviceBinding(self, program, operands, Settings(), self.recipes).run(None, None)
