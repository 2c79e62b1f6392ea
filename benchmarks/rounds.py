"""Timing ours and its peers in turns, until the times are steady."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

STEADY = 0.1  # a row whose spread is not under this is marked
FEWEST_ROUNDS, ROUNDS, MOST_ROUNDS = 3, 7, 21
HOPELESS = 2  # a peer that takes this many times as long as another is not timed further


class Outcome(NamedTuple):
    ours: float
    peer: str  # the fastest
    theirs: float
    spread: float  # how far the median of the last rounds was from the best, for the worse side


def take_turns(
    ours: Callable[[], float],
    peers: Mapping[str, Callable[[], float]],
    *,
    seconds: float,
    most_rounds: int = MOST_ROUNDS,
) -> Outcome:
    """The best times. Each function times one round, so a busy moment slows every side.

    After `seconds`, no more rounds start than the fewest.
    """
    deadline = time.perf_counter() + seconds
    our_times: list[float] = []
    times: dict[str, list[float]] = {name: [] for name in peers}
    for count in range(1, most_rounds + 1):
        our_times.append(ours())
        for name, each in times.items():
            each.append(peers[name]())
        peer = min(times, key=lambda name: min(times[name]))
        theirs = min(times[peer])
        if count > 1:
            times = {name: each for name, each in times.items() if min(each) <= HOPELESS * theirs}
        spread = round(max(_spread(our_times), _spread(times[peer])), 2)
        is_late = count >= FEWEST_ROUNDS and time.perf_counter() > deadline
        if is_late or (count >= ROUNDS and spread < STEADY):
            break
    return Outcome(min(our_times), peer, theirs, spread)


def _spread(times: list[float]) -> float:
    return statistics.median(times[-ROUNDS:]) / min(times) - 1
