# Calling, configuring and validating a pipeline. Each runs its function under a recording.

cdef enum:
    LARGEST_UNTRACED = 1024  # bytes of each argument, for which recording costs more than it saves


cdef class PipelineBase(OperationBase):
    cdef bint loses_by_lending
    cdef bint needs_no_seal  # in its last call, no write had another ahead

    cdef call(self, tuple args, dict options, out):
        options, out = self.sort_out(options, out)
        if context and (out is None or type(<object>context) is Template):
            return call_unlocked(self._function, args, options)
        if context and not is_recording_calls():
            return (<Recording>context).record(self, args, options, out)  # which refuses the `out`
        if out is None and are_tiny(args):
            return call_unlocked(self._function, args, options)
        flush_current()
        return self.call_recorded(args, options, out, None)

    cdef inline tuple sort_out(self, dict options, out):
        """The function's options, and the `out` that is left for the pipeline to fill."""
        if options and OUT in options and self.has_parameter(OUT):
            return options, None
        return without_out(options), out

    def _explain(self, tuple args, dict options):
        """Calls it, and lists each program that ran, and each (line, function, reason) of NumPy."""
        hold_lock()
        cdef list notes = []
        flush_current()
        options, out = self.sort_out(options, options.get(OUT))
        self.call_recorded(args, options, out, notes)
        return notes

    cdef call_recorded(self, tuple args, dict options, out, list notes):
        cdef list given = None, targets = None
        if out is not None:
            given = leaves_of(out, [])
            targets = [output_operand(leaf) for leaf in given]
            self.check_targets(targets, args, options)
        cdef Recording recording = open_recording(self, args, options, current_isa, True)
        if notes is not None:
            recording.notes, recording.lines = notes, []
        try:
            recording.may_lend = not self.loses_by_lending
            if out is None and (not self.needs_no_seal or notes is not None):
                recording.is_sealed = is_sealed_call(self._function, args, options)
            traced_args = traced_argument(recording, args, 0)
            traced_options = options and {
                name: traced_argument(recording, value, 0) for name, value in options.items()
            }
            result = self.call_function(recording, traced_args, traced_options)
            if out is None:
                recording.flush()
                return with_results(result)
            nesting = None if type(result) is Traced else nesting_of(result)
            result = turned_with_target(recording, result, targets)
            want_results(recording, result, targets)
            result = None  # so that only arrays that outlive the call still count as wanted
            recording.run_piece(targets)
            return given[0] if nesting is None else nest(nesting, given)
        finally:
            self.needs_no_seal = not recording.has_consecutive_writes
            self.loses_by_lending |= recording.lending_gain < 0
            recording.close()

    cdef int check_targets(self, list targets, tuple args, dict options) except -1:
        """An argument may be the very same view as one, as for an element-wise operation."""
        cdef Py_ssize_t index
        for index in range(len(args)):
            if overlaps_in_part(args[index], targets):
                raise overlap_error("out", self.positional_names(index + 1)[index], True)
        for name, value in options.items():
            if overlaps_in_part(value, targets):
                raise overlap_error("out", name, True)
        return 0

    cdef call_function(self, Recording recording, tuple args, dict options):
        global context
        cdef void *outer = context
        context = <void *>recording
        try:
            return call_unlocked(self._function, args, options)
        except Exception as error:
            if recording.locked and "read-only" in str(error):
                error.add_note(
                    "a pipeline's steps read their arrays later, so until then only its own"
                    " arguments may be used to write that memory"
                )
            if isinstance(error, TypeError):
                self._add_usage(error, args, options)
            if recording.runs:  # the traced arrays may have been stored elsewhere
                recording.flush()
            raise
        except BaseException:
            recording.finish_writes()
            raise
        finally:
            context = outer

    cdef record_whole(self, Recording recording, Call call, tuple args, dict options):
        """The call's inputs become the first of the recording. Returns the function's result."""
        cdef TracedArguments stand_ins = TracedArguments.__new__(TracedArguments)
        stand_ins.call, stand_ins.recording = call, recording
        traced_args, traced_options = stand_ins.replace_arguments(self, args, options)
        recording.wrapped_numbers += call.wrapped_numbers or ()
        result = self.call_function(recording, traced_args, traced_options)
        recording.unlock()
        return result

    cdef Binding bind_as(
        self, bint keeps_wrapped, Binding old, tuple args, dict options, out, int isa
    ):
        cdef Call call = Call.__new__(Call)
        cdef Binding binding
        cdef Operand operand
        call.keeps_wrapped = keeps_wrapped
        call.add_arguments(args, options, 0)
        # The function may have made other constants from its own, and looked into 0-d arrays.
        arguments = bytes_of(&call.key), bytes_of(&call.registers), [
            *[id(operand.source) for operand in call.listed() if operand.view.constant],
            *[id(array) for array in call.wrapped_numbers or ()],
        ]
        if out is not None:
            call.add_outputs(out, 0)
        cdef list targets = call.listed()[call.inputs:]
        self.check_targets(targets, args, options)
        if old is not None:
            old.check_replacements(call)
            if old.arguments == arguments and not old.is_stale():
                binding = with_other_arrays(old, call, targets)
                if binding is not None:
                    return binding
        cdef Recording recording = open_recording(self, args, options, isa, False)
        try:
            result = self.record_whole(recording, call, args, options)
            want_results(recording, result, targets or None)
            program = recording.program_with_outputs(targets)
            recording.call.wrapped_numbers = recording.wrapped_numbers or None
            binding = make_binding(program, recording.call, old, recording.guards or None)
            binding.registers = bytes_of(&recording.call.registers)
        finally:
            recording.close()
        binding.arguments, binding.argument_arrays = arguments, call.inputs
        binding.set_result(nesting_of(result))
        return binding

    def _validate(self, tuple args, dict options):
        hold_lock()
        cdef Call call = Call.__new__(Call)
        out = options.get(OUT)
        call.takes_descriptions = call.keeps_traced = True
        call.add_arguments(args, options, 0)
        if out is not None:
            call.add_outputs(out, 0)
        cdef Recording recording = open_recording(self, args, options, current_isa, False)
        try:
            result = self.record_whole(recording, call, args, options)
            results = want_results(recording, result, call.listed()[call.inputs:] or None)
            return nest(nesting_of(result), results)
        finally:
            recording.close()

    def _record(self, observer, tuple args, dict options):
        """For Dask: the result with tensors, each input's tensor and source, and each step's nodes.

        The observer hears of each step, and may expand it into others.
        """
        hold_lock()
        cdef Call call = Call.__new__(Call)
        cdef list steps = []
        call.takes_descriptions = True
        call.add_arguments(args, options, 0)
        cdef Recording recording = open_recording(self, args, options, current_isa, False)
        recording.observer = observer
        try:
            result = self.record_whole(recording, call, args, options)
            want_results(recording, result, None)
            graph = graph_of(recording, steps)
            sources = {
                tensor: recording.call.operand(slot).source
                for slot, tensor in enumerate(graph.inputs)
            }
            return nest(nesting_of(result), graph.outputs), sources, steps
        finally:
            recording.close()


cdef bint overlaps_in_part(value, list targets) except -1:
    cdef Operand target, given = None
    if type(value) is ndarray or is_device_array(value):
        given = operand_for(value)
    for target in () if given is None else targets:
        if spans_meet(target, given) and not same_view(target, given):
            if shares_memory(target, given):
                return True
    return False


cdef bint are_tiny(tuple args) except -1:
    cdef bint has_array = False
    for value in args:
        if type(value) is ndarray and bytes_in(value) <= LARGEST_UNTRACED:
            has_array = True
        elif type(value) is ndarray or type(value) is tuple or is_device_array(value):
            return False
    return has_array


cdef Py_ssize_t bytes_in(array) except -1:
    cdef const ArrayFields *fields = <ArrayFields *><void *>array
    cdef int axis, code = code_of(fields.dtype) if array_fields_known else -1
    if code < 0:
        return array.nbytes
    cdef Py_ssize_t nbytes = itemsizes[code]
    for axis in range(fields.ndim):
        nbytes *= fields.shape[axis]
    return nbytes


cdef traced_argument(Recording recording, value, int depth):
    """Lists and other objects stay the caller's own, which the function may change."""
    cdef Traced traced
    if type(value) is tuple and depth < MOST_NESTING:
        return tuple([traced_argument(recording, item, depth + 1) for item in <tuple>value])
    if type(value) is ndarray and array_fields_known and can_trace(value) or is_device_array(value):
        traced = traced_array(recording, value)
        traced.is_argument = True
        return traced
    if isinstance(value, tuple) and hasattr(value, "_fields") and depth < MOST_NESTING:
        return value._make([traced_argument(recording, item, depth + 1) for item in value])
    return value


@cython.final
cdef class TracedArguments(StandIns):
    """Traced arrays without values. A constant stays as it is."""

    cdef Recording recording

    cdef for_array(self, str name, Operand operand):
        if operand.view.constant:
            value = self.recording.add_input(operand, name)
            self.recording.outer_arrays[id(operand.source)] = value
            return operand.source
        cdef Traced traced = Traced.__new__(Traced)
        traced.recording, traced.operand, traced.is_argument = self.recording, operand, True
        traced.piece, traced.index = self.recording.piece, self.recording.add_input(operand, name)
        self.recording.lock(operand.source)
        return traced


@cython.final
cdef class MarkedArguments(StandIns):
    """What the observer puts for each of a step's arrays, by its position among them."""

    cdef object observer

    cdef for_array(self, str name, Operand operand):
        return self.observer.mark(self.arrays - 1)

    cdef for_number(self, value, bint varies):
        return value[()] if type(value) is ndarray else value


cdef tuple marked_arguments(
    Recording recording, Call call, OperationBase operation, tuple args, dict options
):
    cdef MarkedArguments stand_ins = MarkedArguments.__new__(MarkedArguments)
    stand_ins.call, stand_ins.observer = call, recording.observer
    return stand_ins.replace_arguments(operation, args, options)


cdef turned_with_target(Recording recording, result, list targets):
    """Turns both a result that has its channels moved ahead, and its target in the list."""
    global context
    cdef list order = channels_last(recording, result)
    if order is None or not are_alike(targets, [(<Traced>result).as_operand()]):
        return result
    cdef Operand target = targets[0]
    cdef void *outer = context
    context = <void *>recording
    try:
        pixels = None if target.on_device else for_planes(recording, result, order, result.dtype)
    finally:
        context = outer
    if pixels is None:
        return result
    targets[0] = output_operand(target.as_array().transpose(order))
    return pixels


cdef list want_results(Recording recording, result, list targets):
    """Makes the result's arrays the piece's first outputs, and returns their operands."""
    cdef list operands = [], values = []
    cdef Traced traced
    cdef Operand operand
    recording.wait_for_flush()
    recording.finish_writes()
    for leaf in leaves_of(result, []):
        traced = leaf if type(leaf) is Traced else None
        if traced is not None and traced.recording is recording and traced.untrimmed is None:
            operands.append(traced.as_operand())
            values.append(recording.value_of(traced))
            continue
        if traced is not None:
            leaf = traced.settled() if traced.untrimmed is None else traced.untrimmed
        operand = operand_for(np.asarray(leaf) if isinstance(leaf, numpy_scalar) else leaf)
        if operand is None:
            raise TypeError(
                "a pipeline must return arrays, or tuples of them, to be configured, validated or"
                f" given an out; got {leaf!r}"
            )
        operands.append(operand)
        values.append(recording.add_outer_input(operand, "a result"))
    if targets is not None and not are_alike(targets, operands):
        check_outputs(targets, operands)
    for value in values:
        recording.want(value)
    return operands


cdef bint are_alike(list operands, list others) except -1:
    cdef Operand operand, other
    cdef Py_ssize_t index
    if len(operands) != len(others):
        return False
    for index in range(len(operands)):
        operand, other = operands[index], others[index]
        if operand.view.dtype != other.view.dtype or not same_shape(&operand.view, &other.view):
            return False
    return True


cdef Binding with_other_arrays(Binding old, Call arguments, list targets):
    """The same program, without recording again. None if the new arrays need a staged one."""
    cdef Program program = old.program
    cdef Call call = Call.__new__(Call)
    cdef int slot
    for slot in range(program.first_output):
        call.put(arguments.operand(slot) if slot < arguments.inputs else old.operand(slot), None)
    for target in targets:
        call.put(target, None)
    if check_overlap(program, call, True):
        return None
    append_bytes(&call.registers, <char *>old.registers, len(old.registers))
    call.wrapped_numbers = [array for array, _ in old.watched or ()] or None
    cdef Binding binding = make_binding(program, call, old, old.guards)
    binding.arguments, binding.argument_arrays = old.arguments, old.argument_arrays
    binding.registers = old.registers
    binding.set_result(nesting_of(old.result))
    return binding
