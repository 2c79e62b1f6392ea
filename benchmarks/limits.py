"""The least time that a workload could take on this machine."""

import ctypes
import functools
from collections.abc import Sequence

import numpy as np

from benchmarks.native import build_library
from benchmarks.workload import Workload, arrays_in

LINE = 64


@functools.cache
def _library(inputs: int = 0, lines: tuple[int, ...] = (1,)) -> ctypes.CDLL:
    library = ctypes.CDLL(
        str(build_library("limits", INPUTS=str(inputs), LINES=",".join(map(str, lines))))
    )
    library.best_seconds.restype = library.peak_flops.restype = ctypes.c_double
    return library


@functools.cache
def peak_flops(threads: int) -> float:
    return float(_library().peak_flops(threads))


def stream_seconds(
    inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray], threads: int
) -> float:
    """The time to read the inputs and overwrite the outputs, side by side, and nothing else."""
    largest = max(each.nbytes for each in [*inputs, *outputs])
    if largest < 16 * LINE:
        return 0
    # Arrays that are small beside the largest cost next to nothing.
    read, written = (
        [np.ascontiguousarray(each) for each in group if each.nbytes * 8 >= largest]
        for group in (inputs, outputs)
    )
    arrays = [*read, *written]
    lines = [each.nbytes // LINE - 1 for each in arrays]
    unit = min(lines) / (1 if all(each % min(lines) < 8 for each in lines) else 2)
    each_step = [round(each / unit) for each in lines]
    steps = min(whole // part for whole, part in zip(lines, each_step, strict=True))
    table = np.array([steps, *(-(-each.ctypes.data // LINE) * LINE for each in arrays)], np.int64)
    repeats = int(np.clip(1e9 / (sum(lines) * LINE), 10, 200))
    seconds = _library(len(read), tuple(each_step)).best_seconds(
        ctypes.c_void_p(table.ctypes.data), threads, repeats
    )
    return float(seconds * sum(lines) / (steps * sum(each_step)))


def limit_seconds(workload: Workload, threads: int) -> float:
    inputs, outputs = (
        list(arrays_in((workload.args, workload.streamed))),
        list(arrays_in(workload.kernel.out)),
    )
    streaming = min(stream_seconds(inputs, outputs, count) for count in {1, threads})
    return max(streaming, workload.flops / peak_flops(threads))


def describe_limits() -> str:
    rates = []
    for size, label in [(2**16, "192 KiB"), (2**21, "6 MiB"), (2**28, "768 MiB")]:
        a, b, out = (np.ones(size, np.uint8) for _ in range(3))
        rates.append(f"{3 * size / stream_seconds([a, b], [out], 1) / 1e9:.0f} GB/s over {label}")
    peak = peak_flops(1) / 1e9
    return f"One core streams {', '.join(rates)}, and does {peak:.0f} GFLOP/s in float32."
