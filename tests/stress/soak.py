"""Callers, binds, forks and interrupts all at once: `make soak SECONDS=60`.

Results must stay right, nothing may hang, and memory must not grow once the caches are full.
"""

import argparse
import contextlib
import ctypes
import faulthandler
import gc
import itertools
import os
import random
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np

import pycompute as pc
from cases import CASES
from stress.watch import cpu_seconds
from support.arrays import assert_identical
from support.krylov import SOLVERS, system

if HAS_ONNX := bool(find_spec("onnx")):
    from stress.models import SharedModels

PATIENCE = 200  # seconds on the clock for one round, since a deadlock takes no CPU time
CACHED_SHAPES = 256
MOST_GROWTH = {"bytes from malloc": 1 << 20, "Python objects": 3000}
IMAGE = np.random.default_rng(0).integers(0, 100, (300, 1000), np.uint8)

serial = itertools.count()


class MallocInfo(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_size_t * 10)]


def memory_in_use():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    _, _, _, _, mapped, _, _, from_heaps, _, _ = mallinfo().fields
    return dict(zip(MOST_GROWTH, [mapped + from_heaps, sys.getallocatedblocks()], strict=True))


def new_shape():
    length = next(serial) + 1
    assert pc.add(np.zeros(3), length + 0.5).tolist() == [length + 0.5] * 3
    assert pc.add(np.zeros((length, 0)), 1).shape == (length, 0)


def new_pipeline():
    @pc.pipeline
    def counts(image):
        return pc.histogram(pc.add(pc.dilate(image), 100))

    assert counts(IMAGE)[100:200].sum() == IMAGE.size


def new_constant():
    value = random.randrange(9)
    assert (
        pc.gemm(np.ones((70, 90)), pc.constant(np.full((90, 80), value, float))) == 90 * value
    ).all()


def new_matrix():
    order = 20_000
    a = pc.SparseMatrix(np.ones(order), np.arange(order), np.arange(order + 1), (order, order))
    assert (a.T @ np.ones(order) == 1).all()
    a.update_values(np.full(order, 2))
    assert (a.T @ np.ones(order) == 2).all()


def solve_of(solver, preconditioner):
    """A SciPy matrix is analysed at each call, and a shared one only once."""
    m, b = system(solver, "f8", 40, 30)
    shared = pc.SparseMatrix(m)
    expected = solver(shared, b, preconditioner=preconditioner).x

    def chore():
        a = random.choice([m, shared, shared])
        assert_identical(solver(a, b, preconditioner=preconditioner).x, expected)

    return chore


def new_thread_count():
    pc.set_num_threads(random.randint(1, 4))


class SharedKernel:
    """Whichever arrays a run gets, they add up to 100."""

    def __init__(self):
        self.kernel = pc.add.configure(IMAGE, 100 - IMAGE)
        self.kernel.run()

    def bind(self):
        part = IMAGE // random.randint(1, 9)
        self.kernel.bind(part, 100 - part)

    def run(self):
        self.kernel.run(random.choice(self.kernel.window().split(random.randint(1, 3))))
        assert (self.kernel.out == 100).all()


def repeat_of(case):
    """A call that must give what it gave the first time."""
    call = random.choice(case.at(33, 130))
    expected = call(case.operation)
    return lambda: assert_identical(call(case.operation), expected, call)


def work(chores, count):
    for chore in random.choices(chores, k=count):
        chore()


def work_interrupted(chores):
    handled = []

    def interrupt(*_):
        handled.append(True)
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    with contextlib.suppress(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3))
        while not handled:  # Python drops an exception that is raised inside a finaliser
            work(chores, 1)
    new_shape()


def work_in_a_child(chores):
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0, "a forked child failed or hung"
        return
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(PATIENCE // 2)
        with ThreadPoolExecutor(3) as threads:  # which may get the ids of the parent's threads
            for each in [threads.submit(chore) for chore in chores]:
                each.result()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def one_round(common, others):
    """Its threads are new, so their working memory must go when they do."""
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    done = threading.Event()

    def keep_working():
        while not done.is_set():
            work(random.choice([common, others]), 1)

    with ThreadPoolExecutor(3) as threads:
        callers = [threads.submit(keep_working) for _ in range(3)]
        try:
            for _ in range(20):
                work_interrupted(random.choice([common, others]))
            work_in_a_child(common)
        finally:
            done.set()
        for each in callers:
            each.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    seconds = parser.parse_args().seconds
    random.seed(0)
    sys.setswitchinterval(1e-4)
    shared = SharedKernel()
    common = [new_shape, new_pipeline, new_constant, new_matrix, new_thread_count]
    common += [shared.bind, shared.run]
    pc.set_num_threads(4)
    others = [repeat_of(case) for case in CASES.values()]
    others += [solve_of(*each) for each in zip(SOLVERS, ["ic0", "jacobi", "ilu0"], strict=True)] * 3
    models = SharedModels() if HAS_ONNX else None
    others += [models.reload, *[models.run] * 8] * 3 if models else []
    for chore in [new_shape] * CACHED_SHAPES + common[:4]:
        chore()

    start, rounds, marks = cpu_seconds(), 0, []
    for share in (1 / 3, 1):  # the first part fills the caches
        while True:
            one_round(common, others)
            rounds += 1
            if cpu_seconds() > start + share * seconds:
                break
        if models:
            models.forget()
        marks.append(memory_in_use())
    growth = {name: marks[1][name] - marks[0][name] for name in MOST_GROWTH}
    print(f"{rounds} rounds in {cpu_seconds():.0f} s of CPU time; growth: {growth}")
    return int(any(growth[name] > most for name, most in MOST_GROWTH.items()))


if __name__ == "__main__":
    sys.exit(main())
