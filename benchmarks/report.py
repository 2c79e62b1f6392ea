"""The table and the chart of docs/performance.md."""

import platform
import re
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
from threadpoolctl import threadpool_info

import pycompute as pc
from benchmarks.limits import describe_limits
from benchmarks.tables import DOCS, Row, markdown, microseconds, read_rows, write_section
from benchmarks.timing import Timing
from benchmarks.workload import BENCHMARKS, Benchmark

PEERS = {"numpy": "NumPy", "cv2": "OpenCV", "scipy": "SciPy", "torch": "torch"}
HEADER = [
    "Work",
    "Size",
    "Fastest peer",
    "µs",
    "Ratio",
    "Of limit",
    "µs, all cores",
    "Ratio",
    "Of limit",
    "Spread",
]


def make_row(benchmark: Benchmark, one: Timing, many: Timing) -> Row:
    row = [benchmark.name, benchmark.size_label, f"{one.peer}: {microseconds(one.theirs)}"]
    for timing in (one, many):
        run = f" (run: {microseconds(timing.run)})" if timing.run and timing is one else ""
        share = f"{timing.limit / timing.ours:.0%}" if timing.limit else ""
        row += [microseconds(timing.ours) + run, f"{timing.theirs / timing.ours:.2f}", share]
    return [*row, f"{max(one.spread, many.spread):.0%}"]


def describe_machine(threads: int) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    peers = [
        f"{name} {sys.modules[key].__version__}"
        for key, name in PEERS.items()
        if key in sys.modules
    ]
    cores = {
        each["architecture"]
        for each in threadpool_info()
        if each["internal_api"] == "openblas" and "opencv" not in each["filepath"]  # unused here
    }
    cpu = model[1] if model else platform.machine()
    return (
        f"Measured on {threads} cores of {cpu} with `{pc.isa()}`, beside {', '.join(peers)}"
        f" (OpenBLAS kernels: {', '.join(sorted(cores))}).\n{describe_limits()}"
    )


def summarise(table: dict[Benchmark, Row]) -> list[str]:
    header = ["Family", "Usual rows", "Mean ratio", "All cores", "All rows", "Under 0.95"]
    lines = [markdown(header), "|---" + "|--:" * 5 + "|"]
    for family in [*sorted({each.family for each in table}), "all"]:
        ratios = {
            each: (float(row[4]), float(row[7]))
            for each, row in table.items()
            if family in (each.family, "all")
        }
        usual = [pair for each, pair in ratios.items() if each.usual]
        means = [f"{statistics.geometric_mean(each):.2f}" for each in zip(*usual, strict=True)]
        losses = sum(min(pair) < 0.95 for pair in ratios.values())
        lines.append(markdown([family, str(len(usual)), *means, str(len(ratios)), str(losses)]))
    return lines


def write_report(fresh: Sequence[Row], threads: int) -> None:
    """Rows that were not measured this time keep their figures."""
    rows = read_rows("timings") | {(row[0], row[1]): row for row in fresh}
    ordered = sorted(BENCHMARKS, key=lambda each: (each.family, each.name))
    table = {each: rows[key] for each in ordered if (key := (each.name, each.size_label)) in rows}
    lines = [describe_machine(threads)]
    lines += ["", *summarise(table)]
    for family in sorted({each.family for each in table}):
        lines += ["", f"### {family}", "", markdown(HEADER), "|---|---|---" + "|--:" * 7 + "|"]
        lines += [markdown(row) for each, row in table.items() if each.family == family]
    write_section("timings", "\n".join(lines))
    draw_chart([row for each, row in table.items() if each.headline], threads)


def draw_chart(rows: Sequence[Row], threads: int) -> None:
    rows = sorted(rows, key=lambda row: float(row[4]))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pycompute"})
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.42 * len(rows)), layout="constrained")
    for column, shift, label in [(4, 0.2, "1 thread"), (7, -0.2, f"{threads} threads")]:
        places = [index + shift for index in range(len(rows))]
        bars = axes.barh(places, [float(row[column]) for row in rows], 0.4, label=label)
        axes.bar_label(bars, fmt="%.1f×", padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("times as fast as the fastest peer, at the usual size")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})
