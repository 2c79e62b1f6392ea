"""Timing the models: warm, with new lengths, and from the path to the first result."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.models.agreement import check
from benchmarks.models.engines import MODULES, Runner, load
from benchmarks.models.making import MODELS, Feed, feed_for, model_file
from benchmarks.results import Row, rounded
from benchmarks.rounds import MOST_ROUNDS, Outcome, take_turns
from benchmarks.timing import wait_until_idle

LENGTH_ROUNDS, COLD_ROUNDS = 5, 3
MODEL_SECONDS = 20
BURST_SECONDS = 0.1
LENGTHS = np.random.default_rng(0).permutation(range(8, 128))
USUAL, SHORT, NEW = "", "16 tokens", "a new length at each call"


class Work(NamedTuple):
    name: str
    size: str

    @property
    def label(self) -> str:
        return f"models: {self.name}, {self.size}"


WORKS = [
    *[Work(name, USUAL) for name in MODELS],
    *[Work("minilm", SHORT), Work("minilm_quantized", SHORT), Work("minilm", NEW)],
]


def _cut(feed: Feed, length: int) -> Feed:
    return {name: array[:, :length].copy() for name, array in feed.items()}


def _seconds(run: Runner, feed: Feed) -> float:
    start = time.perf_counter()
    run(feed)
    return time.perf_counter() - start


def _best_of_burst(run: Runner, feed: Feed) -> float:
    wait_until_idle()
    times = [_seconds(run, feed)]
    while sum(times) < BURST_SECONDS:
        times.append(_seconds(run, feed))
    return min(times)


def _with_new_lengths(run: Runner, feed: Feed) -> Callable[[], float]:
    """Each round has its own lengths, which are the same for each runtime."""
    rounds = iter(np.sort(LENGTHS).reshape(-1, LENGTH_ROUNDS).T)

    def mean_seconds() -> float:
        wait_until_idle()
        lengths = LENGTHS[np.isin(LENGTHS, next(rounds))]
        return statistics.mean(_seconds(run, _cut(feed, length)) for length in lengths)

    return mean_seconds


def _warm(work: Work, path: Path, threads: int) -> Outcome:
    feed = _cut(feed_for(path), 16) if work.size == SHORT else feed_for(path)
    timers = {}
    for engine in MODULES:
        run = load(engine, path, threads)
        results = run(feed)
        if engine == "ours" and work.size == USUAL:
            check(work.name, results)
        is_new = work.size == NEW
        timers[engine] = (
            _with_new_lengths(run, feed) if is_new else partial(_best_of_burst, run, feed)
        )
    most_rounds = LENGTH_ROUNDS if work.size == NEW else MOST_ROUNDS
    return take_turns(timers.pop("ours"), timers, seconds=MODEL_SECONDS, most_rounds=most_rounds)


def _cold(path: Path, threads: int) -> Row:
    """OpenVINO compiles a model, which takes longer than onnxruntime's loading."""

    def measure(engine: str) -> list[float]:
        command = [sys.executable, "-m", "benchmarks.models.engines", engine, path, str(threads)]
        return list(map(float, subprocess.check_output(command).split()))

    rounds = [measure("ours") + measure("onnxruntime") for _ in range(COLD_ROUNDS)]
    seconds, megabytes, peer_seconds, peer_megabytes = np.min(rounds, axis=0).tolist()
    return {
        "first_ms": rounded(seconds * 1e3),
        "first_ratio": round(peer_seconds / seconds, 2),
        "mb": round(megabytes),
        "peer_mb": round(peer_megabytes),
    }


def model_row(work: Work, threads: int) -> Row:
    path, row, spreads = model_file(work.name), {"work": work.name, "size": work.size}, []
    for prefix, count in ("", 1), ("all_", threads):
        ours, peer, theirs, spread = _warm(work, path, count)
        row |= {
            f"{prefix}ms": rounded(ours * 1e3),
            f"{prefix}peer": peer,
            f"{prefix}ratio": round(theirs / ours, 2),
        }
        spreads.append(spread)
    return (
        row | {"spread": round(max(spreads), 2)} | (_cold(path, threads) if not work.size else {})
    )
