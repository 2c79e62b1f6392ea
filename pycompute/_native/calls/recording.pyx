# Recording the steps of a pipeline, in pieces. A piece's tape is the key of its program.

cdef enum:
    MOST_PIECE_STEPS = 64  # a longer piece saves no more, and takes longer to lower
    MOST_INEXACT_STEPS = 4096  # the end of a piece may cut a layer that could be merged
    LARGEST_SNAPSHOT = 4096  # bytes of a plain array that cost less to copy than to read at once

cdef long long pieces = 0


@cython.final
@cython.no_gc
cdef class Recording(ArrayLocks):
    """Values are numbered in the order in which the tape brings them in."""

    cdef Origin origin
    cdef bint runs  # a call may run a piece at any time; configure, validate and Dask may not
    cdef bint is_open, has_exposed_argument
    cdef bint is_sealed  # so its writes may wait
    cdef bint has_consecutive_writes
    cdef object observer  # which Dask gives
    cdef double debt  # for the templates of NumPy's functions, in elements
    cdef long long small_steps  # that NumPy has done since the last large one
    cdef bint may_lend, has_lent
    cdef double lending_gain  # in elements
    cdef list notes  # for `explain`: the programs that ran, and what NumPy did
    cdef str reason  # why NumPy is about to do a step
    # The piece:
    cdef long long piece
    cdef Call call  # its inputs and registers, with the tape as the key
    cdef list entries  # the templates, views and names that the tape stands for
    cdef Buffer awaited  # for each value, the traced array that still wants it, or NULL
    cdef int steps
    cdef bint on_device, is_due
    cdef bint has_operations  # and not only NumPy's functions
    cdef bint is_leftover  # it has run, but for one array
    cdef list lines  # for `explain`: the user's line of each step
    cdef dict known_inputs  # an operand and its value, by address
    cdef list writes  # that wait: for each, its target and its value
    cdef unsigned long flushing_thread
    # For a kernel:
    cdef dict outer_arrays  # their numbers, by id
    cdef list guards, wrapped_numbers

    def __dealloc__(self):
        free(self.awaited.data)

    cdef inline int start_piece(self) except -1:
        global pieces
        pieces += 1
        self.piece, self.steps, self.awaited.used, self.entries = pieces, 0, 0, []
        self.is_due = self.has_operations = self.is_leftover = False
        self.lines, self.writes = None if self.notes is None else [], None
        self.known_inputs = {}
        self.call.clear()
        return 0

    cdef int close(self) except -1:
        self.unlock()
        self.is_open, self.steps, self.piece = False, 0, -1
        give_back(self.call)
        self.origin = self.call = self.entries = self.writes = None
        self.known_inputs = self.outer_arrays = self.observer = None
        return 0

    cdef inline Py_ssize_t begin_entry(self, int tag) except -1:
        append_word(&self.call.key, tag)
        return self.call.key.used

    cdef inline void end_entry(self, Py_ssize_t start) noexcept:
        (<int64_t *>(self.call.key.data + start - 8))[0] |= (self.call.key.used - start) << 8

    cdef inline int new_value(self, void *awaited_by) except -1:
        (<void **>extend(&self.awaited, sizeof(void *)))[0] = awaited_by
        return self.awaited.used // sizeof(void *) - 1

    cdef int add_input(self, Operand operand, str name) except -1:
        """No name means a template's own array."""
        self.call.put(operand, None)
        self.entries.append(name)
        cdef Py_ssize_t start = self.begin_entry(INPUT_ENTRY)
        describe(&self.call.key, operand)
        if not self.runs and name is not None:
            append_text(&self.call.key, ascii(name))
        self.end_entry(start)
        return self.new_value(NULL)

    cdef int add_new_input(self, Operand operand) except -1:
        """A slice that the function takes several times is read once."""
        address = <uintptr_t>operand.view.data
        earlier, value = self.known_inputs.get(address) or (None, None)
        if earlier is None or operand.is_special or not is_same_memory(earlier, operand):
            value = self.add_input(operand, "an input")
            if not operand.is_special:
                self.known_inputs[address] = operand, value
        return value

    cdef int add_outer_input(self, Operand operand, str name) except -1:
        if self.runs:
            return self.add_input(operand, name)
        if id(operand.source) not in self.outer_arrays:
            self.outer_arrays[id(operand.source)] = self.add_input(operand, name)
            self.lock(operand.source)
        return self.outer_arrays[id(operand.source)]

    cdef int add_write(self, Operand target, int value) except -1:
        earlier = [each for each in self.writes or () if not is_same_memory(each[0], target)]
        self.writes = [*earlier, (target, value)]
        return 0

    cdef int make_way_for(self, Operand operand) except -1:
        """Does the waiting writes, if it meets one of them without being its very target."""
        cdef Operand target
        for target, _ in self.writes or ():
            if spans_meet(target, operand) and not is_same_memory(target, operand):
                return self.flush()
        return 0

    cdef inline int finish_writes(self) except -1:
        return 0 if self.writes is None else self.flush()

    cdef inline int value_of(self, Traced traced) except -1:
        if self.writes is not None and traced.array is not None:
            for target, value in self.writes:
                if is_same_memory(target, traced.as_operand()):
                    return value
        if traced.piece != self.piece:
            traced.index = self.bring_in(traced)
            traced.piece = self.piece
        return traced.index

    cdef int bring_in(self, Traced traced) except -1:
        if traced.base is None:
            traced.memory()
            if traced.root().is_argument:
                self.lock(traced.root().array)
            return self.add_new_input(traced.as_operand())
        cdef int base = self.value_of(traced.base)
        cdef Py_ssize_t start = self.begin_entry(VIEW_ENTRY)
        append_word(&self.call.key, base)
        append_bytes(&self.call.key, &traced.view.cut, sizeof(pc_cut))
        describe(&self.call.key, traced.operand)
        self.end_entry(start)
        self.entries.append(traced.view)
        return self.new_value(NULL)

    cdef inline int wait_for_flush(self) except -1:
        """The function may have handed traced arrays to other threads."""
        while self.flushing_thread and self.flushing_thread != thread_identity():
            time.sleep(1e-4)
        return 0

    cdef record(self, OperationBase operation, tuple args, dict options, out):
        cdef Template template = None
        if self.observer is not None:
            expansion = self.observer.expansion_of(operation)
            if expansion is not None:
                return expansion(*args, **without_out(options))
        if out is not None and not self.runs:
            raise TypeError(
                "out cannot be given inside a pipeline that is configured, validated or run by"
                " Dask; return the result instead"
            )
        cdef Call call = None
        if out is None:
            call = self.step_call(operation, args, options)
            try:
                template = operation.template_for(call, args, options, None)
            except TypeError:  # it may need a value, such as a size that a step has counted
                if not self.runs:
                    raise
        if template is None:
            return self.run_step_now(operation, args, options, out)
        result = self.add_call(operation, template, call, args, options)
        self.has_operations, self.small_steps = self.steps > 0, 0
        self.lending_gain = -libm.INFINITY if self.has_lent else 0  # strips would be lost
        self.flush_if_due()
        if template.unlimited is not None and (longer := template.with_room(result, options)):
            return self.record(operation, args, longer, None)
        return result

    cdef inline Call step_call(self, OperationBase operation, tuple args, dict options):
        if self.is_leftover:
            self.flush()
        cdef Call call = take_call()
        call.keeps_traced = True
        call.add_arguments(args, options, operation.serial << 8 | self.origin.isa)
        return call

    cdef inline add_call(
        self, OperationBase operation, Template template, Call call, tuple args, dict options
    ):
        if self.observer is not None:
            marked = marked_arguments(self, call, operation, args, options)
            self.observer.note_step(operation, *marked)
        result = self.add_step(template, call)
        give_back(call)
        return result

    cdef inline decline(self, str reason):
        self.reason = reason

    cdef int note_escape(self, function) except -1:
        place, library_function = user_place()
        name = library_function or getattr(function, "__name__", repr(function))
        self.notes.append((place, name, self.reason))
        self.reason = None
        return 0

    cdef run_step_now(self, OperationBase operation, tuple args, dict options, out):
        self.flush()
        return operation.call_now(args, options, out)

    cdef inline Traced own_traced(self, Call call, int slot):
        given = <object>call.given[slot]
        return given if type(given) is Traced and (<Traced>given).recording is self else None

    cdef bint secure_inputs(self, Call call) except -1:
        """Copies small arrays that may change before they are read. False if a large one may."""
        cdef Operand operand
        cdef Traced traced
        cdef bint is_secure = True
        cdef int slot
        for slot in range(call.count):
            operand, traced = call.operand(slot), self.own_traced(call, slot)
            if operand.view.constant or traced is not None and not traced.may_change_unseen():
                continue
            if (
                traced is not None or operand.on_device
                or operand.high - operand.low > LARGEST_SNAPSHOT or not operand.layout & DENSE
            ):
                is_secure = False
            else:
                call.replace(slot, operand_for(operand.as_array().copy()))
        return is_secure

    cdef add_step(self, Template template, Call call):
        cdef Traced traced
        cdef Operand operand
        cdef int slot
        cdef bint can_wait = True
        if self.runs:
            template.check_guards()
            can_wait = self.secure_inputs(call) and not template.reads_live_arrays
            if self.steps and template.on_device != self.on_device:
                self.flush()
            for slot in range(0 if self.writes is None else call.count):
                traced = self.own_traced(call, slot)
                if traced is not None and traced.has_memory():
                    self.make_way_for(traced.as_operand())
            self.wait_for_flush()
        else:
            self.keep_for_kernel(template, call)
        call.key.used = 0
        append_word(&call.key, template.serial)
        for slot in range(call.count):
            traced = self.own_traced(call, slot)
            append_word(&call.key, (
                self.add_outer_input(call.operand(slot), "an input") if traced is None
                else self.value_of(traced)
            ))
        for operand in template.own_operands:
            append_word(&call.key, self.add_outer_input(operand, None))
        cdef Py_ssize_t start = self.begin_entry(STEP_ENTRY)
        append_bytes(&self.call.key, call.key.data, call.key.used)
        self.end_entry(start)
        append_bytes(&self.call.registers, call.registers.data, call.registers.used)
        self.entries.append(template)
        if self.lines is not None:
            self.lines.append(user_place()[0])
        self.steps, self.on_device = self.steps + 1, template.on_device
        cdef list results = [self.awaiting(operand) for operand in template.blanks()]
        cdef int most_steps = MOST_INEXACT_STEPS if self.origin.is_inexact else MOST_PIECE_STEPS
        self.is_due |= self.runs and (not can_wait or self.steps >= most_steps)
        if not self.runs or template.on_device:
            link_totals(template, call, results)
        elif template.lists is not None:
            self.flush()
            trim(template, results)
        return results[0] if template.assemble is None else template.assemble(results)

    cdef inline Traced awaiting(self, Operand blank):
        cdef Traced traced = Traced.__new__(Traced)
        traced.recording, traced.operand, traced.is_writable = self, blank, True
        allow_borrowing(<PyObject *>traced)
        traced.index = self.new_value(<void *>traced)
        traced.piece, traced.is_awaited = self.piece, True
        return traced

    cdef int keep_for_kernel(self, Template template, Call call) except -1:
        template.refuse_unlimited()
        self.guards += template.guards or ()
        self.wrapped_numbers += call.wrapped_numbers or ()
        return 0

    cdef inline int flush(self) except -1:
        """Runs the piece, so that every traced array that still exists has its values."""
        self.wait_for_flush()
        return self.run_piece(None) if self.steps or self.writes else self.unlock()

    cdef inline int flush_if_due(self) except -1:
        return self.flush() if self.is_due else 0

    cdef int flush_sparing(self, Traced spared) except -1:
        """Does not store an array that has just been reduced, since it is seldom needed again.

        The piece stays, to run for that array if it still exists at the next step.
        """
        if not spared.is_awaited or self.has_operations or self.is_due or self.writes:
            return self.flush()
        self.wait_for_flush()
        cdef Call call = self.call.copy()
        cdef Py_ssize_t awaited_bytes = self.awaited.used
        entries, lines, locked = self.entries, self.lines, self.locked
        spared.abandon()
        self.run_piece(None)
        give_back(self.call)
        self.call, self.entries, self.lines = call, entries, lines
        self.piece, self.steps, self.is_leftover, spared.is_awaited = spared.piece, 1, True, True
        memset(extend(&self.awaited, awaited_bytes), 0, awaited_bytes)
        (<void **>self.awaited.data)[spared.index] = <void *>spared
        for array in locked or ():
            self.lock(array)
        return 0

    cdef int want(self, int value) except -1:
        append_word(&self.call.key, OUTPUT_ENTRY | 8 << 8)
        return append_word(&self.call.key, value)

    cdef int run_piece(self, list targets) except -1:
        """`targets` are the operands for the outputs that the tape has already asked for."""
        cdef Call call = self.call
        cdef Traced traced
        cdef Program program
        cdef PyObject *borrowed
        cdef list wanted = []
        cdef int value, slot
        spare_finished_variables(self)
        self.unlock()
        self.flushing_thread, self.steps = thread_identity(), 0
        try:
            for target, value in self.writes or ():
                targets = [*(targets or ()), target]
                self.want(value)
            for value in range(self.awaited.used // sizeof(void *)):
                borrowed = (<PyObject **>self.awaited.data)[value]
                if borrowed and try_reference(borrowed):
                    traced = <Traced>borrowed
                    Py_XDECREF(borrowed)
                    wanted.append(traced)
                    self.want(value)
            if wanted or targets:
                program = self.program_with_outputs(targets or [])
                slot = call.count - len(wanted)
                if self.notes is not None:
                    self.notes.append(program)
                run(program, call)
                for traced in wanted:
                    traced.operand = call.operand(slot)
                    traced.array = traced.operand.source
                    slot += 1
        finally:
            self.flushing_thread = 0
            for traced in wanted:
                traced.is_awaited = False
            self.start_piece()
        return 0

    cdef Program program_with_outputs(self, list targets):
        """Adds the outputs to the call: the targets, and new arrays for the rest."""
        cdef Call call = self.call
        cdef Py_ssize_t given_numbers = call.registers.used
        call.inputs = call.count
        if any_on_device(call) or not self.runs or self.origin.is_inexact:
            self.remark(self.origin.operation)
        cdef Program program = self.program(False)
        for target in targets:
            call.put(target, None)
        if targets:
            check_places(call)
        for tensor in program.outputs[len(targets):] if targets else program.outputs:
            program.put_output(call, tensor)
        if targets and check_overlap(program, call, True):
            call.registers.used = given_numbers
            self.remark(None)
            program = self.program(True)
        return program

    cdef int remark(self, OperationBase operation) except -1:
        """Sets the program apart: for a tuned, configured or inexact operation, or as staged."""
        append_word(&self.call.key, REMARK_ENTRY | 8 << 8)
        return append_word(&self.call.key, 0 if operation is None else operation.serial)

    cdef Program new_program(self, bint staged):
        return lower_in_default_mode(graph_of(self, []), self.origin, staged, &self.call.registers)

    cdef Program program(self, bint staged):
        cdef Call call = self.call
        if self.notes is not None:  # its nodes are to know their lines
            return self.new_program(staged)
        cdef Variants variants = shared_cache.entry(bytes_of(&call.key))
        program = variants.find(&call.registers)
        if program is None:
            program = self.new_program(staged)
            variants.add(program)
            shared_cache.count((<Program>program).weight)
        return program


cdef Recording open_recording(operation, tuple args, dict options, int isa, bint runs):
    cdef Recording recording = Recording.__new__(Recording)
    recording.origin = origin_of(operation, args, options, isa)
    recording.runs, recording.is_open = runs, True
    recording.origin.is_called = runs
    recording.call = take_call()
    recording.start_piece()
    if not runs:
        recording.outer_arrays, recording.guards, recording.wrapped_numbers = {}, [], []
    return recording


cdef bint any_on_device(Call call) noexcept:
    cdef int slot
    for slot in range(call.count):
        if (<Operand>call.operands[slot]).on_device:
            return True
    return False


cdef int check_places(Call call) except -1:
    """The outputs that are given must be where the inputs are."""
    cdef int slot
    cdef bint on_device = False
    for slot in range(call.count):
        if slot >= call.inputs and (<Operand>call.operands[slot]).on_device != on_device:
            places = ["on the host", "on a device"]
            raise TypeError(
                f"out is {places[not on_device]} and the results are {places[on_device]}; nothing"
                " is transferred implicitly, so move one with pyopencl.array.to_device or .get()"
            )
        on_device |= (<Operand>call.operands[slot]).on_device
    return 0
