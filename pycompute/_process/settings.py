"""The instruction set and thread count that a process starts with."""

import itertools
import math
import os
from collections.abc import Iterator

from pycompute._pycompute import MAX_THREADS, available_isas, isa, set_isa, set_num_threads


def apply_environment() -> None:
    named = os.environ.get("PYCOMPUTE_ISA", "").strip().lower()
    if named and named not in available_isas():
        raise ValueError(
            f"PYCOMPUTE_ISA must be one of {available_isas()} on this machine; got {named!r}"
        )
    set_isa(named or isa())
    set_num_threads(_requested_threads() or min(usable_cpus(), MAX_THREADS))


def _requested_threads() -> int | None:
    own = os.environ.get("PYCOMPUTE_NUM_THREADS", "").strip()
    if own:
        if not (own.isdecimal() and 1 <= int(own) <= MAX_THREADS):
            raise ValueError(f"PYCOMPUTE_NUM_THREADS must be from 1 to {MAX_THREADS}; got {own!r}")
        return int(own)
    # OpenMP's variable lists one count for each level of nesting, and is not ours to refuse.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(outermost), MAX_THREADS) if outermost.isdecimal() else None


def usable_cpus(root: str = "/") -> int:
    """The CPUs that this process may run on, or fewer if a cgroup limits its time."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cpus or 1, *_cgroup_quotas(root)])


def _cgroup_quotas(root: str) -> Iterator[int]:
    """Paths are strings, since importing pathlib takes milliseconds."""
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        mounts = _cpu_mounts(f"{root}/sys/fs/cgroup") if controllers else [""]
        # A limit may sit on any ancestor, and a container sees its own group as the root.
        ancestors = itertools.accumulate(f"/{name}" for name in group.split("/"))
        for mount, ancestor in itertools.product(mounts, ancestors):
            folder = f"{root}/sys/fs/cgroup/{mount}{ancestor}"
            figures = [word for name in files for word in _read(f"{folder}/{name}").split()]
            if len(figures) == 2 and all(word.isdecimal() and int(word) for word in figures):
                yield math.ceil(int(figures[0]) / int(figures[1]))


def _cpu_mounts(folder: str) -> list[str]:
    """Version 1 names a mount by its controllers, in any order."""
    try:
        return [name for name in os.listdir(folder) if "cpu" in name.split(",")]
    except OSError:
        return []


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""
