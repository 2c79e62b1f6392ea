"""Arm's `ICLKernel`: a kernel on device arrays, built in or of the user's own."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyopencl as cl

from pycompute._backends.opencl.lowering.arguments import KernelArguments
from pycompute._backends.opencl.lowering.launch import padded
from pycompute._backends.opencl.lowering.settings import RowWiseReductionParameters, Settings
from pycompute._backends.opencl.runtime.device import Device, device_of
from pycompute._backends.opencl.runtime.target import GPUTarget, target_of
from pycompute._backends.opencl.tuning import store as _store
from pycompute._backends.opencl.tuning.identity import config_id
from pycompute._backends.opencl.tuning.own_groups import can_launch, candidates_for, choice_name
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import Shape
from pycompute._ops.options import BorderSize, as_choice
from pycompute._pycompute import DeviceBinding, Kernel, Turn, Window, as_integer, device_lock

MOST_OWN_GROUPS = 64  # that a kernel remembers, one for each device and size


class Enqueued(NamedTuple):
    """A launch of a user's kernel, as the tuner sees it."""

    queue: cl.CommandQueue
    size: Shape
    reads: Sequence[Any]
    writes: Sequence[Any]
    buffers: list[Any]  # among its arguments


class CLKernel(Kernel, KernelArguments):
    """A `Kernel` on device arrays, as `configure` returns. `run` enqueues, and returns the event.

    For a kernel of your own, subclass it and pass a `pyopencl.Kernel` to `__init__`, and the
    largest window to `configure`. Your `run` then sets the arguments with the `add_*` methods, and
    calls `enqueue`.
    """

    _own: cl.Kernel | None = None
    _own_window: Window | None = None
    _rehearsal: list[Enqueued] | None = None  # while it is set, launches are only noted in it
    _unbound_settings = Settings()  # until there is a binding to hold them

    def __init__(self, operation: Operation[...] | cl.Kernel | None = None) -> None:
        self._own_buffers: dict[int, Any] = {}  # by the index of their argument
        self._own_groups: dict[tuple[Device, Shape], Shape | None] = {}
        if isinstance(operation, cl.Kernel):
            self._own = operation
        elif operation is not None:
            super().__init__(operation)

    def configure(self, *inputs: Any, **options: Any) -> None:
        """As `Kernel.configure`. A kernel of your own takes just its largest `Window`."""
        if self._own is None:
            super().configure(*inputs, **options)
        elif len(inputs) == 1 and isinstance(inputs[0], Window) and not options:
            self._own_window = inputs[0]
        else:
            raise TypeError("a kernel of your own is configured with its largest Window alone")

    def window(self) -> Window:
        """The largest window: one axis for each axis of the first output."""
        if self._own is None:
            return super().window()
        if self._own_window is None:
            raise RuntimeError(
                "the kernel has no window yet; pass its largest to CLKernel.configure(window)"
            )
        return self._own_window

    def is_parallelisable(self) -> bool:
        """Whether windows other than the largest are accepted. Your own kernel may override it."""
        return self._own is not None or super().is_parallelisable()

    def border_size(self) -> BorderSize:
        """How far from an output pixel the kernel reads. Your own kernel may override it."""
        return super().border_size() if self._own is None else BorderSize(0, 0, 0, 0)

    def __repr__(self) -> str:
        if self._own is None:
            return super().__repr__()
        return f"<{type(self).__name__} of the OpenCL kernel {self._own.function_name}>"

    def add_argument(self, idx: int, value: Any) -> int:
        following = super().add_argument(idx, value)
        if hasattr(value, "svm_ptr") or getattr(value, "type", 0) == cl.mem_object_type.BUFFER:
            self._own_buffers[idx] = value
        return following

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
        """A string that is equal for equal operations, shapes, dtypes, options and numbers."""
        binding = self._binding()
        if binding is None:
            return self.kernel().function_name
        return config_id(binding.origin, binding.program)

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

        It takes its turn on the arrays that it `reads` and `writes`, as built-in kernels do. The
        hint is used if it is legal and divides the global size.
        """
        device, size = device_of(queue.context, queue), self.gws_from_window(window)
        if self._rehearsal is not None:
            self._rehearsal.append(
                Enqueued(queue, size, reads, writes, [*self._own_buffers.values()])
            )
            return cl.enqueue_marker(queue)

        def launch(waits: list[cl.Event]) -> cl.Event:
            if 0 in size:
                return cl.enqueue_marker(queue, waits)
            group = self._own_group(device, size)
            return cl.enqueue_nd_range_kernel(queue, self.kernel(), size, group, None, waits)

        with device_lock:
            return Turn(queue, reads, writes).take(launch)

    def _own_group(self, device: Device, size: Shape) -> Shape | None:
        """The hint, or else the tuner's choice. None leaves it to the driver."""
        kernel, hint, choices = self.kernel(), self._settings.lws_hint, self._settings.choices
        if hint is not None and can_launch(kernel, size, padded(hint, len(size)), device):
            return padded(hint, len(size))
        if (device, size) not in self._own_groups:
            if len(self._own_groups) >= MOST_OWN_GROUPS:
                self._own_groups.clear()
            if choices is None:
                choices = _store.load(device.key, self.config_id())
            legal, chosen = (
                candidates_for(kernel, size, device),
                choices.get(choice_name(self, size)),
            )
            self._own_groups[device, size] = (
                legal[legal.index(chosen) if chosen in legal else 0] or None
            )
        return self._own_groups[device, size]

    def _accept(self, on_device: DeviceBinding | None) -> None:
        if on_device is None:
            raise TypeError(
                "a CLKernel takes pyopencl.array.Array operands; use Kernel on the host"
            )
        on_device.change(self._settings._replace(rows=None, choices=None))

    @property
    def _settings(self) -> Settings:
        binding = self._binding()
        return self._unbound_settings if binding is None else binding.settings

    def _binding(self) -> DeviceBinding | None:
        """None for a kernel of the user's own, and before `configure`."""
        try:
            binding: DeviceBinding = self._on_device
        except RuntimeError:
            return None
        return binding

    def _device(self) -> Device:
        binding = self._binding()
        return device_of(self.kernel().context, None) if binding is None else binding.device

    def _change(self, **changes: Any) -> None:
        settings, binding = self._settings._replace(**changes), self._binding()
        self._own_groups.clear()
        if binding is None:
            self._unbound_settings = settings
        else:
            binding.change(settings)
