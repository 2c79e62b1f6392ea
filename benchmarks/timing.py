"""Timing a workload beside its peers."""

import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

import pycompute as pc
from benchmarks.limits import limit_seconds
from benchmarks.rounds import ROUNDS, take_turns
from benchmarks.workload import Workload

ROW_SECONDS = 2
LONG_CALL_SECONDS = 0.05  # one of these is a burst, since warming up would not show
BURST_SECONDS = 0.012
LEAST_SAMPLE_SECONDS = 20e-6
SMALL_SECONDS = 10e-6


@dataclass
class Timing:
    ours: float
    run: float | None  # of a configured kernel, where the call's overhead shows
    peer: str
    theirs: float
    limit: float
    spread: float


def use_threads(count: int) -> None:
    threadpool_limits(count)
    pc.set_num_threads(count)
    cv2.setNumThreads(count)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)


def wait_until_idle() -> None:
    """Let the last library's workers stop spinning."""
    for _ in range(200):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def best_of_burst(call: Callable[[], Any]) -> float:
    timer = timeit.Timer(call)
    warm = timer.timeit(1)
    if warm > LONG_CALL_SECONDS:
        return warm
    if warm < BURST_SECONDS:
        warm = timer.timeit(1)
    number = max(1, int(LEAST_SAMPLE_SECONDS / warm))
    return min(timer.repeat(max(2, int(BURST_SECONDS / warm / number)), number)) / number


def measure(workload: Workload, threads: int) -> Timing:
    use_threads(threads)
    workload.check()

    def burst(call: Callable[[], Any]) -> float:
        if threads > 1:
            wait_until_idle()
        return best_of_burst(call)

    peers = {name: partial(burst, call) for name, call in workload.peers.items()}
    ours, peer, theirs, spread = take_turns(
        partial(burst, workload.call), peers, seconds=ROW_SECONDS
    )
    run = min(burst(workload.kernel.run) for _ in range(ROUNDS)) if ours < SMALL_SECONDS else None
    wait_until_idle()
    return Timing(ours, run, peer, theirs, limit_seconds(workload, threads), spread)
