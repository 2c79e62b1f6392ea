"""Count the instructions that the NEON kernels execute for each element, from QEMU's trace."""

import argparse
import bisect
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks import results
from benchmarks.report import write_pages
from benchmarks.tables import TABLES

ROOT = Path(__file__).parents[1]
MACHINE = "QEMU as a Cortex-A76"
STACK_ACCESS = re.compile(r"\[(sp|x29)\b")


class Instruction(NamedTuple):
    offset: int  # in the module
    text: str


@dataclass
class Count:
    cells: list[str]  # work, size and element
    elements: int
    executed: Counter[Instruction] = field(default_factory=Counter)


class Functions:
    """The module's symbols."""

    def __init__(self, module: Path) -> None:
        listing = subprocess.check_output(["aarch64-linux-gnu-nm", "-n", module], text=True)
        found = re.findall(r"^(\w+) [tT] (\w+)", listing, re.MULTILINE)
        self.starts = [int(start, 16) for start, _ in found]
        self.names: list[str] = [name.removesuffix("_neon") for _, name in found]

    def at(self, offset: int) -> str:
        return self.names[bisect.bisect(self.starts, offset) - 1]


def trace(folder: Path, module: Path, pattern: str) -> Iterator[Count]:
    """Runs the cases. Preloading the module puts it at an address that is known beforehand."""
    python = folder / "python"
    loaded = next((folder / "site/pycompute").glob(module.name))
    setup = os.environ | {
        "QEMU_CPU": "cortex-a76",
        "QEMU_SET_ENV": f"LD_PRELOAD={loaded}",
        "OMP_NUM_THREADS": "1",
    }
    show_maps = "print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([python, "-Sc", show_maps], env=setup, text=True)
    text = next(line for line in maps.splitlines() if module.name in line)
    start, stop = (int(each, 16) for each in text.split()[0].split("-"))
    setup |= {"QEMU_LOG": "in_asm,exec,nochain", "QEMU_DFILTER": f"{start:#x}..{stop:#x}"}
    # The checkout comes last, so that the installed pycompute is the one found.
    script = f"import sys; sys.path.append({str(ROOT)!r}); import benchmarks.arm_cases as c; c.run"
    command = [str(python), "-Pc", f"{script}({pattern!r})"]
    with subprocess.Popen(command, env=setup, stderr=subprocess.PIPE, text=True) as guest:
        yield from read_log(guest.stderr or (), start)
    if guest.returncode:
        raise SystemExit("the emulated Python failed")


def read_log(lines: Iterable[str], base: int) -> Iterator[Count]:
    """QEMU lists each block of code once, and notes each run of it. The cases add their labels."""
    blocks: dict[int, list[Instruction]] = {}
    block: list[Instruction] = []
    runs: Counter[str] = Counter()
    for line in lines:
        if line.startswith("Trace "):
            runs[line.split("/")[1]] += 1
        elif line.startswith("IN:"):
            block = []
        elif line.startswith("0x"):
            address, _, text = line.split(maxsplit=2)
            block.append(Instruction(int(address[:-1], 16) - base, text.strip()))
            blocks[block[0].offset] = block
        elif line == "start\n":
            runs.clear()
        elif line.startswith("stop\t"):
            _, *cells, elements = line.split("\t")
            count = Count(cells, int(elements))
            for address, times in runs.items():
                count.executed.update(dict.fromkeys(blocks[int(address, 16) - base], times))
            yield count
        elif line.strip("-\n"):
            print(line, end="")


def make_row(count: Count, functions: Functions) -> results.Row:
    total = count.executed.total()
    by_function: Counter[str] = Counter()
    for instruction, times in count.executed.items():
        by_function[functions.at(instruction.offset)] += times
    stack = sum(times for each, times in count.executed.items() if STACK_ACCESS.search(each.text))
    shares = [(name, times / total) for name, times in by_function.most_common(3)]
    work, size, element = count.cells
    return {
        "work": work,
        "size": size,
        "element": element,
        "instructions": results.rounded(total / count.elements),
        "on_stack": round(stack / total, 2),
        "mostly_in": {name: round(share, 2) for name, share in shares if share >= 0.15},
    }


def print_hot_code(count: Count, functions: Functions) -> None:
    total = count.executed.total()
    for (offset, text), times in sorted(count.executed.items()):
        if times * 1000 >= total:
            print(f"{functions.at(offset):>24} {offset:6x} {times:7}  {text}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.arm", description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that .ci/aarch64 has filled")
    parser.add_argument("--filter", default="", help="a regular expression for the work")
    parser.add_argument("--code", action="store_true", help="list the hot instructions too")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    module = next((folder / "cmake").glob("_pycompute*.so"), None)  # not yet stripped
    if not module:
        raise SystemExit(f"run .ci/aarch64 {arguments.folder} first")
    functions = Functions(module)
    commit, rows = None if arguments.filter else results.current_commit(), []
    print(TABLES["arm"].header)
    for count in trace(folder, module, arguments.filter):
        rows.append(make_row(count, functions))
        print(TABLES["arm"].line(rows[-1]), flush=True)
        if arguments.code:
            print_hot_code(count, functions)
    if commit:
        results.record("arm", rows, commit=commit, machine=MACHINE, defined=())
        write_pages()


if __name__ == "__main__":
    main()
