"""The bar chart of the headline. Plain SVG is the same bytes wherever it is drawn."""

from collections.abc import Mapping, Sequence
from html import escape

from benchmarks.results import Row
from benchmarks.tables import figure, mark

WIDTH, LABELS, MARGIN = 760, 170, 70
BAR, PITCH = 13, 18
COLOURS = "#1f77b4", "#2ca02c", "#ff7f0e"
CAPTION = "Times as fast, on one core. † marks a spread of 10% or more between rounds."


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 13) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}"'
    return f"<text {place}>{escape(words)}</text>"


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(groups: Mapping[str, Sequence[Row]]) -> str:
    """Each group has its title, and all have one scale."""
    unit = (WIDTH - LABELS - MARGIN) / max(row["ratio"] for rows in groups.values() for row in rows)
    parts, top = [], 0
    for (title, rows), colour in zip(groups.items(), COLOURS, strict=True):
        parts.append(text(12, top + 24, title, size=15))
        top += 34
        for index, row in enumerate(sorted(rows, key=lambda row: -row["ratio"])):
            y, length = top + PITCH * index, unit * row["ratio"]
            label = f"{figure(row['ratio'])}×{mark(row)}"
            parts += [
                text(LABELS - 8, y + BAR - 2, row["work"], "end"),
                box(LABELS, y, length, BAR, colour),
                text(LABELS + max(length, unit) + 5, y + BAR - 2, label, size=11),
            ]
        parts.append(box(LABELS + unit, top - 3, 1, PITCH * len(rows), "black"))
        top += PITCH * len(rows)
    parts += [text(LABELS + unit, top + 12, "1×", "middle"), text(LABELS, top + 34, CAPTION)]
    height = top + 46
    parts.insert(0, box(0, 0, WIDTH, height, "white"))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
    return "\n".join([f'{opening} font-family="sans-serif">', *parts, "</svg>\n"])
