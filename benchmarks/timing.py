"""Timing a workload beside its peers."""

import statistics
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

import pycompute as pc
from benchmarks.limits import limit_seconds
from benchmarks.workload import Workload

ROUNDS = 7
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
    spread: float  # how far the median round was from the best, for the worse of the two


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
    if warm < BURST_SECONDS:
        warm = timer.timeit(1)
    number = max(1, int(LEAST_SAMPLE_SECONDS / warm))
    return min(timer.repeat(max(2, int(BURST_SECONDS / warm / number)), number)) / number


def measure(workload: Workload, threads: int) -> Timing:
    use_threads(threads)
    workload.check()
    calls = {"ours": workload.call, **workload.peers}
    if best_of_burst(workload.call) < SMALL_SECONDS:
        calls["run"] = workload.kernel.run
    rounds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if threads > 1:
                wait_until_idle()
            rounds[name].append(best_of_burst(call))
    best = {name: min(times) for name, times in rounds.items()}
    peer = min(workload.peers, key=best.__getitem__)
    spread = max(statistics.median(rounds[name]) / best[name] - 1 for name in ("ours", peer))
    wait_until_idle()
    return Timing(
        best["ours"], best.get("run"), peer, best[peer], limit_seconds(workload, threads), spread
    )
