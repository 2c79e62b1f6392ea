"""How a floor is described, and how work that never repeats itself is timed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from benchmarks.results import Row, rounded


class Pair(NamedTuple):
    """Ours and what it is held against, in µs unless the floor's unit says otherwise."""

    ours: float
    other: float = 0
    spread: float | None = None


@dataclass(frozen=True)
class Floor:
    family: str
    work: str
    size: str
    beside: str
    unit: str  # "×" is the other over ours, and must be high; any other is ours less the other
    bound: float | None
    measure: Callable[[], Pair]

    @property
    def label(self) -> str:
        return f"{self.family}: {self.work}, {self.size}"

    def row(self) -> Row:
        ours, other, spread = self.measure()
        return {
            "family": self.family,
            "work": self.work,
            "size": self.size,
            "ours": rounded(ours),
            "beside": self.beside,
            "other": rounded(other),
            "figure": rounded(other / ours if self.unit == "×" else ours - other),
            "unit": self.unit,
            "floor": self.bound,
        } | ({} if spread is None else {"spread": spread})


FLOORS: list[Floor] = []

Measurer = Callable[..., Pair]


def floor(
    family: str, work: str, size: str, beside: str, unit: str, bound: float | None, /, **fixed: Any
) -> Callable[[Measurer], Measurer]:
    def register(measure: Measurer) -> Measurer:
        FLOORS.append(Floor(family, work, size, beside, unit, bound, partial(measure, **fixed)))
        return measure

    return register


def microseconds_each(call: Callable[[Any], Any], values: Sequence[Any]) -> float:
    start = time.perf_counter()
    for value in values:
        call(value)
    return (time.perf_counter() - start) / len(values) * 1e6


def best_of_rounds(*sides: Callable[[], float], count: int = 9) -> Pair:
    """Interleaved, so that a busy moment of the machine slows both sides."""
    rounds = [[side() for side in sides] for _ in range(count)]
    return Pair(*(min(times) for times in zip(*rounds, strict=True)))
