"""Timing a whole job, whose results are allocated and whose numbers keep changing."""

import statistics
import timeit
from functools import partial

from benchmarks.jobs import Job
from benchmarks.results import Row, rounded
from benchmarks.timing import ROUNDS, use_threads, wait_until_idle


def job_row(job: Job, threads: int) -> Row:
    arguments = job.make_inputs()
    job.check(arguments)
    row: Row = {"work": job.name, "size": "", "spread": 0}
    for prefix, count in (("", 1), ("all_", threads)):
        use_threads(count)
        rounds: tuple[list[float], list[float]] = [], []
        for _ in range(ROUNDS):
            for times, function in zip(rounds, (job.ours, job.original), strict=True):
                wait_until_idle()
                times.append(min(timeit.repeat(partial(function, *arguments), number=1, repeat=2)))
        ours, theirs = map(min, rounds)
        row |= {f"{prefix}ms": rounded(ours * 1e3), f"{prefix}peer_ms": rounded(theirs * 1e3)}
        row[f"{prefix}ratio"] = round(theirs / ours, 2)
        spreads = [statistics.median(times) / min(times) - 1 for times in rounds]
        row["spread"] = round(max(row["spread"], *spreads), 2)
    return row
