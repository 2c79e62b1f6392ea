"""What became of each line of a pipeline's function."""

import linecache
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from pycompute._pycompute import Node, Program

Line: TypeAlias = tuple[str, int, str]  # its file, its number and its function
Escape: TypeAlias = tuple[Line, str, str | None]  # with what NumPy did there, and why


def _quoted(lines: Iterable[Line]) -> str:
    return "".join(
        f"\n  {function}, line {number}: {linecache.getline(file, number).strip()}".rstrip(": ")
        for file, number, function in sorted(set(lines))
    )


def _loop(stage: list[Node]) -> str:
    last = [node for node in stage if not node.in_strips and not node.ending]
    results = [each for node in last for each in node.outputs]
    made = ", ".join(f"{each.dtype}{list(each.shape)}" for each in results)
    passes = ", ".join("ending in " * node.is_ending + node.primitive for node in stage)
    lines = [line for node in stage for line in node.lines or ()]
    return f"One loop ({passes}) makes {made}{_quoted(lines)}"


def _paragraphs(notes: Iterable[Program | Escape]) -> Iterator[str]:
    for note in notes:
        if isinstance(note, Program):
            yield from map(_loop, note.stages)
        else:
            line, function, reason = note
            yield f"NumPy did {function}, since {reason or 'it is not fused'}{_quoted([line])}"


def explain(notes: Iterable[Program | Escape]) -> str:
    """What happened more than once is told once."""
    counts = Counter(_paragraphs(notes))
    told = [text if count == 1 else f"{count} times: {text}" for text, count in counts.items()]
    return "\n".join(told) or "Nothing was recorded."
