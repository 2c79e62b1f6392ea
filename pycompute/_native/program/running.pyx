# Running a program on the operands of a call.

cdef double LONGEST_WITH_GIL = 10_000  # nanoseconds; handing the GIL over can cost more
cdef object empty = np.empty
cdef list stage_times = None
cdef size_t VIEW_BYTES = sizeof(pc_view)  # given a constant, the compiler copies more slowly


cdef int check_overlap(Program program, Call call, bint can_stage) except -1:
    """With `can_stage`, returns 1 if only a staged program can take an input's overlap."""
    cdef int slot, other, last = program.first_output + program.output_count, needs_staging = 0
    cdef void **operands = call.operands
    for slot in range(program.first_output, last):
        if may_overlap_itself(<Operand>operands[slot]):
            raise ValueError(
                f"{program.name(slot)} has strides {call.operand(slot).strides}, so its elements"
                " may overlap each other; each needs its own memory"
            )
        for other in range(call.count):
            if slot <= other < last or needs_staging and other < program.first_output:
                continue
            if spans_meet(<Operand>operands[slot], <Operand>operands[other]):
                needs_staging |= check_pair(program, call, other, slot, can_stage)
    return needs_staging


cdef int check_pair(Program program, Call call, int other, int slot, bint can_stage) except -1:
    cdef bint is_input = other < program.first_output
    cdef bint in_place = is_input and program.allows_in_place(other, slot)
    if in_place and same_view(call.operand(slot), call.operand(other)):
        return 0
    if not shares_memory(call.operand(slot), call.operand(other)):
        return 0
    if is_input and can_stage:
        return 1
    raise overlap_error(program.name(slot), program.name(other), in_place)


cdef overlap_error(str name, str other, bint in_place):
    remedy = ", or the very same view" if in_place else ""
    return OverlapError(f"{name} overlaps {other}; it must be separate memory{remedy}")


cdef inline int put_folded(Program program, Call call) except -1:
    if program.folds is not None:
        for fold in program.folds:
            (<Fold>fold).put_results(call)
    return 0


cdef inline bint can_run_on(Program program, Call call, int slot) noexcept:
    return not program.layouts[slot] & ~(<Operand>call.operands[slot]).layout


cdef int run(Program program, Call call) except -1:
    """The call has the inputs, the outputs and the captured arrays, and the program's registers."""
    cdef int slot
    cdef pc_run frame
    put_folded(program, call)
    for slot in range(program.operand_count):
        if not can_run_on(program, call, slot):
            return run_on_copies(program, call)
    if program.on_device is not None:
        return run_on_device(program, call)
    packings = None if program.packing_passes is None else pack(program, call)
    lay_out(&frame, program, call, packings, &call.key)
    if stage_times is None:
        execute(program, &frame)
    else:
        execute_timed(program, &frame)
    if program.c.temporaries or program.c.scratch:
        pc_trim_thread_scratch()
    return 0


cdef int execute_timed(Program program, pc_run *frame) except -1:
    times, seconds = stage_times, np.zeros(program.c.stage_count)
    frame.stage_seconds = <double *><uintptr_t>seconds.ctypes.data
    execute(program, frame)
    times.extend(zip(program.stages, seconds.tolist()))
    return 0


def time_stages(function, *args):
    """Call a function, and list the nodes and the seconds of each stage that the CPU ran."""
    global stage_times
    hold_lock()
    stage_times = times = []
    try:
        call_unlocked(function, args, None)
    finally:
        stage_times = None
    return times


cdef int run_on_copies(Program program, Call call) except -1:
    """Operands whose layout no pass can take go through dense copies."""
    cdef Call usable = Call.__new__(Call)
    cdef Operand operand, dense
    cdef int slot, last = program.first_output + program.output_count
    cdef list results = []
    append_bytes(&usable.registers, call.registers.data, call.registers.used)
    for slot in range(program.operand_count):
        operand = dense = call.operand(slot)
        if not can_run_on(program, call, slot):
            if operand.on_device and not operand.layout & NATIVE:
                raise ValueError(
                    f"{program.name(slot)} is not aligned; on a device, its offset and strides"
                    f" must be multiples of {operand.dtype.alignment} bytes"
                )
            dense = program.allocate(program.slots[slot], call)
            if program.first_output <= slot < last:
                results.append((dense, operand))
            else:
                copy_values(operand, dense)
        usable.put(dense, None)
    usable.count -= sum([len((<Fold>fold).outputs) for fold in program.folds or ()])
    run(program, usable)
    for dense, operand in results:
        copy_values(dense, operand)
    return 0


cdef int copy_values(Operand source, Operand target) except -1:
    if source.on_device:
        device_side().copy_array(source.source, target.source)
    else:
        target.as_array()[...] = source.as_array()
    return 0


cdef list pack(Program program, Call call):
    """What each pass has made of its constants, or None."""
    cdef list packings = [None] * program.c.pass_count
    for index, positions, slots in program.packing_passes:
        packings[index] = pack_pass(program, call, index, positions, slots)
    return packings


cdef Derived pack_pass(Program program, Call call, int index, tuple positions, list slots):
    cdef pc_pass *step = &program.c.passes[index]
    cdef list partners = [call.operand(slot).source for slot in slots]
    cdef Constant owner = partners.pop(0)
    key = <uintptr_t>step.kernel, step.needs.packed, step.needs.packing, positions
    for partner in partners:
        key = key, <uintptr_t><void *>partner
    cdef Derived packing = owner.derived.get(key)
    if packing is not None:
        return packing
    packing = Derived.__new__(Derived)
    packing.partners, packing.size = partners, step.needs.packed
    packing.data = pc_allocate(step.needs.packed)
    if not packing.data:
        raise MemoryError(f"cannot allocate {step.needs.packed} bytes to pack a constant")
    cdef pc_run frame
    lay_out(&frame, program, call, None, &call.key)
    with nogil:
        pc_pack(&program.c, index, &frame, packing.data)
    owner.keep(key, packing)
    return packing


cdef inline int lay_out(
    pc_run *frame, Program program, Call call, list packings, Buffer *memory
) except -1:
    """Fills in a run's tables, which point into `memory`, the operands and the packings."""
    cdef int index
    memory.used = 0
    cdef const pc_view **views = <const pc_view **>extend(memory, program.frame_bytes)
    cdef const void **packed = <const void **>(views + program.c.operand_count)
    for index in range(program.operand_count):
        views[index] = &(<Operand>call.operands[index]).view
    frame.operands, frame.params, frame.packed = views, program.params.data, NULL
    frame.window, frame.is_interrupted, frame.stage_seconds = NULL, is_interrupted, NULL
    if packings is not None:
        frame.packed = packed
        for index in range(program.c.pass_count):
            packed[index] = NULL if packings[index] is None else (<Derived>packings[index]).data
    if program.patches.used or program.index_flags is not None:
        set_numbers(frame, program, <double *>call.registers.data, packed + program.c.pass_count)
    return 0


cdef inline void set_numbers(
    pc_run *frame, Program program, const double *registers, void *memory
) noexcept:
    cdef char *params = <char *>((<uintptr_t>memory + 15) & ~(<uintptr_t>15))
    cdef const Patch *patch = <Patch *>program.patches.data
    cdef pc_view *literal = <pc_view *>(params + program.params.used)
    cdef int slot
    memcpy(params, program.params.data, program.params.used)
    while <char *>patch < program.patches.data + program.patches.used:
        store_number(params + patch.offset, patch.dtype, registers[patch.register])
        patch += 1
    frame.params = params
    for slot in range(program.operand_count, program.c.operand_count):
        memcpy(literal, &program.c.slots[slot].view, VIEW_BYTES)
        literal.data = params + program.c.slots[slot].offset
        (<const pc_view **>frame.operands)[slot] = literal
        literal += 1


cdef inline int run_signal_handlers() noexcept:
    leave_lock()
    return check_signals()


cdef int is_interrupted() noexcept with gil:
    """Lets Python's signal handlers run. The exception of one stays set."""
    global context
    cdef void *outer = context
    context = NULL
    cdef int failed = run_signal_handlers()
    context = outer
    return failed != 0


cdef inline int execute(Program program, const pc_run *frame) except -1:
    cdef pc_outcome outcome
    if program.cost < LONGEST_WITH_GIL:
        outcome = pc_execute(&program.c, frame)
    else:
        with nogil:
            outcome = pc_execute(&program.c, frame)
    if outcome == PC_NO_MEMORY:
        raise MemoryError(
            f"cannot allocate {program.c.temporaries + program.c.scratch} bytes of working memory"
        )
    if outcome == PC_NO_EXTRA_MEMORY:
        raise MemoryError("cannot allocate the working memory that these values need")
    if outcome == PC_INTERRUPTED:
        return -1
    return 0 if program.index_flags is None else check_indices(program, frame)


cdef int check_indices(Program program, const pc_run *frame) except -1:
    """Also clears the flags, since a kernel's next run has the same parameters."""
    cdef int64_t length = 0
    cdef int64_t *flag
    for offset in program.index_flags:
        flag = <int64_t *>(<char *>frame.params + <int64_t>offset)
        if flag[0]:
            length, flag[0] = flag[0], 0
    if length:
        raise IndexError(f"an index is out of bounds for an axis with size {length}")
    return 0
