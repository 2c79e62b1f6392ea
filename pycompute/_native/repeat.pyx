# A short cut for a tiny call that has the shapes and options of the last one: it makes no operands.

cdef enum:
    MOST_REPEATED = 12  # operands
    MOST_KEPT_BYTES = 1 << 16  # of a caller's constant, which the short cut keeps alive

# These describe arrays without holding them. They are shared, since tiny runs keep the GIL.
cdef list borrowed_operands = [Operand.__new__(Operand) for _ in range(MOST_REPEATED)]
cdef void *borrowed[MOST_REPEATED]
for place in range(MOST_REPEATED):
    borrowed[place] = <void *>borrowed_operands[place]

cdef tuple FIXED_TYPES = (int, float, np.number, np.bool_, type(None), *IMMUTABLE_TYPES)


@cython.final
cdef class Place:
    """Where a call has an argument. Places are chained, which is quicker to walk than a list."""

    cdef Py_ssize_t position
    cdef object name  # None if it is positional
    cdef object value  # of a setting
    cdef int slot  # of an array
    cdef Place next

    def __cinit__(self, key, value, int slot, Place next):
        self.position, self.name = (-1, key) if isinstance(key, str) else (key, None)
        self.value, self.slot, self.next = value, slot, next

    cdef inline find(self, tuple args, dict options):
        return args[self.position] if self.name is None else options.get(self.name, self)


@cython.final
cdef class Repeat:
    """Runs a program's calls that differ from a known one only in the memory of their arrays."""

    cdef Place settings  # each must be the same object at every call
    cdef Place arrays
    cdef object out_type, result_type
    cdef object sequence_type  # of a first argument that holds all the arrays, or None
    cdef list constants, packings  # what the views and the passes point into
    cdef Py_ssize_t first, positional, named
    cdef const pc_view *views[MOST_REPEATED]

    cdef inline bint has_settings(self, tuple args, dict options, out) except -1:
        cdef Place place = self.settings
        if type(out) is not self.out_type or len(args) != self.positional:
            return False
        if len(options) != self.named + (out is not None):
            return False
        while place is not None:
            if place.find(args, options) is not place.value:
                return False
            place = place.next
        return True

    cdef inline bint borrow_inputs(self, Program program, tuple args, dict options) except -1:
        cdef Place place = self.arrays
        cdef int index
        if self.sequence_type is None:
            while place is not None:
                if not borrow(program, place.find(args, options), place.slot):
                    return False
                place = place.next
            return True
        if type(args[0]) is not self.sequence_type:
            return False
        if len(args[0]) != program.first_output - self.first:
            return False
        for index in range(program.first_output - self.first):
            if not borrow(program, args[0][index], self.first + index):
                return False
        return True

    cdef inline bint borrow_output(self, Program program, array, int slot) noexcept:
        cdef int earlier
        if not borrow(program, array, slot):
            return False
        cdef Operand result = <Operand>borrowed[slot]
        for earlier in range(self.first, slot):
            if self.views[earlier].constant:  # whose memory is never writable
                continue
            if spans_meet(result, <Operand>borrowed[earlier]):
                return False
        return not result.readonly and not may_overlap_itself(result)

    cdef run(self, Program program, tuple args, dict options, out):
        """None, with nothing written, if the call needs the full checks."""
        cdef int slot = program.first_output
        if not self.has_settings(args, options, out):
            return None
        if out is None:
            # Allocating may run a finaliser that borrows too, so the inputs are read again below.
            if not self.borrow_inputs(program, args, options):
                return None
            arrays = [empty(shape, dtype) for shape, dtype in program.output_types]
            out = arrays[0] if program.assemble is None else program.assemble(arrays)
        if not self.borrow_inputs(program, args, options):
            return None
        if program.assemble is None:
            if not self.borrow_output(program, out, slot):
                return None
        else:
            if len(out) != program.c.operand_count - slot:
                return None
            for slot in range(program.first_output, program.c.operand_count):
                array = <object>PyTuple_GetItem(out, slot - program.first_output)
                if not self.borrow_output(program, array, slot):
                    return None
        program.execute_views(self.views, self.packings, NULL)
        return out if type(out) is self.result_type else program.assemble(out)


cdef inline bint borrow(Program program, array, int slot) noexcept:
    cdef const pc_view *wanted = &program.c.slots[slot].view
    cdef Operand operand = <Operand>borrowed[slot]
    return (
        type(array) is ndarray
        and read_fields(operand, <ArrayFields *><void *>array)
        and operand.view.dtype == wanted.dtype
        and same_shape(&operand.view, wanted)
        and program.can_run_on(operand, slot)
    )


cdef bint is_fixed(value) except -1:
    if type(value) is tuple:
        return all([is_fixed(item) for item in value])
    return isinstance(value, FIXED_TYPES)


cdef bint are_plain(arrays) except -1:
    return all([type(array) is ndarray for array in arrays])


cdef bint can_keep(Program program, Operand operand, int slot) except -1:
    is_small = slot < len(program.captured) or operand.high - operand.low <= MOST_KEPT_BYTES
    return operand.view.constant and is_small and program.can_run_on(operand, slot)


cdef Repeat repeat_of(Program program, list operands, tuple args, dict options, out, result):
    """None unless only plain arrays can change, bare or in a sequence that comes first."""
    if program.cost >= LONGEST_WITH_GIL or program.c.operand_count > MOST_REPEATED:
        return None
    if program.guards is not None or program.lists is not None and out is None:
        return None
    if program.assemble is None:
        if out is not None and type(out) is not ndarray:
            return None
    elif not isinstance(result, tuple) or not are_plain(result):
        return None
    elif out is not None and type(out) not in (tuple, type(result)):
        return None
    cdef Repeat repeat = Repeat.__new__(Repeat)
    cdef int slot = len(program.captured)
    repeat.out_type, repeat.result_type = type(out), type(result)
    repeat.first, repeat.positional = slot, len(args)
    named = without_out(options)
    repeat.named = len(named)
    repeat.constants = []
    for key, value in [*enumerate(args), *named.items()]:
        if type(value) is ndarray:
            repeat.arrays = Place(key, None, slot, repeat.arrays)
            slot += 1
        elif type(value) is Constant or is_fixed(value):
            repeat.settings = Place(key, value, -1, repeat.settings)
            slot += type(value) is Constant
        elif key == 0 and type(value) in (tuple, list) and are_plain(value):
            repeat.sequence_type = type(value)
            slot += len(value)
            if slot != program.first_output:
                return None
        else:
            return None
    if slot != program.first_output:
        return None
    cdef Operand operand
    for slot in range(program.c.operand_count):
        operand = operands[slot]
        if slot >= repeat.first and not operand.view.constant:
            operand = <Operand>borrowed[slot]
        elif can_keep(program, operand, slot):
            repeat.constants.append(operand)
        else:
            return None
        repeat.views[slot] = &operand.view
    repeat.packings = program.pack(operands)
    return repeat
