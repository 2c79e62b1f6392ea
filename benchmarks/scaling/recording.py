"""Timing each task of a real run, which is cut for many threads but made by one."""

import ctypes
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import pycompute as pc
from pycompute import _pycompute

MOST_TASKS = 1 << 18

time_tasks = ctypes.CDLL(_pycompute.__file__).pycompute_time_tasks  # csrc/runtime/task_timer.h
time_tasks.argtypes, time_tasks.restype = [ctypes.c_void_p, ctypes.c_int64], ctypes.c_int64
times = np.full((MOST_TASKS, 4), 0, np.int64)  # filled, so that no run pays for its pages


class Recording(NamedTuple):
    """Each array has an entry for each task."""

    seconds: float  # of the whole run
    threads: NDArray[np.int64]  # that its step asked for
    is_first: NDArray[np.bool_]  # of its step
    pauses: NDArray[np.float64]  # since the task before
    durations: NDArray[np.float64]


def record(call: Callable[[], Any], threads: int) -> Recording:
    pc.set_num_threads(threads)
    time_tasks(times.ctypes.data, MOST_TASKS)
    try:
        began = time.perf_counter()
        call()
        seconds = time.perf_counter() - began
    finally:
        count = time_tasks(None, 0)
    if count > MOST_TASKS:
        raise ValueError(f"the run has {count} tasks, but only {MOST_TASKS} can be timed")
    asked, index, start, stop = times[:count].T.copy()
    pauses = np.append(np.inf, start[1:] - stop[:-1])[:count]
    return Recording(seconds, asked, index == 0, pauses * 1e-9, (stop - start) * 1e-9)
