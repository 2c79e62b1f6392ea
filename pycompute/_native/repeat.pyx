# A short cut for a tiny call that has the shapes and options of the last one: it makes no objects.

cdef enum:
    MOST_REPEATED = 8  # operands

# These describe arrays without holding them. They are shared, since tiny runs keep the GIL.
cdef list borrowed_operands = [Operand.__new__(Operand) for _ in range(MOST_REPEATED)]
cdef void *borrowed[MOST_REPEATED]
for place in range(MOST_REPEATED):
    borrowed[place] = <void *>borrowed_operands[place]

cdef tuple FIXED_TYPES = (int, float, type(None), *IMMUTABLE_TYPES)


@cython.final
cdef class Repeat:
    """Runs calls that differ from a known one only in the memory of their arrays."""

    cdef Program program
    cdef tuple args  # None in place of each array
    cdef dict options
    cdef Py_ssize_t first, arrays, positional, named
    cdef const pc_view *views[MOST_REPEATED]

    cdef inline bint borrow(self, array, int slot) noexcept:
        cdef const pc_view *wanted = &self.program.c.slots[slot].view
        if type(array) is not ndarray:
            return False
        return (
            read_fields(<Operand>borrowed[slot], <ArrayFields *><void *>array)
            and self.views[slot].dtype == wanted.dtype
            and same_shape(self.views[slot], wanted)
            and self.program.can_run_on(<Operand>borrowed[slot], slot)
        )

    cdef bint run(self, tuple args, dict options, out) except -1:
        """False, with nothing written, if the call needs the full checks."""
        cdef int slot, last = self.first + self.arrays
        if len(args) != self.positional or len(options) != self.named + 1:
            return False
        if self.named:
            for name, value in self.options.items():
                if options.get(name, self) is not value:
                    return False
        for slot in range(self.arrays, self.positional):
            if args[slot] is not self.args[slot]:
                return False
        if not self.borrow(out, last):
            return False
        cdef Operand result = <Operand>borrowed[last]
        for slot in range(self.first, last):
            if not self.borrow(args[slot - self.first], slot):
                return False
            if spans_meet(result, <Operand>borrowed[slot]):
                return False
        if result.readonly or may_overlap_itself(result):
            return False
        return pc_execute(&self.program.c, self.views, NULL, NULL)


cdef Repeat repeat_of(Program program, tuple args, dict options):
    """None unless plain arrays come first, and nothing else in the call can change."""
    if program.cost >= LONGEST_WITH_GIL or program.packing_passes or program.c.temporaries:
        return None
    if program.c.operand_count > MOST_REPEATED or program.assemble is not None:
        return None
    if program.on_device is not None or program.guards is not None:
        return None
    cdef Repeat repeat = Repeat.__new__(Repeat)
    cdef int slot
    repeat.program, repeat.options = program, without_out(options)
    repeat.first, repeat.positional = len(program.captured), len(args)
    repeat.arrays, repeat.named = program.first_output - repeat.first, len(repeat.options)
    repeat.args = (None,) * repeat.arrays + args[repeat.arrays:]
    for value in args[:repeat.arrays]:
        if type(value) is not ndarray:
            return None
    for value in (*repeat.args, *repeat.options.values()):
        if not isinstance(value, FIXED_TYPES):
            return None
    for slot in range(program.c.operand_count):
        if slot >= repeat.first:
            repeat.views[slot] = &(<Operand>borrowed[slot]).view
        elif program.c.slots[slot].view.constant:
            repeat.views[slot] = &(<Operand>program.captured[slot]).view
        else:
            return None
    return repeat if repeat.arrays <= repeat.positional else None
