# Results that only a finished variable still holds need not be stored when a piece runs.
#
# That is sure only in a sealed function, since other code may look into its caller's variables.

cdef enum:
    LEAST_SPARED_BYTES = 512 << 10  # storing fewer is quicker than finding out

cdef frozenset LAST_INSTRUCTIONS = opcodes(
    "RETURN_VALUE RETURN_CONST RAISE_VARARGS RERAISE JUMP_FORWARD JUMP_BACKWARD"
)

# From 3.14 on, Python's stack and a callee's parameters may hold a variable's value without
# counting that reference.
cdef bint stack_borrows = sys.version_info >= (3, 14)
cdef frozenset MAKERS_OF_A_NEW_TOP = opcodes(
    "BINARY_OP BINARY_SLICE COMPARE_OP UNARY_INVERT UNARY_NEGATIVE CALL CALL_KW"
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


cdef bint may_be_borrowed(dict flow, current, str name) except -1:
    """Whether the stack may hold the variable's value during the current instruction."""
    for load, _ in flow.values():
        names = load.argval if type(load.argval) is tuple else (load.argval,)
        if "FAST_BORROW" in load.opname and name in names:
            if may_stay_on_stack(flow, load, len(names) - 1 - names.index(name), current):
                return True
    return False


cdef bint may_stay_on_stack(dict flow, each, int above, current) except -1:
    """Follows a value that lies under `above` others after an instruction, until it is used up."""
    import dis
    while True:
        each = flow[flow[each.offset][1][0]][0]
        if each is current or each.opname == "SWAP" or each.opcode in dis.hasjrel:
            return True
        above += dis.stack_effect(each.opcode, each.arg)
        if above < 0 or not above and each.opcode in MAKERS_OF_A_NEW_TOP:
            return False
        if each.opcode in LAST_INSTRUCTIONS:
            return False


@functools.lru_cache(1024)
def is_finished(code, offset, name):
    """Whether nothing after this instruction reads the variable before it is set again."""
    if name in code.co_cellvars or name in code.co_freevars:
        return False
    flow, seen = flow_of(code), set()
    current, after = flow[max([each for each in flow if each <= offset])]
    if may_be_borrowed(flow, current, name):
        return False
    pending = list(after)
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
    frame = frame_of(function.__code__, sys._getframe())
    if frame is None or not is_sealed_call(function, origin.args, origin.given_options):
        return 0
    if stack_borrows and frame_of(function.__code__, frame.f_back) is not None:
        return 0  # a function that calls itself may have lent its variables to these
    return spare_variables_of(frame)


cdef frame_of(code, frame):
    """The nearest one that runs the code, from this frame outwards, or None."""
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    return frame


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
