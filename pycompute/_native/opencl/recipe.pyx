# The part of a recipe that each run needs: setting what differs between runs, and enqueueing.

@cython.final
cdef class NumberArgument:
    """A kernel argument that is passed by value, and has registers among its bytes."""

    cdef object set_bytes, index
    cdef bytearray data  # what the kernel has now
    cdef Buffer patches

    def __init__(self, set_bytes, index, bytes data, tuple numbers, dtype):
        cdef Patch patch
        cdef Py_ssize_t position
        self.set_bytes, self.index, self.data = set_bytes, index, bytearray(data)
        patch.dtype = <pc_dtype>dtype_code(dtype)
        for position, number in enumerate(numbers):
            if type(number) is Number:
                patch.offset = position * itemsizes[<int>patch.dtype]
                patch.register = (<Number>number).register
                append_bytes(&self.patches, &patch, sizeof(patch))

    def __dealloc__(self):
        free(self.patches.data)

    cdef int update(self, const double *registers) except -1:
        cdef char *data = PyByteArray_AsString(self.data)
        cdef const Patch *patch = <Patch *>self.patches.data
        cdef size_t size = itemsizes[<int>patch.dtype]
        cdef bint has_changed = False
        cdef int64_t fresh
        while <char *>patch < self.patches.data + self.patches.used:
            store_number(<char *>&fresh, patch.dtype, registers[patch.register])
            if memcmp(data + patch.offset, &fresh, size):
                memcpy(data + patch.offset, &fresh, size)
                has_changed = True
            patch += 1
        if has_changed:
            self.set_bytes(self.index, self.data)
        return 0


cdef class RecipeBase:
    """Launches that serve all numbers which the formula accepts. Its inputs are a run's registers.

    All of their arguments are set, except the buffers of the operands and of the scratch memory.
    """

    cdef public Formula formula
    cdef public Py_ssize_t scratch_bytes
    cdef list grids  # each launch's kernel, global size and local size
    cdef list buffer_arguments  # a kernel's `set_arg`, an index, and a slot or -1 for the scratch
    cdef list number_arguments
    cdef long long owner  # the serial of the run whose arguments the kernels hold

    def seal(self, launches):
        self.grids = [(each.kernel(), each.size, each.group) for each in launches]
        self.buffer_arguments = [
            (each.kernel().set_arg, *pair) for each in launches for pair in each.slots
        ]
        self.number_arguments = [argument for each in launches for argument in each.varying]

    cdef int set_arguments(self, list operands, scratch, const double *registers) except -1:
        cdef Py_ssize_t slot
        for set_arg, index, slot in self.buffer_arguments:
            if slot >= 0:
                set_arg(index, (<Operand>operands[slot]).memory)
            else:
                set_arg(index, None if scratch is None else scratch.buffer)
        for argument in self.number_arguments:
            (<NumberArgument>argument).update(registers)
        return 0

    cdef enqueue(self, Turn turn, list waits, scratch):
        event = None
        try:
            for kernel, size, group in self.grids:
                event = enqueue_kernel(turn.queue, kernel, size, group, None, waits)
                waits = None if turn.lane else [event]
            if event is None:
                event = cl.enqueue_marker(turn.queue, waits)
        finally:  # launches before one that was refused still run
            if event is not None:
                turn.end(event)
                if scratch is not None:
                    scratch.lane, scratch.event = turn.lane, event
        return event
