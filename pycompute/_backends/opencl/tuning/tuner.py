"""Searching a kernel's launch parameters."""

import contextlib
import itertools
import math
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyopencl as cl

from pycompute._backends.opencl.kernel import CLKernel
from pycompute._backends.opencl.lowering import kept_recipes
from pycompute._backends.opencl.lowering.settings import Choice
from pycompute._backends.opencl.tuning import store
from pycompute._backends.opencl.tuning.benches import Bench, BuiltInBench, OwnKernelBench
from pycompute._ops.options import as_finite
from pycompute._pycompute import Kernel, device_lock

LEAST_GAIN = 1.02  # anything less may be noise


def _agrees(result: np.ndarray[Any, Any], expected: np.ndarray[Any, Any]) -> bool:
    """Floats may be summed in another order."""
    if np.array_equal(result, expected):
        return True
    if expected.dtype.kind not in "fc":
        return False
    tolerance = math.sqrt(np.finfo(expected.dtype).eps) / 4
    scale = np.abs(expected).max(where=np.isfinite(expected), initial=0)
    return np.allclose(result, expected, tolerance, tolerance * scale, equal_nan=True)


def _neighbours(
    best: dict[str, Choice], candidates: dict[str, list[Choice]]
) -> Iterator[dict[str, Choice]]:
    """Changes one parameter at a time, each in turn. `best` may change meanwhile."""
    for rank in range(max(map(len, candidates.values()), default=0)):
        for name, values in candidates.items():
            if rank < len(values):
                yield best | {name: values[rank]}


class _Search:
    """Starts from the stored choices, which only something faster displaces."""

    def __init__(self, bench: Bench, stored: dict[str, Choice]) -> None:
        self._bench, self._candidates = bench, bench.candidates
        self._default = {name: values[0] for name, values in self._candidates.items()}
        bench.use(self._default)
        self._expected = bench.results()
        self.first = self._default | {
            name: each for name, each in stored.items() if each in self._candidates.get(name, ())
        }
        self.best, self.fastest = dict(self.first), math.inf
        self._tried: list[dict[str, Choice]] = []
        if not self._wins(self.first):  # it is stale, and fails or is wrong by now
            self.best = dict(self._default)
            bench.use(self._default)
            self.fastest = bench.seconds(math.inf)
        self.at_first = self.fastest

    def _wins(self, choices: dict[str, Choice]) -> bool:
        self._tried.append(choices)
        with contextlib.suppress(cl.Error, ValueError, MemoryError):
            self._bench.use(choices)
            elapsed = self._bench.seconds(self.fastest)
            if elapsed * LEAST_GAIN < self.fastest and all(
                map(_agrees, self._bench.results(), self._expected)
            ):
                self.best.update(choices)
                self.fastest = elapsed
                return True
        return False

    def trials(self, deadline: float) -> Iterator[None]:
        longest, has_improved = 0.0, True
        while has_improved:
            has_improved = False
            for choices in itertools.chain(
                [self._default], _neighbours(self.best, self._candidates)
            ):
                start = time.monotonic()
                if choices not in self._tried and start + longest <= deadline:
                    has_improved |= self._wins(choices)
                    longest = max(longest, time.monotonic() - start)
                    yield

    def show(self, end: str = "") -> None:
        times = f"{self.at_first * 1e6:.1f} to {self.fastest * 1e6:.1f} us"
        print(f"\rtuning: {len(self._tried)} tried, {times} ", end=end, file=sys.stderr, flush=True)


def _bench_for(kernel: Kernel) -> Bench:
    if isinstance(kernel, CLKernel) and kernel._own is not None:
        return OwnKernelBench(kernel)
    binding = kernel._on_device if isinstance(kernel, Kernel) else None
    if binding is None:
        raise TypeError(f"kernel must be configured with device arrays; got {kernel!r}")
    return BuiltInBench(binding)


def tune(kernel: Kernel, *, seconds: float = 5, progress: bool = True) -> float:
    """Search a `CLKernel`'s launch parameters, and return how many times faster it has become.

    Candidates leave the arrays as they were, and must give the default's answer. One that beats
    the stored winner is stored by device and `config_id`, for later kernels, calls and processes.
    No candidate starts that is expected to end after `seconds`. Progress goes to standard error.
    """
    deadline = time.monotonic() + as_finite("seconds", seconds, positive=True)
    with contextlib.closing(_bench_for(kernel)) as bench:
        stored = store.load(bench.device.key, bench.config_id, bench.kinship)
        search = _Search(bench, stored)
        is_adjusted = bench.use_as_it_is(search.first)
        before = bench.seconds(math.inf) if is_adjusted else search.at_first
        for _ in search.trials(deadline):
            if progress:
                search.show()
    if progress:
        search.show("\n")
    beaten = {
        name: each
        for name, each in stored.items()
        if search.best.get(name) != search.first.get(name)
    }
    store.save(bench.device.key, bench.config_id, search.best, beaten, bench.kinship)
    with device_lock:
        kept_recipes.forget_those_of_calls()
    if is_adjusted and search.fastest * LEAST_GAIN >= before:
        return 1.0
    bench.adopt(search.best)
    return before / search.fastest
