"""The stored figures. A file of results/ is a list of runs: a commit, a machine and their rows."""

import json
import os
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("results")

Row = dict[str, Any]
Run = dict[str, Any]
Key = tuple[str, str]


def key(row: Row) -> Key:
    return row["work"], row["size"]


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def current_commit() -> str:
    """Marked if the code differs from it. Ask before measuring, since this may fail."""
    if named := os.environ.get("BENCHMARK_COMMIT"):
        return named

    def git(*arguments: str) -> str:
        command = ["git", "-C", FOLDER.parents[1], *arguments]
        return subprocess.check_output(command, text=True).strip()

    try:
        figures = ":!*.md", ":!docs", ":!benchmarks/results"
        changes = git("status", "--porcelain", "--", ".", *figures)
        return git("rev-parse", "--short", "HEAD") + ("-modified" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit("without git, name the measured commit in BENCHMARK_COMMIT") from None


def load(name: str) -> list[Run]:
    """Oldest first."""
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else []


def rows(name: str) -> list[Row]:
    """Each with its run's commit."""
    found = [row | {"commit": run["commit"]} for run in load(name) for row in run["rows"]]
    return sorted(found, key=lambda row: row.get("family", ""))


def record(
    name: str,
    fresh: Sequence[Row],
    *,
    commit: str,
    machine: str,
    notes: str = "",
    defined: Collection[Key] | None = None,
) -> None:
    """Add a run. Other rows stay with their own runs, unless they are no longer `defined`."""
    replaced, runs = {key(row) for row in fresh}, load(name)
    for run in runs:
        run["rows"] = [
            row
            for row in run["rows"]
            if key(row) not in replaced and (defined is None or key(row) in defined)
        ]
    runs.append({"commit": commit, "machine": machine, "notes": notes, "rows": fresh})
    text = ",\n".join(_as_json(run) for run in runs if run["rows"])
    (FOLDER / f"{name}.json").write_text(f"[\n{text}\n]\n", "utf-8")


def _as_json(run: Run) -> str:
    """With one line for each row, so that a diff shows which rows changed."""
    head = json.dumps({**run, "rows": []}, ensure_ascii=False, indent=2).removesuffix("]\n}")
    lines = ",\n".join(f"    {json.dumps(row, ensure_ascii=False)}" for row in run["rows"])
    return f"{head}\n{lines}\n  ]\n}}"
