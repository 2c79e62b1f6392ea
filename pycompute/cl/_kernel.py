"""Arm's `ICLKernel`: a kernel on device arrays, built in or of the user's own."""

import math
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from pycompute._core.operation import Operation
from pycompute._core.options import as_choice
from pycompute._pycompute import Kernel, Window, as_integer
from pycompute.cl._arguments import KernelArguments
from pycompute.cl._binding import Binding
from pycompute.cl._device import Device, device_of, lock
from pycompute.cl._events import EventLists
from pycompute.cl._launch import is_legal_group, padded
from pycompute.cl._settings import RowWiseReductionParameters, Settings
from pycompute.cl._target import GPUTarget, target_of


class CLKernel(Kernel, KernelArguments):
    """A `Kernel` on device arrays, as `configure` returns. `run` enqueues, and returns the event.

    For a kernel of your own, subclass it and pass a `pyopencl.Kernel` to `__init__`. Your `run`
    then sets the arguments with the `add_*` methods, and calls `enqueue`.
    """

    _own: cl.Kernel | None = None
    _unbound_settings = Settings()  # until there is a binding to hold them

    def __init__(self, operation: Operation[...] | cl.Kernel | None = None) -> None:
        if isinstance(operation, cl.Kernel):
            self._own = operation
        elif operation is not None:
            super().__init__(operation)

    def kernel(self) -> cl.Kernel:
        """The `pyopencl.Kernel`; of an operation with several, the one with most work-items."""
        if self._own is not None:
            return self._own
        launches = self._on_device.recipe().launches
        if not launches:
            raise RuntimeError("the arrays are empty, so there is no kernel to launch")
        main: cl.Kernel = max(launches, key=lambda launch: math.prod(launch.size)).kernel()
        return main

    def config_id(self) -> str:
        """A string that is equal for equal operations, shapes, dtypes and options."""
        binding = self._binding()
        return self.kernel().function_name if binding is None else binding.plan.config_id

    def set_lws_hint(self, lws: int | Sequence[int] | None) -> None:
        """Ask for a local work size, fastest axis first. One that is not legal is not used."""
        sizes = lws if lws is None or isinstance(lws, Sequence) else (lws,)
        hint = sizes and tuple(as_integer("each size in lws", size) for size in sizes)
        if hint and len(hint) > 3:
            raise ValueError(f"lws must have at most 3 sizes; got {lws!r}")
        self._change(lws_hint=hint or None)

    def lws_hint(self) -> tuple[int, ...] | None:
        """What `set_lws_hint` was given."""
        return self._settings.lws_hint

    def get_max_workgroup_size(self) -> int:
        """The most work-items that a group of `kernel()` may have."""
        return self._device().group_limit(self.kernel())

    def set_target(self, target_or_device: str | cl.Device) -> None:
        """Use the default parameters of a `GPUTarget`, or of a device's."""
        if isinstance(target_or_device, cl.Device):
            target_or_device = target_of(target_or_device)
        self._change(target=as_choice("target", target_or_device, GPUTarget))

    def get_target(self) -> GPUTarget:
        """The target that was set, or else the device's own."""
        return self._settings.target or self._device().target

    def set_parameters(self, p: RowWiseReductionParameters | None) -> None:
        """Shape the kernel of `gemv` or `reduce`. None goes back to the default."""
        if not isinstance(p, RowWiseReductionParameters | None):
            raise TypeError(f"p must be a RowWiseReductionParameters; got {type(p).__name__}")
        self.parameters()
        self._change(rows=p)

    def parameters(self) -> RowWiseReductionParameters:
        """The parameters that `gemv` or `reduce` runs with."""
        rows: RowWiseReductionParameters | None = self._on_device.recipe().rows
        if rows is None:
            raise ValueError(f"parameters are for gemv and reduce; this is {self.config_id()}")
        return rows

    def enqueue(
        self,
        queue: cl.CommandQueue,
        window: Window,
        *,
        reads: Sequence[Any] = (),
        writes: Sequence[Any] = (),
    ) -> cl.Event:
        """Launch `kernel()` with one work-item for each step of the window.

        It waits for the events of the arrays that it `reads` and `writes`, and the latter get its
        own. The hint is used if it is legal and divides the global size.
        """
        device, size = device_of(queue.context, queue), self.gws_from_window(window)
        group = padded(self._settings.lws_hint or (0,), len(size))
        legal = is_legal_group(group, device, device.group_limit(self.kernel()))
        usable = legal and not any(n % step for n, step in zip(size, group, strict=True))
        with lock:
            events = EventLists([each.events for each in reads], [each.events for each in writes])
            if 0 in size:
                event = cl.enqueue_marker(queue, events.pending())
            else:
                event = cl.enqueue_nd_range_kernel(
                    queue, self.kernel(), size, group if usable else None, None, events.pending()
                )
            events.record(event)
        return event

    def _accept(self, on_device: Binding | None) -> None:
        if on_device is None:
            raise TypeError(
                "a CLKernel takes pyopencl.array.Array operands; use Kernel on the host"
            )
        on_device.change(self._settings._replace(rows=None, choices=None))

    @property
    def _settings(self) -> Settings:
        binding = self._binding()
        return self._unbound_settings if binding is None else binding.settings

    def _binding(self) -> Binding | None:
        """None for a kernel of the user's own, and before `configure`."""
        try:
            binding: Binding = self._on_device
        except RuntimeError:
            return None
        return binding

    def _device(self) -> Device:
        binding = self._binding()
        return device_of(self.kernel().context, None) if binding is None else binding.device

    def _change(self, **changes: Any) -> None:
        settings, binding = self._settings._replace(**changes), self._binding()
        if binding is None:
            self._unbound_settings = settings
        else:
            binding.change(settings)
