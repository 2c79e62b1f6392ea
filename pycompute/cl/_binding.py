"""A plan with its device arrays: enqueueing its launches, and keeping the arrays' events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyopencl as cl

from pycompute._core import forks
from pycompute._pycompute import Kernel, Operand, Program, Window
from pycompute.cl._device import Device, Scratch, device_of, lock
from pycompute.cl._events import EventLists, is_in_order
from pycompute.cl._job import Recipe
from pycompute.cl._memory import leader
from pycompute.cl._recipes import Place, make_recipe
from pycompute.cl._settings import Settings
from pycompute.cl._view import MAX_ALIGNMENT

if TYPE_CHECKING:
    from pycompute.cl._bridge import DevicePlan

MOST_RECIPES = 64  # that one plan or kernel keeps

_enqueue = cl.enqueue_nd_range_kernel
# In place of the last run's window, queue, recipe, calls and events.
_NO_RUN: tuple[Any, ...] = (..., ..., None, (), None)


def _place(operand: Operand) -> Place | None:
    if operand.device_array is None:
        return None
    offset = int(operand.device_array.offset)
    return Place(offset, operand.strides, (operand.address - offset) % MAX_ALIGNMENT)


class Binding:
    """A kernel's has its own recipes and scratch; a call's uses those that all calls share."""

    def __init__(
        self,
        plan: "DevicePlan",
        program: Program,
        operands: Sequence[Operand],
        settings: Settings,
        recipes: dict[Any, Recipe],
    ) -> None:
        self.plan, self.program, self.operands = plan, program, operands
        self.settings, self.recipes = settings, recipes
        first: Any = leader([*operands[len(program.plan.captured) :], *operands])
        self.context, self.queue = first.context, first.queue
        for operand, slot in zip(operands, program.plan.slots, strict=False):
            if operand.device_array is not None and operand.device_array.context != self.context:
                raise ValueError(
                    f"{slot.name} is in another OpenCL context than the first array; all must"
                    " share one"
                )
        self.device = device_of(self.context, self.queue)
        self.scratch: Scratch | None = None
        self._places = tuple(map(_place, operands))
        self._token = object()
        self._last = _NO_RUN

    def __str__(self) -> str:
        return self.device.name

    def wrap(self, kernel: Kernel) -> Kernel:
        from pycompute.cl._kernel import CLKernel

        wrapped = CLKernel()
        wrapped._take_over(kernel)
        return wrapped

    def change(self, settings: Settings) -> None:
        """A refusal changes nothing."""
        with lock:
            recipe = self._make_recipe(None, self.device, settings)
            self.settings, self.recipes = settings, {(self._places, None, self.device): recipe}
            self._last = _NO_RUN

    def recipe(self, window: Window | None = None, device: Device | None = None) -> Recipe:
        key = self._places, window, device or self.device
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
            last_window, last_queue, recipe, calls, events = self._last
            # The usual case: nothing but this kernel has touched the arrays since its last run.
            if (
                queue is last_queue
                and (window is last_window or window == last_window)
                and recipe.owner is self._token
                and events.current == events.expected
            ):
                try:
                    for call in calls:
                        event = _enqueue(*call)
                except cl.MemoryError as error:
                    raise self.device.out_of_memory() from error
                for each in events.written:
                    each[-1] = event
                return event
            return self._run_afresh(window, queue)

    def _make_recipe(self, window: Window | None, device: Device, settings: Settings) -> Recipe:
        if settings.choices is None:
            settings = settings._replace(choices=self.plan.stored_choices(device))
        if window is not None and 0 in window.shape:
            return Recipe(0)
        windows = self.program.pass_windows(window)
        return make_recipe(self.program.plan, self._places, windows, device, settings)

    def checked_queue(self, queue: cl.CommandQueue | None) -> cl.CommandQueue:
        chosen = self.queue if queue is None else queue
        if chosen is None:
            raise ValueError("the arrays have no queue; use array.with_queue(q), or run(queue=q)")
        if not isinstance(chosen, cl.CommandQueue):
            raise TypeError(f"queue must be a pyopencl.CommandQueue; got {type(chosen).__name__}")
        if chosen is not self.queue and chosen.context != self.context:
            raise ValueError("queue is in another OpenCL context than the arrays")
        return chosen

    def _scratch_for(self, recipe: Recipe, device: Device) -> Scratch | None:
        if not recipe.scratch_bytes:
            return None
        if self.recipes is self.plan.recipes:
            return device.shared_scratch(recipe.scratch_bytes)
        if self.scratch is None or self.scratch.size < recipe.scratch_bytes:
            self.scratch = device.new_scratch(recipe.scratch_bytes)
        return self.scratch

    def _run_afresh(self, window: Window | None, asked: cl.CommandQueue | None) -> cl.Event:
        queue, self._last = self.checked_queue(asked), _NO_RUN
        device = self.device if queue is self.queue else device_of(self.context, queue)
        recipe = self.recipe(window, device)
        scratch = self._scratch_for(recipe, device)
        arrays = [each.device_array for each in self.operands]
        buffers = [
            self.plan.uploaded(index, device) if array is None else array.base_data
            for index, array in enumerate(arrays)
        ]
        buffers.append(scratch and scratch.buffer)
        for launch in recipe.launches:
            for idx, slot in launch.slots:
                launch.kernel().set_arg(idx, buffers[slot])
        recipe.owner = self._token

        first_output = len(arrays) - len(self.program.plan.outputs)
        events = EventLists(
            [array.events for array in arrays[:first_output] if array is not None],
            [each.events for each in [*arrays[first_output:], scratch] if each is not None],
        )
        calls = [(queue, each.kernel(), each.size, each.group) for each in recipe.launches]
        in_order = is_in_order(queue)
        waits = events.pending()
        try:
            for call in calls:
                event = _enqueue(*call, None, waits)
                waits = [] if in_order else [event]
        except cl.MemoryError as error:
            raise device.out_of_memory() from error
        if not calls:
            event = cl.enqueue_marker(queue, waits)
        events.record(event)
        if in_order and calls:
            self._last = window, asked, recipe, calls, events
        return event
