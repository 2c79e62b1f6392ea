"""Time operations on an NVIDIA GPU, beside torch and CuPy."""

import argparse
import importlib
import pkgutil
import re

import cupy
import torch

import pycompute.cl
from benchmarks.gpu import cases
from benchmarks.gpu.timing import copy_bandwidth, host_times, measure
from benchmarks.gpu.workload import BENCHMARKS, Benchmark, queue
from benchmarks.tables import Row, markdown, microseconds, read_rows, write_section

HEADER = ["Work", "Size", "Fastest peer", "µs", "Ratio", "Of a copy", "Spread"]


def make_row(benchmark: Benchmark, bandwidth: float, tuning_seconds: float) -> Row:
    workload = benchmark.make()
    times = measure(workload)
    ours, spread = times.pop("ours")
    peer = min(times, key=times.__getitem__, default=None)
    row = [benchmark.name, benchmark.size, "", microseconds(ours), ""]
    if peer:
        theirs, their_spread = times[peer]
        row[2], row[4] = f"{peer}: {microseconds(theirs)}", f"{theirs / ours:.2f}"
        spread = max(spread, their_spread)
    row += [f"{workload.moved / bandwidth / ours:.0%}", f"{spread:.0%}"]
    if tuning_seconds:
        gain = pycompute.cl.tune(workload.kernel, seconds=tuning_seconds, progress=False)
        row.append(f"{gain:.2f} with {workload.kernel._on_device.settings.choices}")
    return row


def describe_device(bandwidth: float) -> str:
    device, host = queue().device, host_times()
    return (
        f"Measured on an {device.name} (driver {device.driver_version}), beside torch"
        f" {torch.__version__} and CuPy {cupy.__version__}."
        f" A copy moves {bandwidth / 1e12:.2f} TB/s.\n"
        f"The host spends {microseconds(host['run'])} µs on `run()`, which is"
        f" {host['run'] / host['bare']:.2f} times a bare `enqueue_nd_range_kernel`, and"
        f" {microseconds(host['call'])} µs on a call."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument(
        "--filter", default="", help="a regular expression for 'family: work, size'"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="update the docs")
    mode.add_argument(
        "--tune", type=float, default=0, metavar="SECONDS", help="show what tuning finds"
    )
    arguments = parser.parse_args()
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    bandwidth = copy_bandwidth()
    lines = [describe_device(bandwidth), "", markdown(HEADER), "|---|---|---" + "|--:" * 4 + "|"]
    print(*lines, sep="\n")
    ordered = sorted(BENCHMARKS, key=lambda each: (each.family, each.name))
    rows, failures = read_rows("gpu"), 0
    for benchmark in (each for each in ordered if re.search(arguments.filter, each.label)):
        try:
            row = rows[benchmark.name, benchmark.size] = make_row(
                benchmark, bandwidth, arguments.tune
            )
            print(markdown(row), flush=True)
        except Exception as error:  # the other rows are still worth having
            print(f"{benchmark.label} failed: {error!r:.1500}", flush=True)
            failures += 1
    if arguments.write:
        lines += [
            markdown(rows[key]) for each in ordered if (key := (each.name, each.size)) in rows
        ]
        write_section("gpu", "\n".join(lines))
    raise SystemExit(failures)


if __name__ == "__main__":
    main()
