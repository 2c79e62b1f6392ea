"""Timing a kernel under the tuner's choices, without changing its arrays."""

import inspect
import math
import time
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from pycompute._backends.opencl.bridge import copy_any_layout
from pycompute._backends.opencl.kernel import CLKernel, Enqueued
from pycompute._backends.opencl.lowering.array_ref import MAX_ALIGNMENT
from pycompute._backends.opencl.lowering.settings import Choice, Choices
from pycompute._backends.opencl.runtime.device import Device, device_of
from pycompute._backends.opencl.tuning.identity import Kinship, config_id
from pycompute._backends.opencl.tuning.own_groups import candidates_for, choice_name
from pycompute._pycompute import DeviceBinding, Operand, Turn, device_lock, find_arrays

SAMPLE_SECONDS = 0.002
SAMPLES = 3
HOPELESS = 2  # times the best, after one sample


def _twin(operand: Operand, queue: cl.CommandQueue) -> Array:
    """A copy with the same strides and alignment, since those choose among the launches."""
    shape, strides, dtype = operand.shape, operand.strides, operand.dtype
    spans = [max(length - 1, 0) * stride for length, stride in zip(shape, strides, strict=True)]
    before = -sum(span for span in spans if span < 0)
    offset = before + (operand.address - before) % MAX_ALIGNMENT
    size = offset + sum(span for span in spans if span > 0) + dtype.itemsize
    memory = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
    return Array(queue, shape, dtype, data=memory, offset=offset, strides=strides)


def _without_repeats(array: Array) -> Array:
    part: Array = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return part


def _download(array: Array) -> np.ndarray[Any, Any]:
    values: np.ndarray[Any, Any] = copy_any_layout(array).get()
    return values


class Bench(ABC):
    device: Device
    config_id: str
    candidates: dict[str, list[Choice]]  # each list starts with the default

    def kinship(self, stored_id: str) -> Kinship:
        return Kinship.NONE

    @abstractmethod
    def use(self, choices: Choices) -> None: ...

    @abstractmethod
    def use_as_it_is(self, usual: Choices) -> bool:
        """Use the kernel's own settings, unless they are just these choices. Says if it did."""

    @abstractmethod
    def adopt(self, choices: Choices) -> None:
        """Give the kernel itself these choices, in place of its hint and parameters."""

    @abstractmethod
    def results(self) -> list[np.ndarray[Any, Any]]: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _run(self) -> cl.Event: ...

    def seconds(self, to_beat: float) -> float:
        self._sample(1)  # drivers finish compiling at the first run
        once = self._sample(1)
        if once > max(HOPELESS * to_beat, SAMPLE_SECONDS):
            return once
        return min(self._sample(math.ceil(SAMPLE_SECONDS / once)) for _ in range(SAMPLES))

    def _sample(self, runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            event = self._run()
        event.wait()
        return (time.perf_counter() - start) / runs


class BuiltInBench(Bench):
    """A built-in kernel's program on scratch copies of its arrays."""

    def __init__(self, original: DeviceBinding) -> None:
        self._original, self.device = original, original.device
        self.config_id = config_id(original.origin, original.program)
        self._queue = queue = original.checked_queue(None)
        operands = list(original.operands)
        first = original.program.first_output
        last = first + len(original.program.outputs)
        for index, operand in enumerate(operands):
            if operand.device_array is not None:
                with original.device.allocating(0):
                    twin = _twin(operand, queue)
                if not first <= index < last:
                    source = operand.device_array.with_queue(queue)
                    copy_any_layout(_without_repeats(source), out=_without_repeats(twin))
                (operands[index],) = find_arrays(twin)
        self._outputs = [each.device_array for each in operands[first:last]]
        self._settings = original.settings._replace(lws_hint=None, rows=None)
        self._binding = original.on_other_arrays(operands)
        self.use({})
        self.candidates = self._binding.recipe().candidates

    def kinship(self, stored_id: str) -> Kinship:
        found: Kinship = self._original.program.on_device.identity.kinship(stored_id)
        return found

    def use(self, choices: Choices) -> None:
        self._binding.change(self._settings._replace(choices=choices))

    def use_as_it_is(self, usual: Choices) -> bool:
        settings, chosen = self._original.settings, self._original.recipe().chosen
        if settings.lws_hint is None and settings.rows is None and usual.items() <= chosen.items():
            return False
        self._binding.change(settings._replace(choices=chosen))
        return True

    def adopt(self, choices: Choices) -> None:
        self._original.change(self._settings._replace(choices=choices))

    def results(self) -> list[np.ndarray[Any, Any]]:
        """The outputs are spoiled first, so that a candidate that writes nothing shows."""
        for array in self._outputs:
            buffer: Any = array.base_data
            array.events.append(
                cl.enqueue_fill_buffer(self._queue, buffer, b"Z", 0, buffer.size, array.events)
            )
        self._run()
        return [_download(array) for array in self._outputs]

    def close(self) -> None:
        """Only the copies were touched."""

    def _run(self) -> cl.Event:
        event: cl.Event = self._binding.run(None, None)
        return event


def _arguments_to_run(kernel: CLKernel) -> tuple[Any, ...]:
    """As few as its `run` needs. Arm's takes a window and a queue."""
    parameters = inspect.signature(kernel.run).parameters.values()
    needed = sum(
        each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
        for each in parameters
    )
    if not needed:
        return ()
    return (kernel.window(), cl.CommandQueue(kernel.kernel().context))[:needed]


class OwnKernelBench(Bench):
    """A user's kernel. Its `run` sets the arguments, so its real arrays are used, and restored."""

    def __init__(self, kernel: CLKernel) -> None:
        self._kernel, self._settings = kernel, kernel._settings
        self._arguments = _arguments_to_run(kernel)
        launches = self._launches_of_a_run()
        if not launches:
            raise TypeError(f"tune needs a run() that calls enqueue(); got {kernel!r}")
        self._queue = queue = launches[-1].queue
        self.device, self.config_id = device_of(queue.context, queue), kernel.config_id()
        self.candidates = {
            choice_name(kernel, each.size): candidates_for(kernel.kernel(), each.size, self.device)
            for each in launches
        }
        self._outputs = [array for each in launches for array in each.writes if array.size]
        # A buffer may be written although `writes` does not name it.
        memories = [array.base_data for array in self._outputs]
        memories += [memory for each in launches for memory in each.buffers]
        self._arrays = [array for each in launches for array in (*each.reads, *each.writes)]
        self._saved = {id(each): (each, np.empty(each.size, np.uint8)) for each in memories}
        self._finish()
        for memory, values in self._saved.values():
            cl.enqueue_copy(queue, values, memory)

    def use(self, choices: Choices) -> None:
        self._kernel._change(lws_hint=None, choices=choices)

    def use_as_it_is(self, usual: Choices) -> bool:
        if self._settings.lws_hint is None and self._settings.choices in (None, usual):
            return False
        self._kernel._change(**self._settings._asdict())
        return True

    def adopt(self, choices: Choices) -> None:
        self.use(choices)

    def results(self) -> list[np.ndarray[Any, Any]]:
        """Each buffer, as bytes unless an output gives it a type."""
        self._restore()
        self._run()
        self._finish()
        dtypes = {id(array.base_data): array.dtype for array in self._outputs}
        results = []
        for key, (memory, saved) in self._saved.items():
            values, dtype = np.empty_like(saved), np.dtype(dtypes.get(key, np.uint8))
            cl.enqueue_copy(self._queue, values, memory)
            results.append(values if saved.size % dtype.itemsize else values.view(dtype))
        return results

    def close(self) -> None:
        self._kernel._change(**self._settings._asdict())
        self._restore()

    def _run(self) -> cl.Event:
        self._kernel.run(*self._arguments)
        return cl.enqueue_marker(self._queue)

    def _launches_of_a_run(self) -> list[Enqueued]:
        launches: list[Enqueued] = []
        self._kernel._rehearsal = launches
        try:
            self._kernel.run(*self._arguments)
        finally:
            self._kernel._rehearsal = None
        return launches

    def _finish(self) -> None:
        with device_lock:
            waits = Turn(self._queue, [], self._arrays).begin()
        cl.enqueue_marker(self._queue, waits).wait()
        self._queue.finish()

    def _restore(self) -> None:
        self._finish()
        for memory, values in self._saved.values():
            cl.enqueue_copy(self._queue, memory, values)
