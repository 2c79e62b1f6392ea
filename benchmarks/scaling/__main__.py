"""Time large works on this machine's cores, and simulate them for 4, 16 and 64 workers."""

import argparse
import re

import pycompute as pc
from benchmarks import results
from benchmarks.machine import describe_machine
from benchmarks.report import write_pages
from benchmarks.scaling.rows import real_row, simulated_rows
from benchmarks.scaling.works import WORKS
from benchmarks.tables import TABLES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the work")
    parser.add_argument("--write", action="store_true", help="store the rows")
    arguments = parser.parse_args()
    commit, cores = arguments.write and results.current_commit(), pc.get_num_threads()
    tables: dict[str, list[results.Row]] = {"scaling": [], "simulation": []}
    for name in filter(re.compile(arguments.filter).search, WORKS):
        call = WORKS[name]()
        call()
        tables["scaling"].append(real_row(name, call, cores))
        tables["simulation"] += simulated_rows(name, call)
    for name, rows in tables.items():
        print(f"{name.capitalize()}, on {describe_machine(cores)}\n\n{TABLES[name].text(rows)}\n")
        if commit:
            results.record(name, rows, commit=commit, machine=describe_machine(cores))
    if commit:
        write_pages()


if __name__ == "__main__":
    main()
