"""Noticing that a process was forked while an OpenCL driver was running."""

import contextlib
import os
import re
import sys

_DRIVERS = re.compile(rb"lib(pocl|nvidia-opencl|amdocl|igdrcl|intelocl|mali|\w+OpenCL)", re.I)

opencl_used = False  # by this package
opencl_lost = False  # a driver's threads stay in the parent, so the child would wait for ever


def _driver_is_loaded() -> bool:
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        return _DRIVERS.search(maps.read()) is not None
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


os.register_at_fork(after_in_child=_after_fork)
