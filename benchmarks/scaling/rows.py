"""The figures of one work."""

import statistics
import time
import timeit
from collections.abc import Iterator, Sequence

import numpy as np

import pycompute as pc
from benchmarks.results import Row, rounded
from benchmarks.scaling.recording import Recording, record
from benchmarks.scaling.replay import Step, replay
from benchmarks.scaling.works import Call

WORKERS = 4, 16, 64
CROWD = 64  # threads, on however few cores
SECONDS = 5  # for the rounds of one work
FEWEST_ROUNDS, MOST_ROUNDS = 7, 40


def rounds() -> Iterator[int]:
    stop = time.perf_counter() + SECONDS
    for index in range(MOST_ROUNDS):
        if index >= FEWEST_ROUNDS and time.perf_counter() > stop:
            return
        yield index


def real_row(name: str, call: Call, cores: int) -> Row:
    doublings = [1 << power for power in range(cores.bit_length())]
    best = dict.fromkeys(sorted({*doublings, cores, max(CROWD, cores)}), np.inf)
    for _ in rounds():
        for threads, before in best.items():
            pc.set_num_threads(threads)
            best[threads] = min(before, *timeit.repeat(call, number=1, repeat=2))
    return {
        "work": name,
        "size": "",
        "ms": rounded(best[1] * 1e3),
        "speedups": {str(n): round(best[1] / best[n], 2) for n in best if 1 < n <= cores},
        "crowded": round(best[cores] / best[CROWD], 2) if cores < CROWD else None,
    }


def steps_of(recordings: Sequence[Recording]) -> list[Step]:
    """With each task's best time, so that an interruption does not pass for imbalance."""
    firsts = np.flatnonzero(recordings[0].is_first)
    pauses = np.min([each.pauses for each in recordings], axis=0)
    durations = np.min([each.durations for each in recordings], axis=0)
    return [
        Step(pauses[first], int(recordings[0].threads[first]), tasks.tolist())
        for first, tasks in zip(firsts, np.split(durations, firsts[1:]), strict=True)
    ]


def simulated_row(name: str, workers: int, alone: Sequence[float], cut: Sequence[Recording]) -> Row:
    """Each of the runs that were `cut` for the workers came soon after one of those `alone`."""
    serial = statistics.median(1 - each.durations.sum() / each.seconds for each in cut)
    growth = statistics.median(each.seconds / one for each, one in zip(cut, alone, strict=True))
    needed = 1 / growth - serial  # the share of a cut run that one thread spends on its steps
    twice = max((1 - serial) / needed - 1, 0)
    steps = steps_of(cut)
    balance = sum(sum(step.durations) for step in steps) / workers / sum(replay(steps, workers))
    speedup = min(1 / growth, 1) / (serial + (1 - serial) / workers / balance)
    shares = {
        "serial": serial,
        "balance": balance,
        "twice": twice,
        "efficiency": balance / (1 + twice),
    }
    row = {"work": name, "size": str(workers), "speedup": round(float(speedup), 1)}
    return row | {figure: round(float(share), 3) for figure, share in shares.items()}


def simulated_rows(name: str, call: Call) -> list[Row]:
    runs: dict[int, list[Recording]] = {workers: [] for workers in (1, *WORKERS)}
    for _ in rounds():
        for workers, recordings in runs.items():
            recordings.append(record(call, workers))
    alone = [each.seconds for each in runs[1]]
    return [simulated_row(name, workers, alone, runs[workers]) for workers in WORKERS]
