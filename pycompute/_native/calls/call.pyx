# The one walk over a call's arguments. It sorts them into arrays, numbers, and a key that holds
# all the rest. Calls with the same key share their templates.

cdef enum:
    MOST_NESTING = 32
    MOST_NUMBERS = 64  # that may vary in one call; any others are part of its key
    LONGEST_VARYING_SEQUENCE = 16
    LONGEST_KEY = 1 << 16  # calls that take more bytes to describe are defined each time

# What the walk found each value to be. They are also the tags in a key.
cdef enum:
    ARRAY = 1, NUMBER, SEQUENCE, WRAPPED_NUMBER, LIST, SETTING, KEYWORD, OUTPUT

cdef object numpy_scalar = np.generic, numpy_number = np.number, numpy_integer = np.integer
cdef object numpy_dtype = np.dtype
cdef tuple NUMPY_FLOATS = (np.float32, np.float64)
cdef long long composites = 0
MAX_NESTING = MOST_NESTING


cdef class Composite:
    """The base of inputs that are more than an array. A template captures the arrays that it needs.

    Such templates are kept here, so that they and their arrays go when this object does.
    """

    cdef long long serial
    cdef Cache cache

    def __cinit__(self):
        global composites
        hold_lock()
        composites += 1
        self.serial, self.cache = composites, Cache()


cdef class Description:
    """The base of what has a `shape` and a `dtype`, and stands for an array in `validate`."""


@cython.final
@cython.no_gc
cdef class Call:
    """The operands and numbers of one run. It is used again, so that a call allocates nothing."""

    cdef void **operands  # owned; those from `count` on are spare, or NULL
    cdef void **given  # for each operand, the argument that it came from
    cdef int count, capacity, inputs
    cdef Buffer key, registers
    cdef Buffer found  # one tag for each value that the walk met
    cdef bint is_opaque  # an argument may change without the key showing it
    cdef bint keeps_traced  # as operands without memory; otherwise they are computed
    cdef bint takes_descriptions
    cdef bint keeps_wrapped  # 0-d arrays are operands; otherwise they count as numbers
    cdef Composite composite  # the first among the arguments
    cdef list named_in_key
    cdef list wrapped_numbers  # the 0-d arrays, which count as numbers

    def __dealloc__(self):
        for slot in range(self.capacity):
            Py_XDECREF(<PyObject *>self.operands[slot])
        free(self.operands)
        free(self.given)
        free(self.key.data)
        free(self.found.data)
        free(self.registers.data)

    cdef inline Operand operand(self, int slot):
        return <Operand>self.operands[slot]

    cdef list listed(self):
        cdef int slot
        return [self.operand(slot) for slot in range(self.count)]

    cdef Call copy(self):
        """Of its operands, key and registers."""
        cdef Call other = take_call()
        cdef int slot
        for slot in range(self.count):
            other.put(self.operand(slot), None)
        append_bytes(&other.key, self.key.data, self.key.used)
        append_bytes(&other.registers, self.registers.data, self.registers.used)
        return other

    cdef int make_room(self) except -1:
        cdef int capacity = 2 * self.capacity + 8
        cdef void **given = <void **>realloc(self.given, capacity * sizeof(void *))
        if given:
            self.given = given
        cdef void **operands = <void **>realloc(self.operands, capacity * sizeof(void *))
        if operands:
            self.operands = operands
        if not given or not operands:
            raise MemoryError
        memset(operands + self.capacity, 0, (capacity - self.capacity) * sizeof(void *))
        self.capacity = capacity
        return 0

    cdef int put(self, Operand operand, given) except -1:
        if self.count == self.capacity:
            self.make_room()
        cdef void *spare = self.operands[self.count]
        Py_INCREF(operand)
        self.operands[self.count], self.given[self.count] = <void *>operand, <void *>given
        self.count += 1
        Py_XDECREF(<PyObject *>spare)
        return 0

    cdef int replace(self, int slot, Operand operand) except -1:
        cdef int count = self.count
        self.count = slot
        self.put(operand, None)
        self.count = count
        return 0

    cdef inline int put_plain(self, array) except -1:
        """The short way for an ndarray. 0 if it needs the long one, and 1 otherwise."""
        if self.count == self.capacity or not self.operands[self.count]:
            self.put(Operand.__new__(Operand), None)
            self.count -= 1
        if not read_fields(<Operand>self.operands[self.count], <ArrayFields *><void *>array):
            return 0
        (<Operand>self.operands[self.count]).source = array
        self.given[self.count] = <void *>array
        self.count += 1
        return 1

    cdef inline void clear(self) noexcept:
        """Lets go of the arrays. An operand that nothing else has taken stays as a spare."""
        cdef PyObject *operand
        while self.count:
            self.count -= 1
            operand = <PyObject *>self.operands[self.count]
            if is_only_reference(operand) and not (<Operand>operand).is_special:
                (<Operand>operand).source = None
            else:
                self.operands[self.count] = NULL
                Py_XDECREF(operand)
        self.key.used = self.registers.used = self.found.used = 0
        self.is_opaque = self.keeps_traced = self.takes_descriptions = self.keeps_wrapped = False
        if self.composite is not None or self.named_in_key is not None:
            self.composite = self.named_in_key = None
        if self.wrapped_numbers is not None:
            self.wrapped_numbers = None

    cdef inline int note(self, char tag, int64_t detail) except -1:
        extend(&self.found, 1)[0] = tag
        return append_word(&self.key, detail << 8 | tag)

    cdef inline int note_array(self) except -1:
        extend(&self.found, 1)[0] = ARRAY
        return describe(&self.key, <Operand>self.operands[self.count - 1])

    cdef inline int note_number(self, kind, double value, bint varies) except -1:
        if not varies or self.registers.used >= MOST_NUMBERS * 8:
            self.note(SETTING, <uintptr_t><void *>kind)
            return append_bytes(&self.key, &value, sizeof(value))
        self.note(NUMBER, <uintptr_t><void *>kind)
        return append_bytes(&self.registers, &value, sizeof(value))

    cdef int note_text(self, kind, text) except -1:
        self.note(SETTING, <uintptr_t><void *>kind)
        return append_text(&self.key, text)

    cdef int name_in_key(self, value) except -1:
        """By its address, which the cache keeps from being used again."""
        if self.named_in_key is None:
            self.named_in_key = []
        self.named_in_key.append(value)
        return append_word(&self.key, <uintptr_t><void *>value)

    cdef inline int add(self, value, int depth, bint varies) except -1:
        if type(value) is ndarray and (<ArrayFields *><void *>value).ndim and self.put_plain(value):
            return self.note_array()
        if type(value) is float:
            return self.note_number(float, PyFloat_AsDouble(value), varies)
        return self.add_other(value, depth, varies)

    cdef int add_other(self, value, int depth, bint varies) except -1:
        cdef long long integer
        cdef int overflow
        if type(value) is Traced:
            return self.add_traced(value, depth, varies)
        if type(value) is int:
            integer = PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow or not -LARGEST_EXACT < integer < LARGEST_EXACT:
                return self.note_text(None, hex(value))
            return self.note_number(int, integer, varies)
        if value is None or value is True or value is False:
            return self.note(SETTING, 1 if value is None else 2 if value else 3)
        if type(value) is Constant:
            return self.add_operand(operand_for(value), value)
        if type(value) is device_array_type:
            return self.add_operand(open_device_operand(value, value), value)
        if isinstance(value, str):
            return self.note_text(str, value if value.isascii() else ascii(value))
        if isinstance(value, (tuple, list)) and depth < MOST_NESTING:
            return self.add_sequence(value, depth, varies)
        if isinstance(value, numpy_scalar):
            return self.add_numpy_scalar(value, varies)
        if isinstance(value, (type, numpy_dtype, enum.Enum)):
            self.note(SETTING, 4)
            return self.name_in_key(value)
        if isinstance(value, Composite):
            if self.composite is None:
                self.composite = value
            self.note(SETTING, 5)
            return append_word(&self.key, (<Composite>value).serial)
        if type(value) is complex:
            return self.note_text(complex, repr(value))
        if is_wrapped_number(value) and not self.keeps_wrapped:
            self.wrapped_numbers = [*(self.wrapped_numbers or ()), value]
            extend(&self.found, 1)[0] = WRAPPED_NUMBER
            return self.add_numpy_scalar(value[()], varies)
        if self.takes_descriptions and isinstance(value, Description):
            return self.add_operand(described_operand(value), value)
        return self.add_operand(operand_for(value), value)

    cdef int add_operand(self, Operand operand, value) except -1:
        if operand is None:
            self.is_opaque = True
            return self.note(SETTING, 0)
        self.put(operand, value)
        return self.note_array()

    cdef int add_traced(self, Traced traced, int depth, bint varies) except -1:
        if not (self.keeps_traced and traced.recording is <object>context and traced.is_operand()):
            array = traced.settled()
            if type(array) is ndarray and not array.ndim:
                return self.add_other(array, depth, varies)
        elif traced.total is not None:
            self.note(LIST, 0)
            self.add_traced(traced.total, depth, varies)
        self.put(traced.as_operand(), traced)
        return self.note_array()

    cdef int add_numpy_scalar(self, value, bint varies) except -1:
        if type(value) in NUMPY_FLOATS:
            return self.note_number(type(value), value, varies)
        if type(value).__module__ != "numpy":
            return self.add_operand(None, value)
        if value.dtype.kind in "iu" and fits_register(int(value)):
            return self.note_number(type(value), int(value), varies)
        return self.note_text(type(value), value.dtype.str + value.tobytes().hex())

    cdef int add_sequence(self, items, int depth, bint varies) except -1:
        cdef Py_ssize_t length = len(items)
        self.note(SEQUENCE, length << 1 | (type(items) is list))
        if type(items) is not tuple and type(items) is not list:
            self.name_in_key(type(items))
        for item in items:
            self.add(item, depth + 1, varies and length <= LONGEST_VARYING_SEQUENCE)
        return 0

    cdef inline int add_arguments(self, tuple args, dict options, int64_t first_word) except -1:
        cdef Py_ssize_t index, position = 0
        cdef PyObject *name
        cdef PyObject *value
        append_word(&self.key, first_word)
        for index in range(PyTuple_Size(args)):
            self.add(<object>PyTuple_GetItem(args, index), 0, True)
        while options is not None and PyDict_Next(options, &position, &name, &value):
            if name == <PyObject *>OUT or is_out(<object>name):
                continue
            append_word(&self.key, KEYWORD)
            append_text(&self.key, <object>name)
            self.add(<object>value, 0, True)
        self.inputs = self.count
        return 0

    cdef inline int add_outputs(self, out, int depth) except -1:
        if type(out) is ndarray and self.put_plain(out):
            if (<Operand>self.operands[self.count - 1]).readonly:
                raise ValueError("out is read-only; it must be a writable array")
        elif isinstance(out, (tuple, list)) and depth < MOST_NESTING:
            self.note(SEQUENCE, len(out))
            for item in out:
                self.add_more_outputs(item, depth + 1)
            return 0
        elif self.takes_descriptions and isinstance(out, Description):
            self.put(described_operand(out) or output_operand(out), out)
        else:
            self.put(output_operand(out), out)
        append_word(&self.key, OUTPUT)
        return self.note_array()

    cdef int add_more_outputs(self, out, int depth) except -1:
        return self.add_outputs(out, depth)


cdef inline int describe(Buffer *key, Operand operand) except -1:
    """Adds all that a template or a program may depend on."""
    cdef const pc_view *view = &operand.view
    cdef int64_t *words = <int64_t *>extend(key, 8 + 8 * view.ndim)
    cdef int axis
    words[0] = ARRAY | view.ndim << 8 | view.dtype << 16 | view.constant << 24 | (
        operand.on_device << 25
    )
    for axis in range(view.ndim):
        words[1 + axis] = view.shape[axis]
    return 0


cdef inline bint is_out(name) except -1:
    cdef Py_ssize_t size
    cdef const char *text = PyUnicode_AsUTF8AndSize(name, &size)
    return size == 3 and memcmp(text, b"out", 3) == 0


cdef inline bint is_wrapped_number(value) except -1:
    return type(value) is ndarray and not value.ndim and value.dtype.kind in "biufc"


cdef bint has_wrapped_number(tuple args, dict options) except -1:
    return any([is_wrapped_number(leaf) for leaf in leaves_of((args, list(options.values())), [])])


cdef Operand described_operand(description):
    cdef Operand operand = blank_operand(description.shape, description.dtype, False)
    if operand is not None:
        operand.source = description
    return operand


cdef Operand output_operand(value):
    cdef Operand operand = None
    if type(value) is Traced:
        value = (<Traced>value).for_writing()
    if type(value) is ndarray or not isinstance(value, numpy_scalar):
        operand = operand_for(value)
    if operand is None and isinstance(value, ndarray) and value.ndim > PC_MAX_DIMS:
        raise ValueError(f"out has {value.ndim} axes; the most is {PC_MAX_DIMS}")
    if operand is None:
        found = f"dtype {value.dtype}" if isinstance(value, ndarray) else type(value).__name__
        raise TypeError(f"out must be a writable array of numbers; got {found}")
    if operand.readonly:
        raise ValueError("out is read-only; it must be a writable array")
    if operand.is_converted and operand.low != operand.high:
        if not spans_meet(operand, operand_for(value)):
            raise TypeError(
                f"out must expose its own memory, but this {type(value).__name__} gives copies"
            )
    return operand


cdef void *spare_calls[2]


cdef inline Call take_call():
    cdef int index = 0 if spare_calls[0] else 1
    if not spare_calls[index]:
        return Call.__new__(Call)
    cdef Call call = <Call>spare_calls[index]
    Py_XDECREF(<PyObject *>spare_calls[index])
    spare_calls[index] = NULL
    return call


cdef inline void give_back(Call call) noexcept:
    call.clear()
    cdef int index = 1 if spare_calls[0] else 0
    if not spare_calls[index] and call.key.capacity < LONGEST_KEY:
        Py_INCREF(call)
        spare_calls[index] = <void *>call


def find_arrays(value):
    """The arrays in a value, in the order in which a call finds them."""
    hold_lock()
    cdef Call call = Call.__new__(Call)
    call.keeps_wrapped = True
    call.add(value, 0, False)
    return call.listed()


def find_numbers(value):
    """The numbers in a value that may vary, in the order of their registers."""
    hold_lock()
    cdef Call call = Call.__new__(Call)
    call.add(value, 0, True)
    return list_registers(&call.registers)
