"""What a forked child must not inherit: other threads' locks, and an OpenCL driver."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_DRIVERS = rb"(?i)lib(pocl|nvidia-opencl|amdocl|igdrcl|intelocl|mali|\w+OpenCL)"

opencl_used = False  # by this package
opencl_lost = False  # a driver's threads stay in the parent, so the child would wait for ever


def _at_fork(**handlers: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork
        os.register_at_fork(**handlers)


def fork_safe_lock() -> contextlib.AbstractContextManager[bool]:
    """A fork waits for it, so the child finds it free, and what it guards complete."""
    lock = threading.RLock()
    _at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


class fork_safe_cached_property(Generic[Value]):
    """That of Python 3.11 holds a lock, which a fork could leave taken."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            raise AttributeError(self._compute.__name__)
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


def _driver_is_loaded() -> bool:
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        return re.search(_DRIVERS, maps.read()) is not None
    return False


def _after_fork() -> None:
    global opencl_lost
    opencl_lost = opencl_used or ("pyopencl" in sys.modules and _driver_is_loaded())


def check_opencl() -> None:
    if opencl_lost:
        raise RuntimeError(
            "OpenCL cannot be used after fork, since the parent had started its driver; start"
            " processes with multiprocessing's 'spawn' or 'forkserver' method"
        )


_at_fork(after_in_child=_after_fork)
