"""Running trials in a child process, so that a crash or a hang names its seed and its call."""

import mmap
import os
import resource
import signal
import sys
import traceback

import numpy as np

import pycompute as pc
from support.arrays import map_arrays

SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
MOST_SECONDS = 100 if SANITIZED else 10  # of CPU time, for one call by all its routes
MOST_MEMORY = 1 << 30  # beyond what the process starts with

_shared = mmap.mmap(-1, 4096)
progress = np.ndarray((), [("seed", "i8"), ("calls", "i8"), ("failures", "i8")], _shared)
_last_note = np.ndarray((), "S4000", _shared, progress.nbytes)


def _outline(array):
    values = array.tolist() if 0 < array.size <= 6 else ""
    return f"{array.dtype}{list(array.shape)}/{list(array.strides)}{values}"


def note(*what):
    """Say what is about to be tried, and start its clock."""
    described = " ".join(map(str, map_arrays(_outline, what)))
    _last_note[...] = f"{pc.isa()}, {pc.get_num_threads()} threads: {described}".encode()
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)  # which kills, even inside C


def _report(fault):
    progress["failures"] += 1
    print(f"FAILED seed {progress['seed']} on {_last_note.item().decode(errors='replace')}")
    print(fault, flush=True)


def used_memory(field):
    """A size from /proc/self/status, such as VmRSS, in bytes."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith(field))


def cpu_seconds():
    return sum(os.times()[:4])


def _work(trial, stop, seconds):
    if not SANITIZED:  # the sanitizer has its own cap
        resource.setrlimit(resource.RLIMIT_DATA, (used_memory("VmData") + MOST_MEMORY,) * 2)
    while progress["seed"] < stop and cpu_seconds() < seconds:
        try:
            note("making the inputs")
            trial(int(progress["seed"]))
        except Exception:
            _report(traceback.format_exc())
        progress["seed"] += 1


def supervise(trial, first, stop, seconds):
    """Call `trial(seed)` for a range of seeds, or until the CPU time is used up."""
    progress["seed"] = first
    while progress["seed"] < stop and (left := seconds - cpu_seconds()) > 0:
        sys.stdout.flush()
        if not (child := os.fork()):
            try:
                _work(trial, stop, left)
                os._exit(0)
            finally:
                os._exit(1)
        try:
            status = os.waitpid(child, 0)[1]
        except KeyboardInterrupt:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return
        if code := os.waitstatus_to_exitcode(status):
            _report("it hung" if code == -signal.SIGPROF else f"it crashed with code {code}")
            progress["seed"] += 1
