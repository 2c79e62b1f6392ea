# Sorting a call's arguments into arrays, which change from call to call, and everything else,
# which the plan depends on.

cdef enum:
    KEY_BYTES = 384
    MOST_KEY_PARTS = 128  # calls that take more to describe are planned each time
    MOST_NESTING = 32

cdef tuple IMMUTABLE_TYPES = (str, type, np.dtype, enum.Enum)
cdef object numpy_scalar = np.generic


cdef class Symbol:
    """The base of the arrays that stand in for real ones while a plan is made."""


cdef long long composites = 0


cdef class Composite:
    """The base of inputs that are more than an array. A plan captures the arrays that it needs.

    Such plans are kept here, so that they and their arrays go when this object does.
    """

    cdef long long serial
    cdef dict programs

    def __cinit__(self):
        global composites
        composites += 1
        self.serial, self.programs = composites, {}


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Arguments:
    cdef list operands  # the inputs in order of appearance, and then the outputs
    cdef bint traced  # a symbol was among them
    cdef bint opaque  # something was among them that may change without the key showing it
    cdef Composite composite  # the first among them
    cdef char text[KEY_BYTES]
    cdef Py_ssize_t used
    cdef list parts  # full pieces of text, and objects that stand for themselves

    cdef int add_part(self, part) except -1:
        if self.parts is None:
            self.parts = []
        if len(self.parts) <= MOST_KEY_PARTS:
            self.parts.append(part)
        return 0

    cdef inline int write(self, char tag, const void *data, Py_ssize_t size) except -1:
        if self.used + size >= KEY_BYTES:
            self.add_part(PyBytes_FromStringAndSize(self.text, self.used))
            self.used = 0
        self.text[self.used] = tag
        memcpy(self.text + self.used + 1, data, size)
        self.used += size + 1
        return 0

    cdef int write_object(self, value) except -1:
        self.write(b"o", self.text, 0)
        return self.add_part(value)

    cdef int add_operand(self, Operand operand) except -1:
        cdef pc_view *view = &operand.view
        cdef short kind = view.ndim << 8 | view.dtype << 1 | view.constant
        self.write(b"a" if operand.device_array is None else b"d", &kind, sizeof(kind))
        self.write(b"s", view.shape, view.ndim * sizeof(int64_t))
        self.operands.append(operand)
        return 0

    cdef int add_sequence(self, items, int depth) except -1:
        cdef Py_ssize_t length = len(items)
        if type(items) is not tuple:
            self.write_object(type(items))
        self.write(b"(", &length, sizeof(length))
        for item in items:
            self.add(item, depth + 1)
        return 0

    cdef bint add_plain(self, value, int depth) except -1:
        """False for what may be an array."""
        cdef double real
        cdef long long integer
        cdef int overflow
        if type(value) is float:
            real = value
            self.write(b"f", &real, sizeof(real))
        elif type(value) is int:
            integer = PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow:
                self.write_object(value)
            else:
                self.write(b"i", &integer, sizeof(integer))
        elif value is None or value is True or value is False:
            self.write(b"N" if value is None else b"T" if value else b"F", self.text, 0)
        elif type(value) is str or isinstance(value, IMMUTABLE_TYPES):
            self.write_object(value)
        elif isinstance(value, (tuple, list)) and depth < MOST_NESTING:
            self.add_sequence(value, depth)
        elif isinstance(value, Symbol):
            self.traced = True
        elif isinstance(value, Composite):
            self.write(b"c", &(<Composite>value).serial, sizeof(long long))
            if self.composite is None:
                self.composite = value
        elif type(value) is complex:
            self.write_object(repr(value))
        elif isinstance(value, numpy_scalar):
            self.write_object((value.dtype, value.tobytes()))
        else:
            return False
        return True

    cdef int add(self, value, int depth) except -1:
        if type(value) is not ndarray and self.add_plain(value, depth):
            return 0
        operand = operand_for(value)
        if operand is not None:
            return self.add_operand(operand)
        self.opaque = True
        return self.write(b"?", self.text, 0)

    cdef int add_output(self, value) except -1:
        cdef Operand operand = None
        if type(value) is ndarray or not isinstance(value, numpy_scalar):
            operand = operand_for(value)
        if operand is None and isinstance(value, ndarray) and value.ndim > PC_MAX_DIMS:
            raise ValueError(f"out has {value.ndim} axes; the most is {PC_MAX_DIMS}")
        if operand is None:
            found = f"dtype {value.dtype}" if isinstance(value, ndarray) else type(value).__name__
            raise TypeError(f"out must be a writable array of numbers; got {found}")
        if operand.readonly:
            raise ValueError("out is read-only; it must be a writable array")
        if operand.exporter is not value and operand.low != operand.high:
            if not spans_meet(operand, operand_for(value)):
                raise TypeError(
                    f"out must expose its own memory, but this {type(value).__name__} gives copies"
                )
        return self.add_operand(operand)

    cdef int add_outputs(self, out, int depth=0) except -1:
        if type(out) is ndarray or not isinstance(out, (tuple, list)) or depth == MOST_NESTING:
            self.write(b">", self.text, 0)
            return self.add_output(out)
        self.write(b"{", self.text, 0)
        for item in out:
            self.add_outputs(item, depth + 1)
        return self.write(b"}", self.text, 0)

    cdef key(self):
        """Equal for arguments that give the same plan, opaque ones aside; None if too long."""
        text = PyBytes_FromStringAndSize(self.text, self.used)
        if self.parts is None:
            return text
        return (text, *self.parts) if len(self.parts) <= MOST_KEY_PARTS else None

    cdef Arguments key_only(self):
        cdef Arguments copy = Arguments.__new__(Arguments)
        memcpy(copy.text, self.text, self.used)
        copy.used, copy.parts = self.used, self.parts
        return copy

    cdef bint has_key_of(self, Arguments other) except -1:
        """Quicker than making the key and looking it up."""
        return (
            self.used == other.used
            and memcmp(self.text, other.text, self.used) == 0
            and (self.parts is other.parts or self.parts == other.parts)
        )


cdef Arguments collect_inputs(tuple args, dict options, int isa):
    cdef Arguments arguments = Arguments.__new__(Arguments)
    arguments.operands = []
    arguments.write(isa, arguments.text, 0)
    for value in args:
        arguments.add(value, 0)
    if options is not None:
        for name, value in options.items():
            if name == "out":
                continue
            arguments.write(b"=", arguments.text, 0)
            arguments.add_part(name)
            arguments.add(value, 0)
    return arguments


def find_arrays(value):
    """The arrays in a value, in the order in which a call finds them."""
    return collect_inputs((value,), None, 0).operands
