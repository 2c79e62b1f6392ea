# Whether a write may wait for the next one.
#
# A sealed function can reach no array but through its traced arguments: all else that its code
# names is a number, a part of NumPy, one of our operations or another sealed function. Nothing can
# then look at memory without asking a traced array, which does the waiting writes first.

cdef frozenset opcodes(str names):
    return frozenset([opcode.opmap[name] for name in names.split() if name in opcode.opmap])


cdef frozenset IMPORTS = opcodes("IMPORT_NAME"), OPERATORS = opcodes("BINARY_OP")
cdef frozenset ASSIGNMENTS = opcodes("STORE_SUBSCR STORE_SLICE")
cdef frozenset BRANCHES = opcodes("RETURN_VALUE RETURN_CONST").union(opcode.hasjrel)
cdef enum:
    FIRST_IN_PLACE_OPERATOR = 13, LAST_IN_PLACE_OPERATOR = 25  # as arguments of BINARY_OP

cdef object ABSENT = object()
cdef dict numpy_names = np.__dict__
cdef frozenset ARRAY_NAMES = frozenset([name for name in dir(ndarray) if name[0] != "_"])
cdef frozenset CLOSED_KINDS = REAL_SCALARS | {str, complex, type(np.sum)} - {types.FunctionType}
cdef tuple CLOSED_OBJECTS = (
    np, abs, all, any, bool, enumerate, float, int, len, max, min, range, reversed, round, sum, zip,
    np.errstate, np.empty, np.full, np.ones, np.zeros,
    *[dtype.type for dtype in DTYPES],
)


def names_in(code):
    """Those of its globals and attributes. None if it imports, or may look into Python's works."""
    names = set(code.co_names)
    for inner in code.co_consts:
        if type(inner) is types.CodeType:
            if names_in(inner) is None:
                return None
            names.update(names_in(inner))
    if not IMPORTS.isdisjoint(code.co_code[::2]) or any([each[:2] == "__" for each in names]):
        return None
    return tuple(names)


cdef object known_names_in = functools.lru_cache(256)(names_in)


cdef bint is_sealed(function, list seen) except -1:
    if type(function) is not types.FunctionType or function.__dict__:
        return False
    if function in seen:
        return True
    seen.append(function)
    names = known_names_in(function.__code__)
    if names is None or len(seen) > MOST_NESTING:
        return False
    outer, built_ins = function.__globals__, function.__builtins__
    if type(outer) is not dict or type(built_ins) is not dict:
        return False
    for name in <tuple>names:  # it may be a global, an attribute, or both
        value, attribute = (<dict>outer).get(name, ABSENT), numpy_names.get(name, ABSENT)
        if value is ABSENT:
            value = (<dict>built_ins).get(name, ABSENT)
        if value is attribute is ABSENT and name not in ARRAY_NAMES and name not in built_in:
            return False
        if value is not ABSENT and not is_closed(value, False, seen, 0):
            return False
        if attribute is not ABSENT and not is_closed(attribute, False, seen, 0):
            return False
    try:
        kept = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # one is empty
        return False
    kept += function.__defaults__ or ()
    kept += (function.__kwdefaults__ or {}).values()
    return is_closed(tuple(kept), False, seen, 0)


cdef bint is_closed(value, bint is_argument, list seen, int depth) except -1:
    """Whether the value leads to no array that is not traced."""
    if type(value) is ndarray:
        return is_argument and array_fields_known and can_trace(value)
    if type(value) is tuple:
        for item in <tuple>value:
            if depth == MOST_NESTING or not is_closed(item, is_argument, seen, depth + 1):
                return False
        return True
    if type(value) in CLOSED_KINDS:
        return True
    if type(value) is np.ufunc:
        return known_name(value) is not None
    for known in CLOSED_OBJECTS:
        if value is known:
            return True
    if is_device_array(value):
        return is_argument
    if isinstance(value, PipelineBase):
        value = (<PipelineBase>value)._function
    elif isinstance(value, OperationBase) or value is sys.modules["pycompute"]:
        return True
    return is_sealed(value, seen)


cdef bint is_sealed_call(function, tuple args, dict options) except -1:
    cdef list seen = []
    if not is_sealed(function, seen) or not is_closed(args, True, seen, 0):
        return False
    return not options or is_closed(tuple(options.values()), True, seen, 0)


cdef bint is_another_write_ahead() except -1:
    """In the running code, before any branch. A mistake only costs time."""
    frame = sys._getframe()
    cdef bytes code = frame.f_code.co_code
    cdef Py_ssize_t position
    for position in range(frame.f_lasti + 2, len(code), 2):
        operation = code[position]
        if operation in OPERATORS:
            if FIRST_IN_PLACE_OPERATOR <= code[position + 1] <= LAST_IN_PLACE_OPERATOR:
                return True
        elif operation in ASSIGNMENTS:
            return True
        elif operation in BRANCHES:
            return False
    return False
