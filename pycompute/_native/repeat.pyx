# A short cut for a tiny call that has the shapes and options of the last one: it makes no operands.

cdef enum:
    MOST_REPEATED = 8  # operands

# These describe arrays without holding them. They are shared, since tiny runs keep the GIL.
cdef list borrowed_operands = [Operand.__new__(Operand) for _ in range(MOST_REPEATED)]
cdef void *borrowed[MOST_REPEATED]
for place in range(MOST_REPEATED):
    borrowed[place] = <void *>borrowed_operands[place]

cdef tuple FIXED_TYPES = (int, float, np.number, np.bool_, type(None), *IMMUTABLE_TYPES)


@cython.final
cdef class Repeat:
    """Runs a program's calls that differ from a known one only in the memory of their arrays."""

    cdef tuple args  # None in place of the arrays
    cdef dict options
    cdef object out_type, result_type
    cdef object sequence_type  # of a first argument that holds all the arrays, or None
    cdef list packings  # of the plan's own constants
    cdef Py_ssize_t first, arrays, first_setting, positional, named
    cdef const pc_view *views[MOST_REPEATED]

    cdef inline bint has_settings(self, tuple args, dict options, out) except -1:
        cdef int place
        if type(out) is not self.out_type or len(args) != self.positional:
            return False
        if len(options) != self.named + (out is not None):
            return False
        if self.named:
            for name, value in self.options.items():
                if options.get(name, self) is not value:
                    return False
        for place in range(self.first_setting, self.positional):
            if args[place] is not self.args[place]:
                return False
        return True

    cdef inline bint borrow_inputs(self, Program program, tuple args) except -1:
        cdef int place
        if self.sequence_type is not None:
            if type(args[0]) is not self.sequence_type or len(args[0]) != self.arrays:
                return False
            for place in range(self.arrays):
                if not borrow(program, args[0][place], self.first + place):
                    return False
            return True
        for place in range(self.arrays):
            if not borrow(program, args[place], self.first + place):
                return False
        return True

    cdef inline bint borrow_output(self, Program program, array, int slot) noexcept:
        cdef int earlier
        if not borrow(program, array, slot):
            return False
        cdef Operand result = <Operand>borrowed[slot]
        for earlier in range(self.first, slot):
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
            if not self.borrow_inputs(program, args):
                return None
            arrays = [empty(shape, dtype) for shape, dtype in program.output_types]
            out = arrays[0] if program.assemble is None else program.assemble(arrays)
        if not self.borrow_inputs(program, args):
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


cdef Repeat repeat_of(Program program, list operands, tuple args, dict options, out, result):
    """None unless plain arrays come first, bare or in a sequence, and nothing else can change."""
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
    cdef int slot
    repeat.options, repeat.out_type = without_out(options), type(out)
    repeat.result_type = type(result)
    repeat.first, repeat.positional = len(program.captured), len(args)
    repeat.arrays, repeat.named = program.first_output - repeat.first, len(repeat.options)
    if args and type(args[0]) in (tuple, list):
        repeat.sequence_type, repeat.first_setting, inputs = type(args[0]), 1, args[0]
    else:
        repeat.first_setting, inputs = repeat.arrays, args[:repeat.arrays]
    repeat.args = (None,) * repeat.first_setting + args[repeat.first_setting:]
    if len(inputs) != repeat.arrays or not are_plain(inputs):
        return None
    if not is_fixed((*repeat.args, *repeat.options.values())):
        return None
    for slot in range(program.c.operand_count):
        if slot >= repeat.first:
            repeat.views[slot] = &(<Operand>borrowed[slot]).view
        elif program.c.slots[slot].view.constant:
            repeat.views[slot] = &(<Operand>program.captured[slot]).view
        else:
            return None
    repeat.packings = program.pack(operands)
    return repeat
