"""Write the manual's figures from benchmarks/results, or print the stored rows of one file."""

import argparse
import re
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import results
from benchmarks.chart import chart
from benchmarks.results import Row
from benchmarks.tables import (
    TABLES,
    Table,
    figure,
    is_unsteady,
    mark,
    meets_floor,
    peer,
    percent,
    spread,
)

ROOT = Path(__file__).parents[1]
LOSS = 0.95
MOST_LOSSES = 6  # lines of each table of losses, which keeps the page short on any machine


def worst_ratio(row: Row) -> float:
    return float(min(row["ratio"], row.get("all_ratio", row["ratio"])))


def losing(rows: Sequence[Row]) -> list[Row]:
    return sorted((row for row in rows if row["peer"] and worst_ratio(row) < LOSS), key=worst_ratio)


def mean(rows: Sequence[Row], name: str) -> float:
    return statistics.geometric_mean(row[name] for row in rows)


def origin(name: str) -> str:
    """The machines and commits of a file's rows, and each machine's latest notes."""
    machines: dict[str, list[results.Run]] = {}
    for run in results.load(name):
        machines.setdefault(run["machine"], []).append(run)
    lines = []
    for machine, runs in machines.items():
        commits = ", ".join(dict.fromkeys(f"`{run['commit']}`" for run in runs))
        notes = [run["notes"] for run in runs if run["notes"]][-1:]
        lines += [f"Measured on {machine}, at {commits}.", *notes]
    return "\n".join(lines)


def ordinary_timings() -> list[Row]:
    return [row for row in results.rows("timings") if not row["stress"]]


def votes(rows: Sequence[Row], name: str) -> list[float]:
    """One for each operation: the mean of its rows at their usual sizes. Pipelines have none."""
    operations: dict[str, list[Row]] = {}
    for row in rows:
        if row["usual"] and row["operation"]:
            operations.setdefault(row["operation"], []).append(row)
    return [mean(each, name) for each in operations.values()]


def mean_and_median(ratios: Sequence[float]) -> tuple[float, float]:
    return statistics.geometric_mean(ratios), statistics.median(ratios)


def summary() -> str:
    rows, stored = ordinary_timings(), results.rows("timings")

    def cells(group: Row) -> list[object]:
        chosen = [row for row in rows if group["family"] in (row["family"], "all")]
        one, every = votes(chosen, "ratio"), votes(chosen, "all_ratio")
        middles = map(figure, (*mean_and_median(one), *mean_and_median(every)))
        return [group["family"], len(one), *middles, f"{len(losing(chosen))} of {len(chosen)}"]

    columns = ["Family", "Operations:", "Mean:", "Median:", "Mean, all cores:", "Median:"]
    families = [*dict.fromkeys(row["family"] for row in rows if row["operation"]), "all"]
    table = Table([*columns, f"Rows under {LOSS}:"], cells).text({"family": f} for f in families)
    counts = Counter(run["commit"] for run in results.load("timings") for _ in run["rows"])
    ages = ", ".join(f"{count} at `{commit}`" for commit, count in counts.items())
    return (
        f"{table}\n\n{origin('timings')}\nFrom the oldest to the newest, the rows are {ages}."
        f" Of all {len(stored)}, {sum(map(is_unsteady, stored))} are marked †."
    )


def halide() -> str:
    def cells(row: Row) -> list[object]:
        ratios = (f"{row[name]:.2f}" for name in ("ratio", "all_ratio"))
        times = map(figure, (row["peer_us"], row["us"]))
        return [row["work"], row["size"], *times, *ratios, spread(row), row["compile_ms"]]

    columns = ["Pipeline", "Size", "Halide, µs:", "Ours:", "Ratio:", "All cores:", "Spread:"]
    rows = [row for row in results.rows("timings") if row["peer"] == "Halide"]
    return Table([*columns, "Halide compiles, ms:"], cells).text(rows)


def stress() -> str:
    rows = [row for row in results.rows("timings") if row["stress"]]
    ratios = [row["ratio"] for row in rows]
    return (
        f"On one core, the {len(rows)} ratios go from {figure(min(ratios))} to"
        f" {figure(max(ratios))}, and their median is {figure(statistics.median(ratios))}."
        f" Under {LOSS}: {with_worst_ratios(losing(rows)) or 'none'}."
    )


def with_worst_ratios(rows: Sequence[Row]) -> str:
    return "; ".join(f"{row['work']}, {row['size']} ({worst_ratio(row):.2f})" for row in rows)


def losses(rows: Sequence[Row], table: Table) -> str:
    """The worst size of each work that loses."""
    lost, works = losing(rows), {}
    for row in lost:
        works.setdefault(row["work"], row)
    shown = list(works.values())[:MOST_LOSSES]
    text = table.text(shown)
    if rest := [row for row in lost if row not in shown]:
        text += f"\n\nAlso under {LOSS}: {with_worst_ratios(rest)}."
    return text


def jobs() -> str:
    rows = results.rows("jobs")
    one, every = mean(rows, "ratio"), mean(rows, "all_ratio")
    means = f"The geometric mean is {one:.1f} on one core, and {every:.1f} on all."
    return f"{origin('jobs')} {means}\n\n{TABLES['jobs'].text(rows)}"


def usual_models() -> list[Row]:
    return [row for row in results.rows("models") if not row["size"]]


def models() -> str:
    one, every = mean(usual_models(), "ratio"), mean(usual_models(), "all_ratio")
    means = f"The geometric mean of the ten is {one:.2f} on one core, and {every:.2f} on all."
    return f"{origin('models')} {means}\n\n{TABLES['models'].text(results.rows('models'))}"


def cpu_losses() -> str:
    def cells(row: Row) -> list[str]:
        ratios = (f"{row[name]:.2f}" for name in ("ratio", "all_ratio"))
        shares = percent(row["of_limit"]), spread(row)
        return [row["work"], row["size"], peer(row), *ratios, *shares]

    columns = ["Work", "Size", "Fastest peer, µs", "Ratio:", "All cores:", "Of limit:", "Spread:"]
    return losses(ordinary_timings(), Table(columns, cells))


def programs_by_size() -> dict[str, list[Row]]:
    sizes: dict[str, list[Row]] = {}
    for row in results.rows("floors"):
        if row["family"] == "programs":
            sizes.setdefault(row["size"], []).append(row | {"ratio": row["figure"]})
    return dict(sorted(sizes.items(), key=lambda item: -int(item[0].replace(",", ""))))


def largest_programs() -> list[Row]:
    return next(iter(programs_by_size().values()))


def programs() -> str:
    sizes, names = programs_by_size(), [row["work"] for row in largest_programs()]

    def cells(line: Row) -> list[str]:
        rows = sizes[line["size"]]
        ratios = {row["work"]: figure(row["ratio"]) + mark(row) for row in rows}
        return [line["size"], *(ratios[name] for name in names), figure(mean(rows, "ratio"))]

    table = Table([f"{each}:" for each in ("Elements", *names, "Mean")], cells)
    commits = dict.fromkeys(f"`{row['commit']}`" for rows in sizes.values() for row in rows)
    return f"Measured at {', '.join(commits)}.\n\n{table.text({'size': size} for size in sizes)}"


def floors() -> str:
    rows = results.rows("floors")
    fresh = [row for row in rows if row["work"].startswith("a fresh") and meets_floor(row)]
    listed = [row for row in rows if row["family"] not in ("shapes", "programs")]
    parts = [origin("floors"), TABLES["floors"].text(row for row in listed if row not in fresh)]
    if fresh:
        most = figure(max(row["figure"] for row in fresh))
        parts.append(f"In {len(fresh)} more rows, a new number adds at most {most} µs to a call.")
    if shapes := sorted((r for r in rows if r["family"] == "shapes"), key=lambda r: -r["figure"]):
        median = figure(statistics.median(row["figure"] for row in shapes))
        missed = [row for row in shapes if not meets_floor(row)]
        named = ", ".join(f"`{r['work']}` ({figure(r['figure'])})" for r in shapes[:3])
        parts.append(
            f"A shape never seen adds {median} µs to the median of {len(shapes)} operations, and"
            f" {len(missed) or 'none'} of them miss the floor of {shapes[0]['floor']} µs."
            f" It adds most to {named}."
        )
    return "\n\n".join(parts)


def gpu() -> str:
    rows = results.rows("gpu")
    compared = [row for row in rows if row["peer"]]
    return (
        f"{origin('gpu')}\n\nOf {len(rows)} rows, {len(compared)} have a peer. Their mean ratio is"
        f" {mean(compared, 'ratio'):.2f}, and {len(losing(rows))} are under {LOSS}:\n\n"
        + losses(rows, TABLES["gpu"])
    )


def scaling() -> str:
    """With a column for each work, which keeps the page short."""
    simulated = {row["work"]: row for row in results.rows("simulation") if row["size"] == "16"}
    labels = [*TABLES["scaling"].columns, "Simulation of 16: efficiency", "Its serial share"]
    columns = [
        [
            *TABLES["scaling"].cells(row),
            *(percent(simulated[row["work"]][name]) for name in ("efficiency", "serial")),
        ]
        for row in results.rows("scaling")
    ]
    head, *lines = zip((each.removesuffix(":") for each in labels), *columns, strict=True)
    return Table([*map(str, head)], lambda row: row["cells"]).text({"cells": x} for x in lines)


def headline() -> str:
    def line(what: str, rows: Sequence[Row], beside: str) -> str:
        ordered = sorted(rows, key=lambda row: -row["ratio"])
        named = ", ".join(f"{row['work']} {row['ratio']:.1f}" for row in ordered)
        return f"- {what} run **{mean(rows, 'ratio'):.1f}×** as fast as {beside}: {named}."

    rows = ordinary_timings()
    ratios = votes(rows, "ratio")
    average, median = mean_and_median(ratios)
    machines = " and ".join(dict.fromkeys(run["machine"] for run in results.load("jobs")))
    lines = [
        line(
            "Seven [vision jobs](examples/jobs)",
            results.rows("jobs"),
            "in OpenCV, Pillow and NumPy",
        ),
        line("Eight NumPy programs on large arrays", largest_programs(), "without the decorator"),
        line("Ten ONNX models", usual_models(), "in the faster of onnxruntime and OpenVINO"),
        "",
        f"Those are geometric means at one thread. The machine has {machines}.",
        f"Timed one at a time, {len(ratios)} operations are {average:.1f}× as fast as their fastest"
        f" peers, with a median of {median:.1f}×.",
        f"They lose by more than {1 - LOSS:.0%} in {len(losing(rows))} of {len(rows)} benchmarks.",
    ]
    return "\n".join(lines)


SECTIONS: dict[str, dict[str, Callable[[], str]]] = {
    "README.md": {"headline": headline},
    "docs/performance.md": {
        "jobs": jobs,
        "programs": programs,
        "models": models,
        "halide": halide,
        "summary": summary,
        "losses": cpu_losses,
        "stress": stress,
        "floors": floors,
        "scaling": scaling,
        "gpu": gpu,
    },
}


def pages() -> dict[Path, str]:
    """What each file that shows figures should hold."""
    groups = {
        "Vision jobs, beside OpenCV, Pillow and NumPy": results.rows("jobs"),
        "NumPy programs with the decorator, beside the same without it": largest_programs(),
        "ONNX models, beside the faster of onnxruntime and OpenVINO": usual_models(),
    }
    texts = {ROOT / "docs/performance.svg": chart(groups)}
    for page, sections in SECTIONS.items():
        text = (ROOT / page).read_text("utf-8")
        for name, make in sections.items():
            opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->"
            start, stop = text.index(opening) + len(opening), text.index(closing)
            text = f"{text[:start]}{make()}\n{text[stop:]}"
        texts[ROOT / page] = text
    return texts


def write_pages() -> None:
    for path, text in pages().items():
        path.write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("file", nargs="?", choices=TABLES, help="print this file's rows")
    parser.add_argument(
        "--filter", default="", help="a regular expression for 'family: work, size'"
    )
    arguments = parser.parse_args()
    if not arguments.file:
        write_pages()
        return
    table = TABLES[arguments.file]
    chosen = [
        row
        for row in results.rows(arguments.file)
        if re.search(arguments.filter, f"{row.get('family', '')}: {row['work']}, {row['size']}")
    ]
    with_commit = Table([*table.columns, "Commit"], lambda row: [*table.cells(row), row["commit"]])
    print(f"{origin(arguments.file)}\n\n{with_commit.text(chosen)}")


if __name__ == "__main__":
    main()
