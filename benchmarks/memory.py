"""Count the bytes that runs and calls allocate, for each headline at each size."""

import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.cases import select
from benchmarks.native import build_library
from benchmarks.tables import markdown, write_section
from benchmarks.workload import Workload


def allocated_by(call: Callable[[], Any]) -> int:
    counter = ctypes.c_size_t.in_dll(ctypes.CDLL(None), "allocated")
    readings = []
    for each in (tuple, call):  # reading the counter allocates too
        before = counter.value
        each()
        readings.append(counter.value - before)
    return readings[1] - readings[0]


def measure(workload: Workload) -> list[str]:
    first, later = allocated_by(workload.kernel.run), allocated_by(workload.kernel.run)
    workload.call()
    return [f"{count:,}" for count in (first, later, allocated_by(workload.call))]


def main() -> None:
    library = str(build_library("allocations")) if "LD_PRELOAD" not in os.environ else None
    if library:
        counting = os.environ | {"LD_PRELOAD": library, "PYTHONMALLOC": "malloc"}
        os.execve(sys.executable, [sys.executable, "-m", __spec__.name, *sys.argv[1:]], counting)
    everything = select("")
    headlines = {each.name for each in everything if each.headline}
    lines = [
        markdown(["Work", "Size", "First run", "Later runs", "Call with `out=`"]),
        "|---|---|--:|--:|--:|",
    ]
    for name in sorted(headlines):
        sized = [each for each in everything if each.name == name]
        for each in dict.fromkeys([sized[0], sized[-1]]):
            with ThreadPoolExecutor(1) as fresh_thread:  # whose scratch starts empty
                counts = fresh_thread.submit(measure, each.make()).result()
            lines.append(markdown([name, each.size_label, *counts]))
    print("\n".join(lines))
    if "--write" in sys.argv:
        write_section("memory", "\n".join(lines))


if __name__ == "__main__":
    main()
