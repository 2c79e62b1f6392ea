"""Time and working memory of each operation, at its usual size and at ten times the work."""

import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks import results
from benchmarks.cases import select
from benchmarks.limits import limit_seconds
from benchmarks.machine import describe_machine
from benchmarks.native import build_library
from benchmarks.report import write_pages
from benchmarks.results import Row
from benchmarks.tables import TABLES
from benchmarks.timing import best_of_burst, use_threads
from benchmarks.workload import Benchmark, Workload


def allocated_by(call: Callable[[], Any]) -> int:
    counter = ctypes.c_size_t.in_dll(ctypes.CDLL(None), "allocated")
    readings = []
    for each in (tuple, call):  # reading the counter allocates too
        before = counter.value
        each()
        readings.append(counter.value - before)
    return readings[1] - readings[0]


def allocations(workload: Workload) -> list[int]:
    """Of the first run, a later one, and a call."""
    time.sleep(0.01)  # until the main thread, whose allocations would count, is waiting
    first, later = allocated_by(workload.kernel.run), allocated_by(workload.kernel.run)
    for _ in range(3):  # until the call has its plan, and its short cut
        workload.call()
    return [first, later, allocated_by(workload.call)]


def make_row(benchmark: Benchmark, usual: Workload) -> Row:
    pair, counts = [usual, benchmark.make_tenfold()], []
    for workload in pair:
        with ThreadPoolExecutor(1) as fresh_thread:  # whose scratch starts empty
            counts.append(fresh_thread.submit(allocations, workload).result())
    rounds = [[best_of_burst(workload.call) for workload in pair] for _ in range(3)]
    times = [min(each) for each in zip(*rounds, strict=True)]
    limits = [limit_seconds(workload, 1) for workload in pair]
    first, later, call = zip(*counts, strict=True)
    return {
        "work": benchmark.name,
        "size": benchmark.size_label,
        "time_grows": round(times[1] / times[0], 1),
        "limit_grows": round(limits[1] / limits[0], 1),
        "first_bytes": first[0],
        "tenfold_bytes": first[1],
        "later_bytes": max(later),
        "call_bytes": max(call),
    }


def first_of_each_operation() -> Iterator[tuple[Benchmark, Workload]]:
    """Its typical row, or else the work with the plainest name."""
    seen, usual = set(), [each for each in select("") if each.usual]
    for benchmark in sorted(
        usual, key=lambda each: (each.family, not each.typical, len(each.name))
    ):
        workload = benchmark.make()
        if workload.operation.__name__ not in seen:
            seen.add(workload.operation.__name__)
            yield benchmark, workload


def main() -> None:
    library = str(build_library("allocations")) if "LD_PRELOAD" not in os.environ else None
    if library:
        counting = os.environ | {"LD_PRELOAD": library, "PYTHONMALLOC": "malloc"}
        os.execve(sys.executable, [sys.executable, "-m", __spec__.name, *sys.argv[1:]], counting)
    commit, rows = results.current_commit() if "--write" in sys.argv else None, []
    print(TABLES["growth"].header)
    for benchmark, usual in first_of_each_operation():
        use_threads(1)
        rows.append(make_row(benchmark, usual))
        print(TABLES["growth"].line(rows[-1]), flush=True)
    if commit:
        results.record("growth", rows, commit=commit, machine=describe_machine(1), defined=())
        write_pages()


if __name__ == "__main__":
    main()
