"""What the work around the kernels costs, each figure beside the floor that it must meet."""

import re

from benchmarks.floors import calls, jobs, programs, shapes  # noqa: F401 (they register their floors)
from benchmarks.floors.floor import FLOORS, Floor


def select(pattern: str) -> list[Floor]:
    chosen = [each for each in FLOORS if re.search(pattern, each.label)]
    if not chosen:
        raise SystemExit(f"no floor matches {pattern!r}; labels look like {FLOORS[0].label!r}")
    return chosen
