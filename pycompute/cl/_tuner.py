"""Searching a kernel's launch parameters."""

import contextlib
import itertools
import math
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from pycompute._core.options import as_finite
from pycompute._pycompute import Kernel, Operand, find_arrays
from pycompute.cl import _store
from pycompute.cl._binding import Binding
from pycompute.cl._bridge import copy_any_layout
from pycompute.cl._settings import Choice
from pycompute.cl._view import MAX_ALIGNMENT

LEAST_GAIN = 1.02  # anything less may be noise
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


def _agrees(result: np.ndarray[Any, Any], expected: np.ndarray[Any, Any]) -> bool:
    """Floats may be summed in another order."""
    if np.array_equal(result, expected):
        return True
    if expected.dtype.kind not in "fc":
        return False
    tolerance = math.sqrt(np.finfo(expected.dtype).eps) / 4
    scale = np.abs(expected).max(where=np.isfinite(expected), initial=0)
    return np.allclose(result, expected, tolerance, tolerance * scale, equal_nan=True)


class _Bench:
    """The kernel's plan on scratch copies of its arrays."""

    def __init__(self, original: Binding) -> None:
        self._queue = queue = original.checked_queue(None)
        operands = list(original.operands)
        first_output = len(operands) - len(original.program.plan.outputs)
        for index, operand in enumerate(operands):
            if operand.device_array is not None:
                with original.device.allocating(0):
                    twin = _twin(operand, queue)
                if index < first_output:
                    source = operand.device_array.with_queue(queue)
                    copy_any_layout(_without_repeats(source), out=_without_repeats(twin))
                (operands[index],) = find_arrays(twin)
        self._outputs = [each.device_array for each in operands[first_output:]]
        self._settings = original.settings._replace(lws_hint=None, rows=None)
        self.binding = Binding(original.plan, original.program, operands, self._settings, {})

    def use(self, choices: Mapping[str, Choice]) -> None:
        self.binding.change(self._settings._replace(choices=choices))

    def results(self) -> list[np.ndarray[Any, Any]]:
        """The outputs are spoiled first, so that a candidate that writes nothing shows."""
        for array in self._outputs:
            buffer: Any = array.base_data
            array.events.append(
                cl.enqueue_fill_buffer(self._queue, buffer, b"Z", 0, buffer.size, array.events)
            )
        self.binding.run(None, None)
        return [_download(array) for array in self._outputs]

    def _sample(self, runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            event = self.binding.run(None, None)
        event.wait()
        return (time.perf_counter() - start) / runs

    def seconds(self, to_beat: float) -> float:
        self._sample(1)  # drivers finish compiling at the first run
        once = self._sample(1)
        if once > max(HOPELESS * to_beat, SAMPLE_SECONDS):
            return once
        return min(self._sample(math.ceil(SAMPLE_SECONDS / once)) for _ in range(SAMPLES))


def _neighbours(
    best: dict[str, Choice], candidates: dict[str, list[Choice]]
) -> Iterator[dict[str, Choice]]:
    """Changes one parameter at a time, each in turn. `best` may change meanwhile."""
    for rank in range(max(map(len, candidates.values()), default=0)):
        for name, values in candidates.items():
            if rank < len(values):
                yield best | {name: values[rank]}


def _show(text: str, end: str = "") -> None:
    print(f"\r{text}", end=end, file=sys.stderr, flush=True)


def tune(kernel: Kernel, *, seconds: float = 5, progress: bool = True) -> float:
    """Search a `CLKernel`'s launch parameters, and return how many times faster it has become.

    Candidates run on scratch copies of the arrays, and must give the default's answer. The fastest
    is kept, and stored by device and `config_id` for later kernels, calls and processes. No
    candidate starts that is expected to end after `seconds`. Progress goes to standard error.
    """
    deadline = time.monotonic() + as_finite("seconds", seconds, positive=True)
    original = kernel._on_device if isinstance(kernel, Kernel) else None
    if original is None:
        raise TypeError(f"kernel must be configured with device arrays; got {kernel!r}")
    bench = _Bench(original)
    bench.use({})
    recipe, expected = bench.binding.recipe(), bench.results()
    best, default = dict(recipe.chosen), bench.seconds(math.inf)
    fastest, tried, longest_trial = default, [dict(best)], 0.0
    stored = best | original.plan.stored_choices(original.device)
    has_improved = True
    while has_improved:
        has_improved = False
        for choices in itertools.chain([stored], _neighbours(best, recipe.candidates)):
            start = time.monotonic()
            if choices in tried or start + longest_trial > deadline:
                continue
            tried.append(choices)
            with contextlib.suppress(cl.Error, ValueError, MemoryError):
                bench.use(choices)
                elapsed = bench.seconds(fastest)
                if elapsed * LEAST_GAIN < fastest and all(map(_agrees, bench.results(), expected)):
                    best.update(choices)
                    fastest, has_improved = elapsed, True
            longest_trial = max(longest_trial, time.monotonic() - start)
            if progress:
                _show(f"tuning: {len(tried)} tried, {default * 1e6:.1f} to {fastest * 1e6:.1f} us ")
    if progress:
        _show(f"tuning: {len(tried)} tried, {default * 1e6:.1f} to {fastest * 1e6:.1f} us ", "\n")
    original.change(original.settings._replace(lws_hint=None, rows=None, choices=best))
    _store.save(original.device.key, original.plan.config_id, best)
    return default / fastest
