import contextlib
import itertools
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pycompute as pc
from support.effort import EMULATED
from support.process import run_python

SHAPE = (600, 2048)
PRELUDE = """
import os, time, numpy as np, pycompute as pc
a = np.ones((1000, 2048), np.uint8)
def tasks(): return set(os.listdir("/proc/self/task"))
"""


def test_four_callers_at_once():
    pc.set_num_threads(3)

    def work(value):
        a = np.full(SHAPE, value, np.uint8)
        return all((pc.add(a, a) == 2 * value).all() for _ in range(20))

    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(work, range(4)))


def test_a_run_sees_either_the_old_arrays_or_the_new():
    pc.set_num_threads(2)
    kernel = pc.add.configure(np.zeros(SHAPE, np.uint8), np.full(SHAPE, 100, np.uint8))
    done = threading.Event()

    def rebind():
        value = 0
        while not done.is_set():
            value = (value + 1) % 100
            kernel.bind(np.full(SHAPE, value, np.uint8), np.full(SHAPE, 100 - value, np.uint8))

    with ThreadPoolExecutor(1) as other:
        binding = other.submit(rebind)
        try:
            for _ in range(30):
                kernel.run()
                assert (kernel.out == 100).all()
        finally:
            done.set()
        binding.result()


def test_the_thread_count_may_change_between_runs():
    a = np.ones(SHAPE, np.float32)
    for threads in [1, 8, 2, 5, 1, 3] * 5:
        pc.set_num_threads(threads)
        assert (pc.add(a, threads) == threads + 1).all()


def test_workers_start_when_first_needed_and_sleep_when_idle():
    code = """
before = tasks()
pc.add(a[0], 1)
assert tasks() == before
pc.add(a, a)
workers = tasks() - before
def ticks(): return [open(f"/proc/self/task/{t}/stat").read().split()[13:15] for t in workers]
time.sleep(0.5)
settled = ticks()
time.sleep(1)
print(len(workers), ticks() == settled)
"""
    assert run_python(PRELUDE + code, PYCOMPUTE_NUM_THREADS="3") == "2 True"


def test_a_forked_child_gets_its_own_workers():
    code = """
pc.add(a, a)
child = os.fork()
if child == 0:
    before = tasks()
    os._exit(0 if (pc.add(a, a) == 2).all() and len(tasks() - before) == 1 else 1)
print(os.waitpid(child, 0)[1], pc.add(a, a).min())
"""
    assert run_python(PRELUDE + code, PYCOMPUTE_NUM_THREADS="2") == "0 2"


@pytest.mark.parametrize(
    ("patch", "work"),
    [
        ("pycompute._ops.rank.morphology.as_size", "pc.erode(a)"),
        ("inspect.signature", "pc.dilate(a)"),
        (
            "pycompute._ops.sparse.storage.described",
            "(pc.SparseMatrix([2.0], [0], [0, 1], (1, 1)) @ [0.5])",
        ),
    ],
    ids=["planner", "signature", "sparse"],
)
def test_a_fork_in_the_middle_of_another_threads_call_leaves_the_child_whole(patch, work):
    module, name = patch.rsplit(".", 1)
    code = f"""
import signal, threading, concurrent.futures as futures, {module} as module
inside, real = threading.Event(), module.{name}
def slow(*args, **options):
    module.{name} = real
    inside.set(), time.sleep(0.2)
    return real(*args, **options)
def work(): return {work}.max()
module.{name} = slow
threading.Thread(target=work).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(100)
    os._exit(int(work() + futures.ThreadPoolExecutor().submit(work).result()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(PRELUDE + code) == "2"


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # in a finaliser
def test_an_interrupt_anywhere_in_a_call_leaves_the_thread_whole():
    a = np.ones(3)
    for moment in itertools.count(step=7 if EMULATED else 1):
        events = itertools.count()

        def interrupt(*_, moment=moment, events=events):
            if next(events) == moment:
                raise KeyboardInterrupt

        passed_on = pc.pipeline(lambda x: x)
        with contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            passed_on(a)
            sys.setprofile(None)
        assert passed_on(a).tolist() == [1, 1, 1]
        if next(events) <= moment:
            break


def test_workers_do_not_keep_the_first_callers_affinity():
    code = """
import threading
allowed, before = os.sched_getaffinity(0), set()
def pinned():
    before.update(tasks())  # only now, since TSan starts a thread of its own with the first other
    os.sched_setaffinity(0, [min(allowed)])
    pc.add(a, a)
def of_workers():
    time.sleep(0.01)
    pc.add(a, a)
    return [os.sched_getaffinity(int(task)) for task in tasks() - before]
first = threading.Thread(target=pinned)
first.start(), first.join()
assert of_workers() == [allowed]
for cpus in ({max(allowed)}, allowed):
    os.sched_setaffinity(0, cpus)
    assert of_workers() == [cpus]
"""
    run_python(PRELUDE + code, PYCOMPUTE_NUM_THREADS="2")


def test_a_plan_made_under_flush_to_zero_serves_later_calls_too():
    code = """
import ctypes, platform
libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
x = np.float32([0])
libm.fegetenv(mode)
word, bits = (7, 0x8040) if platform.machine() == "x86_64" else (0, 1 << 24)
mode[word] ^= bits
libm.fesetenv(mode)
assert np.float32(1e-20) * np.float32(1e-20) == 0
pc.add(x, 1e-40), pc.add(x, [1e-30, 1e-40])
assert np.float32(1e-20) * np.float32(1e-20) == 0
mode[word] ^= bits
libm.fesetenv(mode)
print(pc.add(x, 1e-40)[0] == pc.add(x, [1e-30, 1e-40])[1] == np.float32(1e-40))
"""
    assert run_python(PRELUDE + code) == "True"


def test_one_allowed_cpu_means_one_thread():
    cpu = min(os.sched_getaffinity(0))
    code = f"import os; os.sched_setaffinity(0, [{cpu}]); import pycompute as pc"
    assert run_python(f"{code}; print(pc.get_num_threads())") == "1"


@pytest.mark.parametrize("first", ["pycompute", "threadpoolctl"])
def test_threadpoolctl_limits_the_pool(first):
    code = f"""
import {first}, pycompute as pc, threadpoolctl
(info,) = [each for each in threadpoolctl.threadpool_info() if each["user_api"] == "pycompute"]
with threadpoolctl.threadpool_limits(1):
    print(info["num_threads"], pc.get_num_threads())
print(pc.get_num_threads(), info["version"] == pc.__version__)
"""
    assert run_python(code, PYCOMPUTE_NUM_THREADS="3").split() == ["3", "1", "3", "True"]
