"""How each kind of stored row is shown, in Markdown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from benchmarks.results import Row
from benchmarks.rounds import STEADY


def markdown(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]  # those that end in a colon are aligned to the right
    cells: Callable[[Row], Iterable[object]]

    @property
    def header(self) -> str:
        rule = "".join("|--:" if each.endswith(":") else "|---" for each in self.columns)
        return f"{markdown(each.removesuffix(':') for each in self.columns)}\n{rule}|"

    def line(self, row: Row) -> str:
        return markdown(self.cells(row))

    def text(self, rows: Iterable[Row]) -> str:
        return "\n".join([self.header, *map(self.line, rows)])


def figure(value: float) -> str:
    return f"{value:z,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def is_unsteady(row: Row) -> bool:
    return bool(row.get("spread", 0) >= STEADY)


def mark(row: Row) -> str:
    return " †" if is_unsteady(row) else ""


def spread(row: Row) -> str:
    return percent(row["spread"]) + mark(row)


def peer(row: Row) -> str:
    return f"{row['peer']}: {figure(row['peer_us'])}" if row["peer"] else ""


def meets_floor(row: Row) -> bool:
    if row["floor"] is None:
        return True
    return bool(
        row["figure"] >= row["floor"] if row["unit"] == "×" else row["figure"] <= row["floor"]
    )


def timing_cells(row: Row) -> list[str]:
    run = f" (run: {figure(row['run_us'])})" if row["run_us"] else ""
    return [
        *(row["work"], row["size"], peer(row)),
        *(figure(row["us"]) + run, f"{row['ratio']:.2f}", percent(row["of_limit"])),
        *(figure(row["all_us"]), f"{row['all_ratio']:.2f}", percent(row["all_of_limit"])),
        spread(row),
    ]


def job_cells(row: Row) -> list[str]:
    times = [
        figure(row[each + name]) for each in ("", "all_") for name in ("peer_ms", "ms", "ratio")
    ]
    return [row["work"], *times, spread(row)]


def model_cells(row: Row) -> list[str]:
    cells = [", ".join(filter(None, (row["work"], row["size"])))]
    for each in "", "all_":
        cells += [figure(row[f"{each}ms"]), f"{row[f'{each}ratio']:.2f} {row[f'{each}peer']}"]
    cells.append(spread(row))
    if "mb" not in row:
        return [*cells, "", "", ""]
    return [
        *cells,
        figure(row["first_ms"]),
        figure(row["first_ratio"]),
        f"{row['mb']} / {row['peer_mb']}",
    ]


def floor_cells(row: Row) -> list[str]:
    unit = row["unit"] if row["unit"] == "×" else f" {row['unit']}"
    result = figure(row["figure"]) + unit
    return [
        *(row["work"], row["size"], figure(row["ours"])),
        f"{row['beside']}: {figure(row['other'])}" if row["beside"] else "",
        result if meets_floor(row) else f"**{result}**",
        "" if row["floor"] is None else f"{row['floor']:g}",
    ]


def growth_cells(row: Row) -> list[str]:
    return [
        *(row["work"], row["size"], f"{row['time_grows']:.1f}", f"{row['limit_grows']:.1f}"),
        *(f"{row[f'{each}_bytes']:,}" for each in ("first", "tenfold", "later", "call")),
    ]


def arm_cells(row: Row) -> list[str]:
    count = row["instructions"]
    return [
        *(row["work"], row["size"], row["element"]),
        f"{count:,.0f}" if count >= 100 else f"{count:#.3g}",
        percent(row["on_stack"]),
        ", ".join(f"`{name}` {percent(share)}" for name, share in row["mostly_in"].items()),
    ]


def gpu_cells(row: Row) -> list[str]:
    return [
        *(row["work"], row["size"], peer(row), figure(row["us"])),
        f"{row['ratio']:.2f}" if row["peer"] else "",
        *(percent(row["of_copy"]), spread(row)),
    ]


def scaling_cells(row: Row) -> list[str]:
    speedups = ", ".join(f"{speedup:.2f} on {n}" for n, speedup in row["speedups"].items())
    return [row["work"], figure(row["ms"]), speedups, percent(row["crowded"])]


def simulation_cells(row: Row) -> list[str]:
    shares = (percent(row[name]) for name in ("serial", "balance", "twice", "efficiency"))
    return [row["work"], row["size"], *shares, f"{row['speedup']:.1f}"]


def table(columns: str, cells: Callable[[Row], list[str]]) -> Table:
    return Table(f"Work | Size | {columns}".split(" | "), cells)


# By the name of their file in results/.
TABLES = {
    "jobs": Table(
        ["Job", "Original, ms:", "Ours:", "Ratio:", "All cores:", "Ours:", "Ratio:", "Spread:"],
        job_cells,
    ),
    "models": Table(
        [
            *("Model", "ms:", "Ratio, and peer", "All cores:", "Ratio, and peer", "Spread:"),
            *("First result, ms:", "Ratio:", "Peak MB, ours / theirs:"),
        ],
        model_cells,
    ),
    "timings": table(
        "Fastest peer | µs: | Ratio: | Of limit: | µs, all cores: | Ratio: | Of limit: | Spread:",
        timing_cells,
    ),
    "floors": table("Ours: | Beside | Figure: | Floor:", floor_cells),
    "growth": table(
        "Time grows: | Limit grows: | First run: | At ten times: | Later: | Call:", growth_cells
    ),
    "arm": table("Element | Instructions: | On the stack: | Mostly in", arm_cells),
    "gpu": table("Fastest peer | µs: | Ratio: | Of a copy: | Spread:", gpu_cells),
    "scaling": Table(
        ["Work", "One thread, ms:", "Speed-up", "Speed kept by 64 threads:"], scaling_cells
    ),
    "simulation": Table(
        ["Work", "Workers:", "Serial:", "Balance:", "Done twice:", "Efficiency:", "Speed-up:"],
        simulation_cells,
    ),
}
