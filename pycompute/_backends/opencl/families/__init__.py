"""Launchers: for each kind of pass, a function that turns a `Job` into kernel launches."""

import functools
from collections.abc import Callable
from typing import TypeAlias

from pycompute._backends.opencl.lowering.job import Job
from pycompute._process.modules import import_all

Launcher: TypeAlias = Callable[[Job], None]

_launchers: dict[str, Launcher] = {}


def launcher(*primitives: str) -> Callable[[Launcher], Launcher]:
    """Register a function for passes of these primitives."""

    def register(function: Launcher) -> Launcher:
        _launchers.update(dict.fromkeys(primitives, function))
        return function

    return register


@functools.cache
def _load() -> None:
    import_all(__name__)


def launcher_of(primitive: str) -> Launcher:
    _load()
    return _launchers[primitive]
