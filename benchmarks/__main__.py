"""Time each operation beside its fastest peer and the machine's limit."""

import argparse
import subprocess
import sys

from tqdm import tqdm

import pycompute as pc
from benchmarks.cases import select
from benchmarks.report import HEADER, make_row, write_report
from benchmarks.tables import markdown
from benchmarks.timing import measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--filter", default="", help="a regular expression for 'family: work, size'"
    )
    parser.add_argument("--usual", action="store_true", help="only each work's usual size")
    parser.add_argument(
        "--write", action="store_true", help="update the docs after a partial run too"
    )
    arguments = parser.parse_args()
    threads = pc.get_num_threads()
    chosen = [each for each in select(arguments.filter) if each.usual or not arguments.usual]
    rows = []
    print(markdown(HEADER))
    for benchmark in (progress := tqdm(chosen, unit="row", leave=False, disable=None)):
        progress.set_description(benchmark.label)
        workload = benchmark.make()
        rows.append(make_row(benchmark, measure(workload, 1), measure(workload, threads)))
        progress.write(markdown(rows[-1]))
    whole = not (arguments.filter or arguments.usual)
    if whole or arguments.write:
        write_report(rows, threads)
        print("wrote docs/performance.md and docs/performance.svg")
    if whole:
        subprocess.run([sys.executable, "-m", "benchmarks.growth", "--write"], check=True)


if __name__ == "__main__":
    main()
