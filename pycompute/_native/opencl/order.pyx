# Ordering commands on any queues, without ever waiting on the host.
#
# A read follows the last write, and a write follows the reads since then too. An array's `events`
# list both, so that users can order their own commands. The list cannot say which is which, and
# arrays from a memory pool share a buffer but no list, so each buffer has a `History` as well.
#
# Commands in one *lane* run in order. Each in-order queue is a lane, named by its handle.

cdef enum:
    NO_LANE = 0  # that of an out-of-order queue
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1
    MOST_OTHERS_EVENTS = 8  # that a read leaves in an array's list

OUT_OF_ORDER = NO_LANE
LEAST_SWEEP = 256  # so many histories are kept before the finished ones are looked for

# Kernel arguments and arrays' event lists are shared between threads.
device_lock = _thread.RLock()
cdef object acquire_device_lock = device_lock.acquire, release_device_lock = device_lock.release

cdef dict histories = {}  # by `memory_id`
cdef Py_ssize_t next_sweep = LEAST_SWEEP
buffer_histories = histories


cdef intptr_t lane_of(queue) except? -1:
    cdef long long properties = queue.properties
    return NO_LANE if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE else queue.int_ptr


cpdef bint is_pending(event) except -1:
    """Neither complete nor failed."""
    return event.command_execution_status > 0


@cython.final
cdef class History:
    """This package's last write of one buffer, if any, and then its last read on each queue."""

    cdef list events
    cdef tuple readers  # the queue of each of those reads
    cdef intptr_t lane  # that has all the events, or NO_LANE

    def __cinit__(self):
        self.events, self.readers = [], ()

    cdef tuple write_and_reads(self):
        writes = len(self.events) - len(self.readers)
        return self.events[:writes], dict(zip(self.readers, self.events[writes:]))

    cdef list before_read(self, list listed):
        write, reads = self.write_and_reads()
        made_by = [each for each in listed if each not in reads.values()]
        if any([each.command_execution_status < 0 for each in made_by]):
            raise RuntimeError(
                "an input is undefined, since a command among its events has failed; compute it"
                " again, or clear its events"
            )
        return write + made_by

    cdef inline int add_read(self, list listed, event, Turn turn) except -1:
        cdef Py_ssize_t last = len(listed) - 1
        if not turn.lane or self.lane != turn.lane or not same_events(listed, self.events):
            self.merge_read(listed, event, turn)
        elif self.readers:
            listed[last] = self.events[last] = event
        else:
            listed.append(event)
            self.events.append(event)
            self.readers = (turn.lane,)
        return 0

    cdef int merge_read(self, list listed, event, Turn turn) except -1:
        """Among commands of other queues, or events that the user has listed."""
        write, reads = self.write_and_reads()
        # A failed write that the array does not list was cleared, or was another buffer's.
        write = [each for each in write if each in listed or each.command_execution_status >= 0]
        others = [each for each in listed if each not in self.events and is_pending(each)]
        if len(others) > MOST_OTHERS_EVENTS:
            write, others = [event], turn.not_replaced(others)
        earlier = reads.pop(turn.queue.int_ptr, None)
        if not turn.lane and earlier is not None and is_pending(earlier):
            event = cl.enqueue_marker(turn.queue, [earlier, event])
        reads = {queue: each for queue, each in reads.items() if is_pending(each)}
        if not turn.lane or self.lane != turn.lane:
            write = [each for each in write if each.command_execution_status]
            self.lane = NO_LANE if write or reads else turn.lane
        reads[turn.queue.int_ptr] = event
        self.events, self.readers = [*write, *reads.values()], tuple(reads)
        listed[:] = others + self.events
        return 0

    cdef inline int add_write(self, list listed, event, Turn turn) except -1:
        if len(listed) == 1 and same_events(listed, self.events):
            listed[0] = self.events[0] = event
        else:
            others = [each for each in listed if each not in self.events]
            listed[:] = [*turn.not_replaced(others), event] if others else [event]
            self.events = [event]
        self.readers, self.lane = (), turn.lane
        return 0


cdef inline bint same_events(list a, list b) except -1:
    cdef Py_ssize_t index, count = len(a)
    if count != len(b):
        return False
    for index in range(count):
        if a[index] is not b[index]:
            return a == b
    return True


cdef inline History history_of(memory):
    found = histories.get(memory)
    if found is None:
        found = histories[memory] = History.__new__(History)
    return <History>found


cdef int sweep_histories() except -1:
    """A failed read is remembered, or its event would pass for a failed write."""
    global next_sweep
    for memory, history in list(histories.items()):
        if not any([each.command_execution_status for each in (<History>history).events]):
            del histories[memory]
    next_sweep = max(LEAST_SWEEP, 2 * len(histories))
    return 0


@cython.final
cdef class Turn:
    """Work on one queue that reads and writes some arrays. Its callers hold `device_lock`."""

    cdef object queue
    cdef intptr_t lane
    cdef list memories, lists  # each array's `memory_id` and events; those that are read come first
    cdef Py_ssize_t reads
    cdef list waits

    def __init__(self, queue, reads, writes):
        device_side()
        self.queue, self.lane, self.reads = queue, lane_of(queue), len(reads)
        self.memories = [memory_id(array) for array in (*reads, *writes)]
        self.lists = [array.events for array in (*reads, *writes)]

    cpdef list begin(self):
        """The events that the first command must wait for. None if the queue's order is enough."""
        cdef History history
        cdef list listed
        cdef Py_ssize_t index
        self.waits = None
        for index in range(len(self.lists)):
            history, listed = history_of(self.memories[index]), <list>self.lists[index]
            if (
                (not self.lane or history.lane != self.lane) and history.events
                or listed and not same_events(listed, history.events)
            ):
                self.waits = self.find_waits()
                break
        return self.waits

    cdef int end(self, event) except -1:
        """The event is that of the last command."""
        cdef Py_ssize_t index
        for index in range(len(self.lists)):
            if index < self.reads:
                history_of(self.memories[index]).add_read(self.lists[index], event, self)
            else:
                history_of(self.memories[index]).add_write(self.lists[index], event, self)
        return sweep_histories() if len(histories) > next_sweep else 0

    def take(self, enqueue):
        """For a single command, which `enqueue` makes wait for the events that it is given."""
        event = enqueue(self.begin())
        self.end(event)
        return event

    cdef list not_replaced(self, list events):
        """Those that another thread has just added, and transfers, which block when dropped."""
        waits = self.waits or ()
        return [
            each for each in events
            if (isinstance(each, cl.NannyEvent) or each not in waits) and is_pending(each)
        ]

    cdef list find_waits(self):
        cdef list earlier = [], waits = []
        cdef Py_ssize_t index
        for index in range(len(self.lists)):
            history, listed = history_of(self.memories[index]), self.lists[index]
            earlier += (
                history.before_read(listed) if index < self.reads else history.events + listed
            )
        for event in dict.fromkeys(earlier):
            if not is_pending(event):
                continue
            queue = event.command_queue
            if queue is not None and queue != self.queue:
                if queue.context != self.queue.context:
                    continue  # it used a buffer that is gone, and whose address was reused
                queue.flush()  # or the driver need never start it
            waits.append(event)
        return waits
