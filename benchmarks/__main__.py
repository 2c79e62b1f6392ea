"""Time each operation beside its fastest peer and the machine's limit."""

import argparse
import importlib.metadata
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm

import pycompute as pc
from benchmarks import cases, results
from benchmarks.limits import describe_limits
from benchmarks.machine import describe_machine, describe_peers
from benchmarks.report import write_pages
from benchmarks.results import Row, rounded
from benchmarks.tables import TABLES
from benchmarks.timing import measure, use_threads
from benchmarks.workload import BENCHMARKS, Benchmark


def timing_row(benchmark: Benchmark, threads: int) -> Row:
    workload = benchmark.make()
    one, many = measure(workload, 1), measure(workload, threads)
    name = workload.operation.__name__
    row = {
        "family": benchmark.family,
        "work": benchmark.name,
        "size": benchmark.size_label,
        "usual": benchmark.usual,
        "stress": benchmark.stress,
        "operation": name if getattr(pc, name, None) is workload.operation else None,
        "peer": one.peer,
        "peer_us": rounded(one.theirs * 1e6),
        "run_us": one.run and rounded(one.run * 1e6),
    }
    for prefix, timing in [("", one), ("all_", many)]:
        row[f"{prefix}us"] = rounded(timing.ours * 1e6)
        row[f"{prefix}ratio"] = round(timing.theirs / timing.ours, 2)
        row[f"{prefix}of_limit"] = round(timing.limit / timing.ours, 2) if timing.limit else None
    return row | workload.facts | {"spread": round(max(one.spread, many.spread), 2)}


def measure_each(name: str, chosen: Sequence[Any], make_row: Callable[[Any], Row]) -> list[Row]:
    rows = []
    print(TABLES[name].header)
    for each in (progress := tqdm(chosen, unit="row", leave=False, disable=None)):
        progress.set_description(each.label)
        rows.append(make_row(each))
        progress.write(TABLES[name].line(rows[-1]))
    return rows


def run_timings(pattern: str, usual_only: bool, commit: str | None) -> None:
    threads = pc.get_num_threads()
    chosen = [each for each in cases.select(pattern) if each.usual or not usual_only]
    rows = measure_each("timings", chosen, lambda each: timing_row(each, threads))
    if commit:
        results.record(
            "timings",
            rows,
            commit=commit,
            machine=describe_machine(threads),
            notes=f"{describe_peers()}\n{describe_limits()}",
            defined={(each.name, each.size_label) for each in BENCHMARKS},
        )


def run_floors(pattern: str, commit: str | None) -> None:
    from benchmarks import floors  # which loads the tests' cases

    use_threads(1)
    rows = measure_each("floors", floors.select(pattern), floors.Floor.row)
    if commit:
        results.record(
            "floors",
            rows,
            commit=commit,
            machine=describe_machine(1),
            notes=describe_peers(),
            defined={(each.work, each.size) for each in floors.FLOORS},
        )


def run_jobs(pattern: str, commit: str | None) -> None:
    from benchmarks.jobs import JOBS  # which needs scikit-image
    from benchmarks.jobs.timing import job_row

    threads = pc.get_num_threads()
    chosen = [each for each in JOBS if re.search(pattern, each.label)]
    rows = measure_each("jobs", chosen, lambda each: job_row(each, threads))
    if commit:
        machine = describe_machine(threads)
        results.record("jobs", rows, commit=commit, machine=machine, notes=describe_peers())


def run_models(pattern: str, commit: str | None) -> None:
    from benchmarks.models.timing import WORKS, model_row  # which needs the Hub's client

    threads = pc.get_num_threads()
    chosen = [each for each in WORKS if re.search(pattern, each.label)]
    rows = measure_each("models", chosen, lambda each: model_row(each, threads))
    if commit:
        peers = [
            f"{name} {importlib.metadata.version(name)}" for name in ("onnxruntime", "openvino")
        ]
        notes = f"The peers are {' and '.join(peers)}."
        results.record(
            "models", rows, commit=commit, machine=describe_machine(threads), notes=notes
        )


def regular_expression(pattern: str) -> str:
    try:
        return re.compile(pattern).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--filter",
        default="",
        type=regular_expression,
        help="a regular expression for 'family: work, size'",
    )
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--jobs", action="store_true", help="only the seven vision jobs")
    part.add_argument("--models", action="store_true", help="only the ten ONNX models")
    part.add_argument("--usual", action="store_true", help="only each work's usual size")
    part.add_argument(
        "--floors", action="store_true", help="only fresh numbers, new shapes and programs"
    )
    parser.add_argument("--write", action="store_true", help="store a partial run's rows too")
    arguments = parser.parse_args()
    whole = not any(value for name, value in vars(arguments).items() if name != "write")
    commit = results.current_commit() if whole or arguments.write else None
    if arguments.jobs:
        run_jobs(arguments.filter, commit)
    elif arguments.models:
        run_models(arguments.filter, commit)
    elif arguments.floors:
        run_floors(arguments.filter, commit)
    else:
        run_timings(arguments.filter, arguments.usual, commit)
    if whole:  # in new processes, which have seen no shape yet
        for part_of_whole in (
            ["benchmarks", "--jobs"],
            ["benchmarks", "--models"],
            ["benchmarks", "--floors"],
            ["benchmarks.growth"],
            ["benchmarks.scaling"],
        ):
            subprocess.run([sys.executable, "-m", *part_of_whole, "--write"], check=True)
    if commit:
        write_pages()
        print("wrote benchmarks/results, and the figures of the manual")


if __name__ == "__main__":
    main()
