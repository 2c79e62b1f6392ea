"""A device in a context: its limits, its compiled programs and its memory."""

import contextlib
import functools
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from pycompute._backends.opencl.lowering.ptx import has_nvidias_driver, ptx_of
from pycompute._backends.opencl.lowering.source import Define, source_of
from pycompute._backends.opencl.runtime.scratch import ScratchPool
from pycompute._backends.opencl.runtime.target import target_of
from pycompute._process import forks

MOST_DEVICES = 16  # that keep their programs, and so their contexts
# The programs that one device keeps. Asking for a program's size makes some drivers compile it
# again, so that is estimated from its source.
MOST_PROGRAMS, MOST_PROGRAM_BYTES = 1024, 256 << 20
BUILT_BYTES_PER_SOURCE_BYTE = 32
MOST_IDLE_KERNELS = 1024  # of one name in one program


@contextlib.contextmanager
def building() -> Iterator[None]:
    try:
        # Some drivers log every build, and pyopencl makes a warning of that.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            yield
    except cl.RuntimeError as error:
        if "unknown target CPU" in str(error):
            error.add_note(
                "This OpenCL driver is too old for this CPU; install your system's PoCL"
                " (on Debian, pocl-opencl-icd)"
            )
        raise


class Compiled(NamedTuple):
    program: cl.Program
    name: str
    idle: deque[cl.Kernel]  # kept for other launches, since making one takes a millisecond

    def take(self) -> cl.Kernel:
        return self.idle.pop() if self.idle else cl.Kernel(self.program, self.name)


class Device:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        forks.opencl_used = True
        self.context, self.handle = context, device
        self.name: str = device.name.strip()
        self.key = f"{device.platform.name}: {self.name}, driver {device.driver_version}"
        self.target = target_of(device)
        self.max_group: int = device.max_work_group_size
        self.max_items = tuple(device.max_work_item_sizes)
        self.local_bytes: int = device.local_mem_size
        self.units: int = device.max_compute_units
        self.max_allocation: int = device.max_mem_alloc_size
        self.has_float64 = "cl_khr_fp64" in device.extensions
        self.has_subnormals = bool(device.single_fp_config & cl.device_fp_config.DENORM)
        self.rounds_division = bool(
            device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        )
        self.ptx = ptx_of(device)
        self.scratch = ScratchPool(is_shared=True)  # for calls, which would allocate each time
        self._is_nvidias = has_nvidias_driver(device)
        self._options = ["-cl-std=CL1.2", "-w"]
        if self.rounds_division:
            self._options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        # By source, with the least recently used first: a program, and its kernels by name.
        self._programs: dict[str, tuple[cl.Program, dict[str, Compiled]]] = {}

    def compiled(self, file: str, name: str, defines: Mapping[str, Define]) -> Compiled:
        source = source_of(file, defines)
        found = self._programs.pop(source, None)
        if found is None:
            found = self._build(source), {}
            self._make_room_for(source)
        program, kernels = self._programs[source] = found
        return kernels.setdefault(name, Compiled(program, name, deque(maxlen=MOST_IDLE_KERNELS)))

    def _make_room_for(self, source: str) -> None:
        """Kernels that are in use keep their programs alive."""
        room = MOST_PROGRAM_BYTES // BUILT_BYTES_PER_SOURCE_BYTE - len(source)
        programs = self._programs
        while programs and (len(programs) >= MOST_PROGRAMS or sum(map(len, programs)) > room):
            del programs[next(iter(programs))]

    def _build(self, source: str) -> cl.Program:
        no_cache: Any = False  # drivers have their own, and pyopencl's raises when it is damaged
        with building():
            program = cl.Program(self.context, source)
            program.build(self._options, [self.handle], no_cache)
        return program

    def group_limit(self, kernel: cl.Kernel) -> int:
        info = cl.kernel_work_group_info
        # NVIDIA reports 256 for any kernel, but fits the registers to a required size.
        if self._is_nvidias and any(
            kernel.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, self.handle)
        ):
            return self.max_group
        return min(kernel.get_work_group_info(info.WORK_GROUP_SIZE, self.handle), self.max_group)

    def check_size(self, size: int) -> None:
        if size > self.max_allocation:
            raise MemoryError(
                f"cannot allocate {size} bytes on {self.name}; its limit for one array is"
                f" {self.max_allocation}"
            )

    @contextlib.contextmanager
    def allocating(self, size: int) -> Iterator[None]:
        self.check_size(size)
        try:
            yield
        except cl.MemoryError as error:
            raise self.out_of_memory() from error

    def out_of_memory(self) -> MemoryError:
        return MemoryError(f"{self.name} is out of memory; free some of its arrays")

    def upload(self, values: np.ndarray[Any, Any]) -> cl.Buffer:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        with self.allocating(values.nbytes):
            return cl.Buffer(self.context, flags, hostbuf=values.tobytes() or b"\0")

    def new_buffer(self, size: int) -> cl.Buffer:
        with self.allocating(size):
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)


@functools.lru_cache(MOST_DEVICES)
def _device(context: cl.Context, device: cl.Device) -> Device:
    return Device(context, device)


def device_of(context: cl.Context, queue: cl.CommandQueue | None) -> Device:
    forks.check_opencl()
    return _device(context, context.devices[0] if queue is None else queue.device)
