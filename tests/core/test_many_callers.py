"""Python threads that share the core: with a GIL that changes hands often, or without one."""

import gc
import queue
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pycompute as pc
from support.effort import EMULATED
from support.process import run_python

CALLERS = 8
ROUNDS = 3 if EMULATED else 40
FUSED = (128, 160)  # enough elements for NumPy's arithmetic to be recorded


@pytest.fixture(autouse=True)
def _switch_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def at_once(*works, rounds=ROUNDS):
    """Each caller does all the works in each round, and gives them a number that is its own."""
    start = threading.Barrier(CALLERS)

    def caller(index):
        start.wait()
        for turn in range(rounds):
            for work in works:
                work(turn * CALLERS + index)

    with ThreadPoolExecutor(CALLERS) as callers:
        list(callers.map(caller, range(CALLERS)))


@pc.pipeline
def mixed(x, gain):
    return pc.add(x * gain + 1, x)[::2] - 3


def test_import_leaves_the_gil_as_it_is():
    code = "import sys, pycompute; print(getattr(sys, '_is_gil_enabled', lambda: True)())"
    assert run_python(code) == str(not sysconfig.get_config_var("Py_GIL_DISABLED"))


def test_tiny_calls_of_one_operation_with_different_keys():
    arrays = [np.arange(1 + index, dtype=np.float32) for index in range(CALLERS)]

    def work(number):
        x = arrays[number % CALLERS]
        results = [pc.add(x, step) for step in range(100)]
        assert np.array_equal(results, x + np.arange(100)[:, None])

    at_once(work)


def test_calls_pipelines_kernels_and_constants_meet_new_shapes():
    weights = np.arange(48 * 40, dtype=np.float32).reshape(48, 40) % 7
    constant, shared = pc.constant(weights), np.ones(FUSED, np.float32)

    def call(number):
        x = np.full((3, 1 + number), number, np.float32)
        assert np.array_equal(pc.multiply(x, x), x * x)

    def record(number):
        own = np.full((FUSED[0] + number % 11, FUSED[1]), number, np.float32)
        for x in (own, shared):
            assert np.array_equal(mixed(x, number), (x * number + 1 + x)[::2] - 3)

    def bind(number):
        x = np.full((4, 1 + number % 5), number, np.float32)
        kernel = mixed.configure(x, 2)
        kernel.bind(x + 1)
        kernel.run()
        assert (kernel.out == 3 * (number + 1) - 2).all()

    def pack(number):
        x, columns = np.full((9, 48), number, np.float32), slice(number % 30, 40)
        assert np.array_equal(pc.gemm(x, constant[:, columns]), x @ weights[:, columns])

    at_once(call, record, bind, pack)
    assert shared.flags.writeable


def test_one_kernel_is_bound_and_run_by_all():
    kernel = pc.add.configure(np.zeros(64, np.int32), np.full(64, 1000, np.int32))

    def work(number):
        for _ in range(20):
            kernel.bind(np.full(64, number, np.int32), np.full(64, 1000 - number, np.int32))
            kernel.run()
            assert (kernel.out == 1000).all()

    at_once(work)


def test_another_thread_drops_results_that_a_piece_is_about_to_store():
    dropped = queue.SimpleQueue()

    @pc.pipeline
    def littering(x):
        for _ in range(8):
            dropped.put(pc.add(x, 1))
        return pc.add(x, 2)

    def drop():
        while dropped.get() is not None:
            pass

    x = np.ones(2048, np.float32)
    dropper = threading.Thread(target=drop)
    dropper.start()
    try:
        for _ in range(10 * ROUNDS):
            assert (littering(x) == 3).all()
    finally:
        dropped.put(None)
        dropper.join()


def test_a_function_may_spin_until_another_thread_has_made_a_call():
    x = np.ones(FUSED, np.float32)

    @pc.pipeline
    def waiting(x):
        call = other.submit(pc.add, np.ones(3), 1)
        while not call.done():
            pass
        return x + float(call.result()[0])

    with ThreadPoolExecutor(1) as other:
        assert (waiting(x) == 3).all()


def test_collections_stop_callers_anywhere():
    def work(number):
        x = np.full(FUSED, number, np.float32)
        assert (mixed(x, 2) == 3 * number - 2).all()
        if number % CALLERS == 0:
            gc.collect(0)

    at_once(work, rounds=ROUNDS // 3)
