"""A plan with its device arrays: enqueueing its launches, and keeping the arrays' events."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from pycompute._backends.opencl.lowering.array_ref import MAX_ALIGNMENT, SCRATCH
from pycompute._backends.opencl.lowering.job import Recipe
from pycompute._backends.opencl.lowering.recipes import Location, make_recipe
from pycompute._backends.opencl.lowering.settings import Settings
from pycompute._backends.opencl.runtime.device import Device, device_of, lock
from pycompute._backends.opencl.runtime.events import OUT_OF_ORDER, Turn
from pycompute._backends.opencl.runtime.memory import is_write_only, leader
from pycompute._backends.opencl.runtime.scratch import Scratch, ScratchPool
from pycompute._process import forks
from pycompute._pycompute import Kernel, Operand, Program, Window

if TYPE_CHECKING:
    from pycompute._backends.opencl.bridge import DeviceProgram

MOST_RECIPES = 64  # that one plan or kernel keeps

_enqueue = cl.enqueue_nd_range_kernel


def _location(operand: Operand) -> Location | None:
    array = operand.device_array
    if array is None:
        return None
    offset = int(array.offset)
    base_alignment = math.gcd(operand.address - offset, MAX_ALIGNMENT)
    return Location(offset, operand.strides, base_alignment, is_write_only(array))


class _Run:
    """What repeated runs of one window on one queue have in common."""

    def __init__(
        self, binding: "DeviceBinding", window: Window | None, asked: cl.CommandQueue | None
    ) -> None:
        self.window, self.asked = window, asked
        queue = binding.checked_queue(asked)
        device = binding.device if queue is binding.queue else device_of(binding.context, queue)
        self._device, self._recipe = device, binding.recipe(window, device)
        self._pool = binding.scratch or device.scratch
        self._scratch: Scratch | None = None
        arrays = [each.device_array for each in binding.operands]
        own = binding.own_values()
        self._buffers = {
            **{slot: array.base_data for slot, array in enumerate(arrays) if array is not None},
            **{slot: binding.plan.uploaded(slot, values, device) for slot, values in own.items()},
        }
        first = binding.program.first_output
        last = first + len(binding.program.outputs)
        reads = [array for array in arrays[:first] + arrays[last:] if array is not None]
        self._turn = Turn(queue, reads, arrays[first:last])
        self._calls = [
            (queue, each.kernel(), each.size, each.group, None) for each in self._recipe.launches
        ]
        self._token = object()  # since the recipe must not keep the arrays alive

    def enqueue(self) -> cl.Event:
        turn, recipe, scratch, event = self._turn, self._recipe, None, None
        waits = turn.begin()
        if recipe.scratch_bytes:
            scratch = self._pool.take(
                recipe.scratch_bytes, turn.lane, waits, self._device.new_buffer
            )
        if recipe.owner is not self._token or scratch is not self._scratch:
            self._set_buffers(scratch)
        try:
            for call in self._calls:
                event = _enqueue(*call, waits)
                waits = [event] if turn.lane == OUT_OF_ORDER else []
            if event is None:
                event = cl.enqueue_marker(turn.queue, waits)
        except cl.MemoryError as error:
            raise self._device.out_of_memory() from error
        finally:  # launches before one that was refused still run
            if event is not None:
                turn.end(event)
                if scratch is not None:
                    scratch.lane, scratch.event = turn.lane, event
        return event

    def _set_buffers(self, scratch: Scratch | None) -> None:
        self._recipe.owner = None
        buffers = {**self._buffers, SCRATCH: scratch and scratch.buffer}
        for launch in self._recipe.launches:
            for idx, slot in launch.slots:
                launch.kernel().set_arg(idx, buffers[slot])
        self._recipe.owner, self._scratch = self._token, scratch


class DeviceBinding:
    """A plan on given arrays. Without `scratch` of its own, it uses the device's."""

    def __init__(
        self,
        plan: "DeviceProgram",
        program: Program,
        operands: Sequence[Operand],
        settings: Settings,
        recipes: dict[Any, Recipe],
        scratch: ScratchPool | None = None,
    ) -> None:
        self.plan, self.program, self.operands = plan, program, operands
        self.settings, self.recipes, self.scratch = settings, recipes, scratch
        first: Any = leader(operands)
        self.context, self.queue = first.context, first.queue
        for slot, operand in enumerate(operands):
            if operand.device_array is not None and operand.device_array.context != self.context:
                raise ValueError(
                    f"{program.name_of(slot)} is in another OpenCL context than the first array;"
                    " all must share one"
                )
        self.device = device_of(self.context, self.queue)
        self._locations = tuple(map(_location, operands))
        self._last: _Run | None = None

    def own_values(self) -> dict[int, Any]:
        """By slot, the arrays that definitions brought, and that are not on the device."""
        on_host = {
            slot: np.asarray(operand.source)
            for slot, operand in enumerate(self.operands)
            if operand.device_array is None
        }
        return on_host | self.plan.literals

    def __str__(self) -> str:
        return self.device.name

    def wrap(self, kernel: Kernel) -> Kernel:
        from pycompute._backends.opencl.kernel import CLKernel

        wrapped = CLKernel()
        wrapped._take_over(kernel)
        return wrapped

    def change(self, settings: Settings) -> None:
        """A refusal changes nothing."""
        with lock:
            recipe = self._make_recipe(None, self.device, settings)
            self.settings, self.recipes = settings, {(self._locations, None, self.device): recipe}
            self._last = None

    def recipe(self, window: Window | None = None, device: Device | None = None) -> Recipe:
        key = self._locations, window, device or self.device
        with lock:
            if key not in self.recipes:
                if len(self.recipes) >= MOST_RECIPES:
                    del self.recipes[next(iter(self.recipes))]
                self.recipes[key] = self._make_recipe(window, key[2], self.settings)
            return self.recipes[key]

    def run(self, window: Window | None, queue: cl.CommandQueue | None) -> cl.Event:
        if forks.opencl_lost:
            forks.check_opencl()
        with lock:
            run = self._last
            if run is None or queue is not run.asked or window != run.window:
                run = self._last = _Run(self, window, queue)
            return run.enqueue()

    def _make_recipe(self, window: Window | None, device: Device, settings: Settings) -> Recipe:
        if settings.choices is None:
            settings = settings._replace(choices=self.plan.stored_choices(device))
        if window is not None and 0 in window.shape:
            return Recipe(0)
        windows = self.program.pass_windows(window)
        return make_recipe(
            self.program, self._locations, self.own_values(), windows, device, settings
        )

    def checked_queue(self, queue: cl.CommandQueue | None) -> cl.CommandQueue:
        chosen = self.queue if queue is None else queue
        if chosen is None:
            raise ValueError("the arrays have no queue; use array.with_queue(q), or run(queue=q)")
        if not isinstance(chosen, cl.CommandQueue):
            raise TypeError(f"queue must be a pyopencl.CommandQueue; got {type(chosen).__name__}")
        if chosen is not self.queue and chosen.context != self.context:
            raise ValueError("queue is in another OpenCL context than the arrays")
        return chosen
