"""Timing on a GPU: many enqueues, and one wait."""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
import torch
from pyopencl.array import zeros

from benchmarks.gpu.workload import Workload, queue, random

ROUNDS = 5
BURST_SECONDS = 0.008
COPY_BYTES = 1 << 30

Timed = tuple[Callable[[], Any], Callable[[], Any]]  # what enqueues, and what waits


def _burst(timed: Timed, runs: int) -> float:
    call, wait = timed
    start = time.perf_counter()
    for _ in range(runs):
        call()
    wait()
    return (time.perf_counter() - start) / runs


def interleaved(calls: dict[str, Timed]) -> dict[str, tuple[float, float]]:
    """Each one's best seconds, and how far its median round was from that."""
    runs = {}
    for name, timed in calls.items():
        _burst(timed, 1)
        runs[name] = math.ceil(BURST_SECONDS / _burst(timed, 1))
    rounds = [
        {name: _burst(timed, runs[name]) for name, timed in calls.items()} for _ in range(ROUNDS)
    ]
    times = {name: [each[name] for each in rounds] for name in calls}
    return {
        name: (min(each), statistics.median(each) / min(each) - 1) for name, each in times.items()
    }


def measure(workload: Workload) -> dict[str, tuple[float, float]]:
    workload.check()
    peers = {name: (peer, torch.cuda.synchronize) for name, peer in workload.peers.items()}
    return interleaved({"ours": (workload.kernel.run, queue().finish), **peers})


def copy_bandwidth() -> float:
    """Bytes read and written each second, by the faster of CUDA's and OpenCL's copies."""
    source = random("uint8", COPY_BYTES)
    first, second = (zeros(queue(), COPY_BYTES, np.uint8).data for _ in range(2))
    times = interleaved(
        {
            "CUDA": (partial(torch.empty_like(source).copy_, source), torch.cuda.synchronize),
            "OpenCL": (partial(cl.enqueue_copy, queue(), first, second), queue().finish),
        }
    )
    return 2 * COPY_BYTES / min(times.values())[0]
