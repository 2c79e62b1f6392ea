"""The order of work on several queues, and on queues that keep none."""

import contextlib
import time

import numpy as np
import pyopencl as cl
import pyopencl.tools
import pytest
from numpy.testing import assert_array_equal
from pyopencl.array import Array

import pycompute as pc
from pycompute._backends.opencl.runtime.device import device_of
from pycompute._pycompute import LEAST_SWEEP, buffer_histories, is_pending
from support.device import queue, to_device

A = np.arange(40 * 48, dtype=np.uint8).reshape(40, 48)
DOUBLED = pc.add(A, A)
UNORDERED = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
tripled = pc.pipeline(lambda a, b: pc.add(pc.add(a, b), a))  # needs working memory


@pytest.fixture(params=["two queues", "one out of order"])
def queues(request):
    if request.param == "two queues":
        return [cl.CommandQueue(queue().context) for _ in range(2)]
    return [cl.CommandQueue(queue().context, properties=UNORDERED)] * 2


def on(queue, values=A):
    return to_device(values).with_queue(queue)


@contextlib.contextmanager
def held_back(array, status=cl.command_execution_status.COMPLETE):
    gate = cl.UserEvent(array.context)
    array.events.append(gate)
    try:
        yield
    finally:
        gate.set_status(status)


def ends(array, seconds=60):
    """Whether it is made without anything else having to happen."""
    array.queue.flush()
    deadline = time.monotonic() + seconds
    while any(map(is_pending, array.events)) and time.monotonic() < deadline:
        time.sleep(0.001)
    return not any(each.command_execution_status for each in array.events)


def let_the_rest_run(queue):
    """Gives a command that waits for nothing its chance to go too early."""
    queue.flush()
    assert ends(pc.add(*[on(cl.CommandQueue(queue.context))] * 2))


@pytest.mark.parametrize("as_kernel", [False, True])
def test_a_write_follows_every_earlier_read(queues, as_kernel):
    late, source, zeros = on(queues[0]), on(queues[0]), on(queues[1], 0 * A)
    reader, writer = pc.add.configure(late, source), pc.add.configure(zeros, zeros, out=source)
    with held_back(late):
        for _ in range(4 * as_kernel):
            reader.run()
        result = reader.out if as_kernel else pc.add(late, source)
        pc.add(source, source)
        writer.run() if as_kernel else pc.add(zeros, zeros, out=source)
        let_the_rest_run(queues[1])
    assert_array_equal(result.get(), DOUBLED)
    assert not source.get().any()


def test_an_arrays_events_hold_its_readers_and_stay_few(queues):
    late, source = on(queues[0]), on(queues[0])
    alias = Array(source.queue, A.shape, A.dtype, data=source.data)
    with held_back(late):
        results = [pc.add(late, each) for each in [source, alias] * 30]
        assert len(source.events) <= 12
    alias.finish()
    assert not any(is_pending(event) for each in results for event in each.events)


def test_memory_from_a_pool_is_not_reused_too_early(queues):
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue()))
    late, zeros = on(queues[0]), on(queues[1], 0 * A)
    zeros.allocator = pool
    source = Array(queues[0], A.shape, A.dtype, allocator=pool)
    source.set(A)
    with held_back(late):
        result = pc.add(late, source)
        del source
        pc.add(zeros, zeros)
        let_the_rest_run(queues[1])
    assert_array_equal(result.get(), DOUBLED)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_new_values_follow_an_earlier_product(queues, dtype):
    matrix = pc.SparseMatrix(np.ones(3), np.arange(3), np.arange(4), (3, 3)).to_device(queues[1])
    x = on(queues[0], np.ones(3, dtype))
    (matrix @ x).finish()
    with held_back(x):
        before = matrix @ x
        matrix.update_values(np.full(3, 5.0))
        after = matrix @ x
        let_the_rest_run(queues[1])
        assert any(map(is_pending, before.events))
    assert [before.get().tolist(), after.get().tolist()] == [[1] * 3, [5] * 3]


def lets_commands_overtake(queues):
    """OpenCL allows an out-of-order queue to keep its order all the same."""
    late, early, source = on(queues[0]), on(queues[1]), on(queues[1]).data
    with held_back(late):
        cl.enqueue_copy(queues[0], late.data, source, wait_for=late.events)
        early.add_event(cl.enqueue_copy(queues[1], early.data, source))
        return ends(early, seconds=5)


def test_calls_that_share_only_an_input_do_not_wait_for_each_other(queues):
    if not lets_commands_overtake(queues):
        pytest.skip("this driver holds back even a plain copy behind an earlier command")
    late, early, shared = on(queues[0]), on(queues[1]), on(queues[0])
    with held_back(late):
        held = tripled(late, shared)
        result = tripled(early, shared)
        assert ends(result)
    assert_array_equal([held.get(), result.get()], [tripled(A, A)] * 2)


def test_dependent_calls_share_their_working_memory(queues):
    pool = device_of(queue().context, queue()).scratch
    a, out = on(queues[0]), on(queues[0])
    with held_back(a):
        tripled(a, a, out=out)
        kept = list(pool._kept)
        for _ in range(5):
            tripled(a, a, out=out)
        assert pool._kept == kept
    assert_array_equal(out.get(), tripled(A, A))


def test_a_failed_event_spoils_only_what_depends_on_it():
    first, second = (cl.CommandQueue(queue().context) for _ in range(2))
    doomed, shared = on(first), on(second)
    with held_back(doomed, status=-1):
        tripled(doomed, shared)
    assert ends(tripled(shared, shared))
    with pytest.raises(RuntimeError, match="failed"):
        pc.add(shared, doomed)


def test_a_failed_write_is_forgotten_with_its_event():
    """The same holds for a new buffer that gets the address of one that is gone."""
    own = cl.CommandQueue(queue().context)
    doomed, spoilt = on(own), on(own)
    with held_back(doomed, status=-1):
        pc.add(doomed, doomed, out=spoilt)
    ends(spoilt)
    spoilt.events.clear()
    again = spoilt.with_queue(cl.CommandQueue(queue().context))
    for _ in range(3):
        assert ends(pc.add(again, again))


def test_a_queue_is_flushed_before_another_waits_for_it(monkeypatch):
    first, second = (cl.CommandQueue(queue().context) for _ in range(2))
    flushed, a = [], on(first)
    monkeypatch.setattr(cl.CommandQueue, "flush", lambda queue: flushed.append(queue))
    with held_back(a):
        made = pc.add(pc.add(a, a), a)
        assert not flushed
        result = pc.add(made.with_queue(second), made)
    assert flushed == [first]
    monkeypatch.undo()
    first.flush()
    result.finish()


def test_finished_histories_are_forgotten():
    arrays = [to_device(A) for _ in range(3 * LEAST_SWEEP)]
    for each in arrays:
        pc.add(each, each, out=each).finish()
    assert len(buffer_histories) < len(arrays)
