"""Launchers: for each kind of pass, a function that turns a `Job` into kernel launches."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable
from typing import TypeAlias

from pycompute._backends.opencl.lowering.job import Job

Launcher: TypeAlias = Callable[[Job], None]

_launchers: dict[str, Launcher] = {}


def launcher(*kernels: str) -> Callable[[Launcher], Launcher]:
    """Register a function for passes of these kernels, named without their dtype."""

    def register(function: Launcher) -> Launcher:
        _launchers.update(dict.fromkeys(kernels, function))
        return function

    return register


def untyped(kernel: str) -> str:
    """`add` for `add_u8`."""
    return re.sub(r"_[uifc]\d+$", "", kernel)


@functools.cache
def _load() -> None:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)


def launcher_of(kernel: str) -> Launcher:
    _load()
    return _launchers[untyped(kernel)]
