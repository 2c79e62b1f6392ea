"""A simulation of csrc/runtime/pool.c. It knows nothing of memory bandwidth or shared caches."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

FAN_OUT = 4
SPIN_SECONDS = 50e-6
MOST_EARNED_SECONDS = 500e-6
YIELD_SECONDS = 1e-3
# These two are assumed, not measured.
WAKE_SECONDS = 20e-6
SIGNAL_SECONDS = 0.5e-6  # until another core sees a write


class Step(NamedTuple):
    pause: float  # the serial time before it
    threads: int
    durations: Sequence[float]


def arrivals(now: float, awake_until: Sequence[float]) -> list[float]:
    """When each thread joins a step. Each that is awake wakes a few that sleep."""
    sleeps = [seat > 0 and now > until for seat, until in enumerate(awake_until)]
    times = [now + SIGNAL_SECONDS * (seat > 0) for seat in range(len(sleeps))]
    wakers = deque(time for seat, time in enumerate(times) if not sleeps[seat])
    for order, seat in enumerate(seat for seat, asleep in enumerate(sleeps) if asleep):
        times[seat] = wakers[order // FAN_OUT] + WAKE_SECONDS
        wakers.append(times[seat])
    return times


def share(durations: Sequence[float], starts: Sequence[float]) -> tuple[float, list[float]]:
    """When the last task ends, and when each thread runs out of tasks."""
    seats = len(starts)
    bounds = [math.ceil(len(durations) * seat / seats) for seat in range(seats + 1)]
    ranges = [deque(durations[bounds[seat] : bounds[seat + 1]]) for seat in range(seats)]
    free, last, ends = sorted((time, seat) for seat, time in enumerate(starts)), 0.0, [*starts]
    while owners := [owner for owner in range(seats) if ranges[owner]]:
        time, seat = heapq.heappop(free)
        owner = min(owners, key=seat.__xor__)
        time += ranges[seat].popleft() if owner == seat else ranges[owner].pop() + SIGNAL_SECONDS
        last, ends[seat] = max(last, time), time
        heapq.heappush(free, (time, seat))
    return last + SIGNAL_SECONDS, ends


def replay(steps: Iterable[Step], workers: int) -> list[float]:
    """How long each step lasts."""
    now, awake_until, lengths = 0.0, [-math.inf] * workers, []
    earned = [0.0] * workers
    for step in steps:
        now += min(step.pause, 1)
        starts = arrivals(now, awake_until[: min(step.threads, len(step.durations))])
        end, ends = share(step.durations, starts)
        for seat, (start, stop) in enumerate(zip(starts, ends, strict=True)):
            unspent = min(earned[seat], max(awake_until[seat] - now, 0))
            earned[seat] = min(unspent + stop - start, MOST_EARNED_SECONDS)
            awake_until[seat] = min(end, stop + YIELD_SECONDS) + SPIN_SECONDS + earned[seat]
        lengths.append(end - now)
        now = end
    return lengths
