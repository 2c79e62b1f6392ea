"""Profile one benchmark at the C level, with perf if it is installed and else with callgrind."""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pycompute as pc
from benchmarks.cases import select
from benchmarks.native import BUILD
from benchmarks.workload import Benchmark


def repeat(benchmark: Benchmark, seconds: float) -> None:
    workload = benchmark.make()
    pc.set_num_threads(1)
    stop = time.perf_counter() + seconds
    while time.perf_counter() < stop:
        workload.call()


def with_perf(command: list[str], data: Path) -> list[str]:
    subprocess.run(["perf", "record", "--quiet", "-o", data, *command], check=True)
    library = Path(pc._pycompute.__file__).name
    return [
        "perf",
        "report",
        "-i",
        str(data),
        "--stdio",
        "--quiet",
        "--dsos",
        f"{library},libc.so.6",  # whose memcpy may be a kernel's
        "--percentage",
        "relative",
        "--percent-limit",
        "0.1",
        "--sort",
        "symbol",
    ]


def with_callgrind(command: list[str], data: Path) -> list[str]:
    options = ["--quiet", "--tool=callgrind", "--toggle-collect=pc_execute"]
    subprocess.run(["valgrind", *options, f"--callgrind-out-file={data}", *command], check=True)
    return ["callgrind_annotate", "--auto=no", str(data)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.profile", description=__doc__)
    parser.add_argument("pattern", help="an operation, or a regular expression for a benchmark")
    parser.add_argument("--callgrind", action="store_true", help="even if perf is installed")
    parser.add_argument("--repeat", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    benchmark = max(select(arguments.pattern), key=lambda each: (each.typical, each.usual))
    if arguments.repeat:
        repeat(benchmark, arguments.repeat)
        return
    use_perf = shutil.which("perf") and not arguments.callgrind
    if not use_perf and not shutil.which("valgrind"):
        raise SystemExit("profiling needs perf or valgrind")
    BUILD.mkdir(exist_ok=True)
    data = BUILD / ("perf.data" if use_perf else "callgrind.out")
    command = [sys.executable, "-m", __spec__.name, arguments.pattern, "--repeat", "2"]
    report = (with_perf if use_perf else with_callgrind)(command, data)
    print(f"{benchmark.label}, on one thread; the raw profile is {data}", flush=True)
    subprocess.run(report, check=True)


if __name__ == "__main__":
    main()
