"""The manual's figures are those of benchmarks/results."""

import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT))  # last, so that the installed pycompute stays the one that is tested

from benchmarks import report, results, rounds  # noqa: E402
from benchmarks.tables import TABLES  # noqa: E402


def test_the_pages_and_the_chart_are_current():
    for path, text in report.pages().items():
        assert path.read_text("utf-8") == text, f"run `python -m benchmarks.report` for {path.name}"


def test_the_page_is_short():
    assert len((ROOT / "docs/performance.md").read_text("utf-8").splitlines()) < 250


@pytest.mark.parametrize("name", TABLES)
def test_each_row_is_stored_once_with_a_machine_and_a_commit(name):
    rows = results.rows(name)
    assert len(rows) == len(set(map(results.key, rows))) > 0
    assert all(TABLES[name].line(row) for row in rows)
    assert all(run["machine"] and run["commit"] for run in results.load(name))


def test_a_partial_run_replaces_only_its_rows(tmp_path, monkeypatch):
    def record(commit, works, **options):
        rows = [{"work": work, "size": "1"} for work in works]
        results.record("some", rows, commit=commit, machine=f"{commit}'s", **options)
        return {
            run["machine"]: [row["work"] for row in run["rows"]] for run in results.load("some")
        }

    monkeypatch.setattr(results, "FOLDER", tmp_path)
    assert record("first", "abc") == {"first's": ["a", "b", "c"]}
    assert record("second", "b") == {"first's": ["a", "c"], "second's": ["b"]}
    assert record("third", "b", defined={("a", "1")}) == {"first's": ["a"], "third's": ["b"]}


def test_each_operation_has_one_vote():
    def row(operation, ratio, usual=True):
        return {"operation": operation, "ratio": ratio, "usual": usual}

    rows = [row("a", 2), row("a", 8), row("a", 99, usual=False), row("b", 1), row(None, 99)]
    assert report.votes(rows, "ratio") == pytest.approx([4, 1])


@pytest.mark.parametrize(
    ("times", "seconds", "count", "spread"),
    [
        ([1] * 30, 99, 7, 0),
        ([1] + [2] * 6 + [1] * 23, 99, 11, 0),
        ([1] + [2] * 29, 99, 21, 1),
        ([1] + [2] * 29, -1, 3, 1),
    ],
)
def test_rounds_repeat_until_they_are_steady_or_at_a_limit(times, seconds, count, spread):
    left, peers = iter(times), {"slow": iter([9, 9]).__next__, "fast": lambda: 3}
    assert rounds.take_turns(left.__next__, peers, seconds=seconds) == (1, "fast", 3, spread)
    assert len(times) - len(list(left)) == count
