"""The bar chart of the headline rows. Plain SVG is the same bytes wherever it is drawn."""

from collections.abc import Sequence
from html import escape

from benchmarks.results import Row

WIDTH, LABELS, MARGIN = 760, 270, 50
BAR, PITCH = 14, 36
SERIES = [("ratio", "one thread", "#1f77b4"), ("all_ratio", "all cores", "#ff7f0e")]


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 13) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}"'
    return f"<text {place}>{escape(words)}</text>"


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(rows: Sequence[Row]) -> str:
    unit = (WIDTH - LABELS - MARGIN) / max(row[name] for row in rows for name, *_ in SERIES)
    bottom = PITCH * len(rows) + BAR
    height = bottom + MARGIN
    parts = [box(0, 0, WIDTH, height, "white")]
    for index, row in enumerate(sorted(rows, key=lambda row: -row["ratio"])):
        top = BAR + PITCH * index
        parts.append(text(LABELS - 8, top + BAR + 4, row["work"], "end"))
        for y, (name, _, colour) in zip((top, top + BAR), SERIES, strict=True):
            length = unit * row[name]
            parts.append(box(LABELS, y, length, BAR, colour))
            parts.append(text(LABELS + length + 4, y + BAR - 3, f"{row[name]:.1f}×", size=11))
    for y, (_, label, colour) in zip((bottom - 46, bottom - 26), SERIES, strict=True):
        parts += [box(WIDTH - 140, y, 24, BAR, colour), text(WIDTH - 108, y + BAR - 2, label)]
    parts += [
        box(LABELS + unit, BAR // 2, 1, bottom - BAR // 2, "black"),
        text(LABELS + unit, bottom + BAR, "1×", "middle"),
        text(LABELS, bottom + 36, "times as fast as the fastest peer, at the usual size"),
    ]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
    return "\n".join([f'{opening} font-family="sans-serif">', *parts, "</svg>\n"])
