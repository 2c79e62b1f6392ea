"""The generated sections of docs/performance.md."""

import re
from collections.abc import Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"

Row = list[str]


def microseconds(seconds: float) -> str:
    value = seconds * 1e6
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def markdown(row: Sequence[str]) -> str:
    return f"| {' | '.join(row)} |"


def section(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)


def write_section(name: str, text: str) -> None:
    page = DOCS / "performance.md"
    page.write_text(section(name).sub(lambda _: text + "\n", page.read_text()))


def read_rows(name: str) -> dict[tuple[str, str], Row]:
    """A section's rows, by work and size."""
    (text,) = section(name).findall((DOCS / "performance.md").read_text())
    rows = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return {(row[0], row[1]): row for row in rows}
