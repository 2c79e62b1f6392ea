# Marking the threads that are running a planner. It is done here since compiled code sees no
# KeyboardInterrupt, which could leave a thread marked for ever.

# Inside a planner, even a call on real arrays is traced, so that the plan reads them at each run.
cdef list tracing = []


cdef inline bint is_tracing() except -1:
    return len(tracing) and threading.get_ident() in tracing


cdef int mark(thread, bint traces) except -1:
    if thread in tracing:
        tracing.remove(thread)
    if traces:
        tracing.append(thread)
    return 0


def call_tracing(bint traces, function, args, options):
    """Call a function, inside which operations are traced, or else run for real."""
    thread = threading.get_ident()
    cdef bint traced_before = thread in tracing
    mark(thread, traces)
    try:
        return function(*args, **options)
    finally:
        mark(thread, traced_before)


def forget_other_threads():
    """After a fork, new threads may get their ids."""
    tracing[:] = [threading.get_ident()] if is_tracing() else []
