"""Timing a whole job, whose results are allocated and whose numbers keep changing."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.jobs import Job
from benchmarks.results import Row, rounded
from benchmarks.rounds import take_turns
from benchmarks.timing import use_threads, wait_until_idle

JOB_SECONDS = 15


def job_row(job: Job, threads: int) -> Row:
    arguments = job.make_inputs()
    job.check(arguments)

    def best_of_two(function: Callable[..., Any]) -> float:
        wait_until_idle()
        return min(timeit.repeat(partial(function, *arguments), number=1, repeat=2))

    original = {"original": partial(best_of_two, job.original)}
    row: Row = {"work": job.name, "size": "", "spread": 0}
    for prefix, count in (("", 1), ("all_", threads)):
        use_threads(count)
        ours, _, theirs, spread = take_turns(
            partial(best_of_two, job.ours), original, seconds=JOB_SECONDS
        )
        row |= {f"{prefix}ms": rounded(ours * 1e3), f"{prefix}peer_ms": rounded(theirs * 1e3)}
        row[f"{prefix}ratio"] = round(theirs / ours, 2)
        row["spread"] = max(row["spread"], spread)
    return row
