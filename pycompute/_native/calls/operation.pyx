cdef enum:
    MOST_PROGRAMS = 256  # that one operation keeps


cdef class OperationBase:
    """Calling an operation. A subclass provides the methods that start with `_`."""

    cdef dict programs
    cdef Arguments last_arguments  # only their key
    cdef Program last_program

    def __cinit__(self):
        self.programs = {}

    cdef Program program_for(self, Arguments arguments, tuple args, dict options, out, int isa):
        if self.last_program is not None and arguments.has_key_of(self.last_arguments):
            return self.last_program
        key = None if arguments.opaque else arguments.key()
        cdef dict programs = self.programs
        if arguments.composite is not None and key is not None:
            programs, key = arguments.composite.programs, (self, key)
        known = programs.get(key)
        if known is not None:
            if programs is self.programs:
                self.last_arguments, self.last_program = arguments.key_only(), known
            return <Program>known
        plan = in_default_float_mode(
            self._plan, args, without_out(options), out, arguments.operands
        )
        cdef Program program = in_default_float_mode(Program, plan, isa)
        if plan.on_device:
            program.on_device = device_side().DevicePlan(plan, self, args, without_out(options))
        if key is not None and plan.reusable:
            remember(programs, key, program, MOST_PROGRAMS)
        return program

    def __call__(self, *args, **options):
        # Naming `out` in the signature would copy the keywords on every call.
        out = options.get("out")
        cdef int isa = current_isa
        cdef Program program = self.last_program
        if program is not None and program.repeat is not None and program.isa == isa:
            result = None if len(tracing) else program.repeat.run(program, args, options, out)
            if result is not None:
                return result
        cdef Arguments arguments = collect_inputs(
            args, options if len(options) > (out is not None) else None, isa
        )
        if arguments.traced or is_tracing():
            return self._inline(args, without_out(options), out)
        if out is not None:
            arguments.add_outputs(out)
        program = self.program_for(arguments, args, options, out, isa)
        cdef list operands = program.complete(arguments.operands)
        if out is not None:
            program.check_overlap(operands)
        program.check_guards()
        if program.on_device is not None:
            program.on_device.call(program, operands, program.unusable(operands))
            return program.result(operands)
        cdef int slot
        for slot in range(program.c.operand_count):
            if not program.can_run_on(<Operand>operands[slot], slot):
                execute_on_copies(program, operands)
                break
        else:
            program.execute(operands, program.pack(operands), NULL)
        if program.c.temporaries or program.c.scratch:
            pc_trim_thread_scratch()
        result = program.trimmed_result(operands) if out is None else program.result(operands)
        if program is self.last_program and not program.repeat_considered:
            program.repeat = repeat_of(program, operands, args, options, out, result)
            program.repeat_considered = True
        return result


cdef dict without_out(dict options):
    return {name: value for name, value in options.items() if name != "out"}


cdef int execute_on_copies(Program program, list operands) except -1:
    cdef Operand operand
    usable, unusable = list(operands), program.unusable(operands)
    for slot in unusable:
        operand = operands[slot]
        usable[slot] = program.allocate(operand.shape, operand.dtype, operands)
        if slot < program.first_output:
            usable[slot].source[...] = operand.as_array()
    program.execute(usable, program.pack(usable), NULL)
    for slot in unusable:
        if slot >= program.first_output:
            (<Operand>operands[slot]).as_array()[...] = usable[slot].source
    return 0
