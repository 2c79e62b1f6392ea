# Results that only a finished variable still holds need not be stored when a piece runs.
#
# That is sure only in a sealed function, since other code may look into its caller's variables.

cdef enum:
    LEAST_SPARED_BYTES = 512 << 10  # storing fewer is quicker than finding out

cdef frozenset LAST_INSTRUCTIONS = opcodes(
    "RETURN_VALUE RETURN_CONST RAISE_VARARGS RERAISE JUMP_FORWARD JUMP_BACKWARD"
)


@functools.lru_cache(64)
def flow_of(code):
    """For each instruction's offset, that instruction and the offsets that may come next."""
    import dis
    bytecode = dis.Bytecode(code)
    instructions, flow = list(bytecode), {}
    for each, following in zip(instructions, [*instructions[1:], None]):
        after = [each.argval] if each.opcode in dis.hasjrel else []
        if following is not None and each.opcode not in LAST_INSTRUCTIONS:
            after.append(following.offset)
        handlers = [
            entry.target for entry in bytecode.exception_entries
            if entry.start <= each.offset < entry.end
        ]
        flow[each.offset] = each, after + handlers
    return flow


@functools.lru_cache(1024)
def is_finished(code, offset, name):
    """Whether nothing after this instruction reads the variable before it is set again."""
    if name in code.co_cellvars or name in code.co_freevars:
        return False
    flow, seen = flow_of(code), set()
    pending = list(flow[max([each for each in flow if each <= offset])][1])
    while pending:
        each, after = flow[pending.pop()]
        if each.offset in seen or each.opname == "STORE_FAST" and each.argval == name:
            continue
        if "FAST" in each.opname and name in (
            each.argval if type(each.argval) is tuple else (each.argval,)
        ):
            return False
        seen.add(each.offset)
        pending += after
    return True


cdef int spare_finished_variables(Recording recording) except -1:
    if not stack_owns_references:
        return 0
    cdef Py_ssize_t index, count = 0, nbytes = 0
    cdef void **awaited = <void **>recording.awaited.data
    for index in range(recording.awaited.used // sizeof(void *)):
        if awaited[index]:
            count, nbytes = count + 1, nbytes + (<Traced>awaited[index]).nbytes
    if count < 2 or nbytes < LEAST_SPARED_BYTES or sys.gettrace():
        return 0
    cdef Origin origin = recording.origin
    function = origin.operation._function
    if context != <void *>recording or type(function) is not types.FunctionType:
        return 0
    frame = sys._getframe()
    while frame is not None and frame.f_code is not function.__code__:
        frame = frame.f_back
    if frame is not None and is_sealed_call(function, origin.args, origin.given_options):
        spare_variables_of(frame)
    return 0


cdef int spare_variables_of(frame) except -1:
    variables = frame.f_locals
    cdef list found = [(name, value) for name, value in variables.items() if type(value) is Traced]
    if type(variables) is dict:  # a copy, which would keep its values alive
        variables.clear()
    cdef PyObject *traced
    for entry in found:
        traced = PyTuple_GetItem(entry, 1)
        is_only_holder = reference_count(traced) == 2  # the variable, and the entry
        if is_only_holder and is_finished(frame.f_code, frame.f_lasti, entry[0]):
            (<Traced>traced).abandon()
    return 0
