"""The seven jobs of examples/jobs, each beside its original."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.jobs import agreement, inputs, originals

NAMES = ("preprocess", "scanner", "cells", "motion", "photo", "arrays", "augment")


class Job(NamedTuple):
    name: str
    make_inputs: Callable[[], tuple[Any, ...]]
    ours: Callable[..., Any]
    original: Callable[..., Any]

    @property
    def label(self) -> str:
        return f"jobs: {self.name}"

    def check(self, arguments: tuple[Any, ...]) -> None:
        options = {"seed": 0} if self.name == "augment" else {}
        results = self.ours(*arguments, **options), self.original(*arguments, **options)
        getattr(agreement, self.name)(*results)


JOBS = [
    Job(
        name,
        getattr(inputs, name),
        getattr(importlib.import_module(f"examples.jobs.{name}"), name),
        getattr(originals, name),
    )
    for name in NAMES
]
