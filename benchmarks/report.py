"""Write the manual's figures from benchmarks/results, or print the stored rows of one file."""

import argparse
import re
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import results
from benchmarks.chart import chart
from benchmarks.results import Row
from benchmarks.tables import TABLES, Table, figure, meets_floor, peer, percent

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


def summary() -> str:
    rows = results.rows("timings")

    def cells(group: Row) -> list[object]:
        every = [row for row in rows if group["family"] in (row["family"], "all")]
        usual = [row for row in every if row["usual"]]
        means = [f"{mean(usual, name):.2f}" for name in ("ratio", "all_ratio")]
        return [group["family"], len(usual), *means, len(every), len(losing(every))]

    columns = ["Family", "Usual rows:", "Mean ratio:", "All cores:", "All rows:", f"Under {LOSS}:"]
    families = [*dict.fromkeys(row["family"] for row in rows), "all"]
    return f"{origin('timings')}\n\n{Table(columns, cells).text({'family': f} for f in families)}"


def losses(name: str, table: Table) -> str:
    """The worst size of each work that loses."""
    lost, works = losing(results.rows(name)), {}
    for row in lost:
        works.setdefault(row["work"], row)
    shown = list(works.values())[:MOST_LOSSES]
    text = table.text(shown)
    if rest := [row for row in lost if row not in shown]:
        named = "; ".join(f"{row['work']}, {row['size']} ({worst_ratio(row):.2f})" for row in rest)
        text += f"\n\nAlso under {LOSS}: {named}."
    return text


def jobs() -> str:
    rows = results.rows("jobs")
    one, every = mean(rows, "ratio"), mean(rows, "all_ratio")
    means = f"The geometric mean is {one:.1f} on one core, and {every:.1f} on all."
    return f"{origin('jobs')} {means}\n\n{TABLES['jobs'].text(rows)}"


def model_means() -> tuple[float, float]:
    usual = [row for row in results.rows("models") if not row["size"]]
    return mean(usual, "ratio"), mean(usual, "all_ratio")


def models() -> str:
    means = "The geometric mean of the ten is {:.2f} on one core, and {:.2f} on all."
    table = TABLES["models"].text(results.rows("models"))
    return f"{origin('models')} {means.format(*model_means())}\n\n{table}"


def cpu_losses() -> str:
    def cells(row: Row) -> list[str]:
        ratios = (f"{row[name]:.2f}" for name in ("ratio", "all_ratio"))
        shares = percent(row["of_limit"]), percent(row["spread"])
        return [row["work"], row["size"], peer(row), *ratios, *shares]

    columns = ["Work", "Size", "Fastest peer, µs", "Ratio:", "All cores:", "Of limit:", "Spread:"]
    return losses("timings", Table(columns, cells))


def programs() -> str:
    sizes: dict[str, list[Row]] = {}
    for row in results.rows("floors"):
        if row["family"] == "programs":
            sizes.setdefault(row["size"], []).append(row)
    return "\n".join(
        f"- At {size} elements, the mean ratio is"
        f" {figure(statistics.geometric_mean(row['figure'] for row in rows))}: "
        + ", ".join(f"{row['work']} {figure(row['figure'])}" for row in rows)
        + f". The floor for each is {rows[0]['floor']:g}."
        for size, rows in sizes.items()
    )


def floors() -> str:
    rows = results.rows("floors")
    listed = [row for row in rows if row["family"] not in ("shapes", "programs")]
    parts = [origin("floors"), TABLES["floors"].text(listed)]
    if shapes := sorted((r for r in rows if r["family"] == "shapes"), key=lambda r: -r["figure"]):
        median = figure(statistics.median(row["figure"] for row in shapes))
        missed = [row for row in shapes if not meets_floor(row)]
        named = ", ".join(f"`{r['work']}` {figure(r['figure'])}" for r in missed or shapes[:3])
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
        + losses("gpu", TABLES["gpu"])
    )


def headline() -> str:
    rows = results.rows("timings")
    usual = [row for row in rows if row["usual"]]
    machines = " and ".join(dict.fromkeys(run["machine"] for run in results.load("timings")))
    whole_jobs = mean(results.rows("jobs"), "ratio")
    return (
        f"Seven [whole vision jobs](examples/jobs) run {whole_jobs:.1f} times"
        " as fast as in OpenCV, Pillow and NumPy, on one core.\n"
        f"Over {len(usual)} benchmarks at usual sizes, it is {mean(usual, 'ratio'):.1f} times as"
        f" fast as the fastest peer on one core, and {mean(usual, 'all_ratio'):.1f} on all\n"
        f"(geometric means, on {machines}). It loses by more than {1 - LOSS:.0%} in"
        f" {len(losing(rows))} of all {len(rows)} rows."
    )


SECTIONS: dict[str, dict[str, Callable[[], str]]] = {
    "README.md": {"headline": headline},
    "docs/performance.md": {
        "jobs": jobs,
        "models": models,
        "summary": summary,
        "losses": cpu_losses,
        "floors": floors,
        "programs": programs,
        "growth": lambda: origin("growth"),
        "arm": lambda: origin("arm"),
        "gpu": gpu,
    },
}


def pages() -> dict[Path, str]:
    """What each file that shows figures should hold."""
    headlines = [row for row in results.rows("timings") if row["headline"]]
    texts = {ROOT / "docs/performance.svg": chart(headlines)}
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
