"""Time operations on an NVIDIA GPU, beside torch and CuPy."""

import argparse
import importlib
import pkgutil
import re

import cupy
import torch

import pycompute.cl
from benchmarks import results
from benchmarks.gpu import cases, host
from benchmarks.gpu.timing import copy_bandwidth, measure
from benchmarks.gpu.workload import BENCHMARKS, Benchmark, queue
from benchmarks.report import write_pages
from benchmarks.results import Row, rounded
from benchmarks.tables import TABLES


def make_row(benchmark: Benchmark, bandwidth: float, tuning_seconds: float) -> Row:
    workload = benchmark.make()
    times = measure(workload)
    ours, spread = times.pop("ours")
    peer = min(times, key=times.__getitem__, default=None)
    theirs, their_spread = times[peer] if peer else (None, 0)
    row = {
        "family": benchmark.family,
        "work": benchmark.name,
        "size": benchmark.size,
        "peer": peer,
        "peer_us": theirs and rounded(theirs * 1e6),
        "us": rounded(ours * 1e6),
        "ratio": theirs and round(theirs / ours, 2),
        "of_copy": round(workload.moved / bandwidth / ours, 2),
        "spread": round(max(spread, their_spread), 2),
    }
    if tuning_seconds:
        gain = pycompute.cl.tune(workload.kernel, seconds=tuning_seconds, progress=False)
        row["tuned"] = f"{gain:.2f} with {workload.kernel._on_device.settings.choices}"
    return row


def describe_run(bandwidth: float) -> str:
    return (
        f"The peers are torch {torch.__version__} and CuPy {cupy.__version__}."
        f" A copy moves {bandwidth / 1e12:.2f} TB/s.\n{host.summary(queue())}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument(
        "--filter", default="", help="a regular expression for 'family: work, size'"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="store the rows")
    mode.add_argument(
        "--tune", type=float, default=0, metavar="SECONDS", help="show what tuning finds"
    )
    arguments = parser.parse_args()
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    commit = results.current_commit() if arguments.write else None
    device, bandwidth = queue().device, copy_bandwidth()
    machine, notes = f"an {device.name} (driver {device.driver_version})", describe_run(bandwidth)
    print(f"Measured on {machine}.", notes, "", TABLES["gpu"].header, sep="\n")
    ordered = sorted(BENCHMARKS, key=lambda each: (each.family, each.name))
    rows, failures = [], 0
    for benchmark in (each for each in ordered if re.search(arguments.filter, each.label)):
        try:
            rows.append(make_row(benchmark, bandwidth, arguments.tune))
            print(TABLES["gpu"].line(rows[-1]), rows[-1].get("tuned", ""), flush=True)
        except Exception as error:  # the other rows are still worth having
            print(f"{benchmark.label} failed: {error!r:.1500}", flush=True)
            failures += 1
    if commit:
        defined = {(each.name, each.size) for each in ordered}
        results.record("gpu", rows, commit=commit, machine=machine, notes=notes, defined=defined)
        write_pages()
    raise SystemExit(failures)


if __name__ == "__main__":
    main()
