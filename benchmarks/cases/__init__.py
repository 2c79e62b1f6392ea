"""One module for each family."""

import importlib
import pkgutil
import re

from benchmarks.workload import BENCHMARKS, Benchmark


def select(pattern: str) -> list[Benchmark]:
    """The benchmarks whose labels match a regular expression."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    try:
        chosen = [each for each in BENCHMARKS if re.search(pattern, each.label)]
    except re.error as error:
        raise SystemExit(f"{pattern!r} is not a regular expression: {error}") from None
    if not chosen:
        raise SystemExit(
            f"no benchmark matches {pattern!r}; labels look like {BENCHMARKS[0].label!r}"
        )
    return sorted(chosen, key=lambda each: (each.family, each.name))
