# Arrays as C sees them.

# In the order of pc_dtype.
DTYPES = tuple(map(np.dtype, [
    "uint8", "uint16", "int16", "int32", "float32", "float64", "bool",
    "int8", "uint32", "int64", "uint64", "float16", "complex64", "complex128",
]))

cdef object ndarray = np.ndarray
cdef void *dtype_objects[PC_C128 + 1]
cdef int64_t itemsizes[PC_C128 + 1]
for code, known in enumerate(DTYPES):
    dtype_objects[code], itemsizes[code] = <void *>known, known.itemsize
cdef bint array_fields_known = np.__version__.startswith(("1.", "2."))


# The start of NumPy's PyArrayObject, which its ABI fixes. Reading it is several times quicker than
# asking for a buffer.
cdef struct ArrayFields:
    PyObject head
    char *data
    int ndim
    Py_ssize_t *shape
    Py_ssize_t *strides
    void *base
    void *dtype
    int flags


cdef enum:
    ARRAY_WRITEABLE = 0x400

# The bits of `Layout`: what an array's layout offers, and what a pass may require.
cdef enum:
    NATIVE = 1
    DENSE_OR_BROADCAST_ROWS = 2
    DENSE_ROWS = 4
    DENSE_PIXELS = 8
    DENSE_ROWS_OR_COLUMNS = 16
    DENSE = 32
    EVERY_LAYOUT = 63


cdef inline int code_of(const void *dtype) noexcept:
    """The pc_dtype of one of NumPy's usual dtype objects, or -1."""
    cdef int code
    for code in range(PC_C128 + 1):
        if dtype == dtype_objects[code]:
            return code
    return -1


cdef inline int dtype_code(dtype) except -1:
    cdef int code = code_of(<void *>dtype)
    return code if code >= 0 else DTYPES.index(dtype)


cdef int dtype_of(const char *code, Py_ssize_t size) noexcept:
    """The pc_dtype for a struct format without its byte order, or -1."""
    if code[0] == b"Z" and code[1] in b"fd" and not code[2]:
        return PC_C64 if size == 8 else PC_C128 if size == 16 else -1
    if not code[0] or code[1]:
        return -1
    if code[0] in b"BHILQN":
        return (PC_U8 if size == 1 else PC_U16 if size == 2 else
                PC_U32 if size == 4 else PC_U64 if size == 8 else -1)
    if code[0] in b"bhilqn":
        return (PC_I8 if size == 1 else PC_I16 if size == 2 else
                PC_I32 if size == 4 else PC_I64 if size == 8 else -1)
    if code[0] in b"efd":
        return PC_F16 if size == 2 else PC_F32 if size == 4 else PC_F64 if size == 8 else -1
    return PC_BOOL if code[0] == b"?" and size == 1 else -1


@cython.final
@cython.freelist(8)
cdef class Operand:
    """One array, whose memory stays put while this object lives."""

    cdef pc_view view
    cdef readonly object source  # what the caller passed
    cdef bint readonly
    cdef int layout
    cdef uintptr_t low, high  # the bytes that it spans; equal if it is empty
    # The rest is unused for a plain ndarray.
    cdef bint is_special, swapped, on_device
    cdef bint is_converted  # the source has no buffer, and NumPy made an array of it
    # The ndarray or a memoryview, which the collector can see through, unlike a Py_buffer.
    cdef object hold
    cdef readonly object device_array
    cdef uintptr_t space  # on a device, the allocation that addresses count from
    cdef object memory, memory_id  # a device array's buffer, and what tells that from others
    cdef readonly int64_t offset  # in that buffer
    cdef readonly bint write_only

    @property
    def shape(self):
        return tuple([self.view.shape[axis] for axis in range(self.view.ndim)])

    @property
    def dtype(self):
        return DTYPES[self.view.dtype]

    @property
    def strides(self):
        return tuple([self.view.stride[axis] for axis in range(self.view.ndim)])

    @property
    def address(self):
        return <uintptr_t>self.view.data

    @property
    def constant(self):
        return self.view.constant

    cdef bint read_format(self, const Py_buffer *buffer) noexcept:
        cdef const char *code = buffer.format
        if not code:
            code = b"B"
        if code[0] in b"@=<>!^":
            self.swapped = buffer.itemsize > 1 and code[0] in b">!"
            code += 1
        cdef int dtype = dtype_of(code, buffer.itemsize)
        self.view.dtype = <pc_dtype>dtype
        self.view.itemsize = buffer.itemsize
        return dtype >= 0

    cdef void read_geometry(
        self, char *data, int ndim, const Py_ssize_t *shape, const Py_ssize_t *strides
    ) noexcept:
        cdef pc_view *view = &self.view
        cdef int64_t length, stride, dense = view.itemsize
        cdef uintptr_t address_bits = <uintptr_t>data
        cdef bint empty = False
        cdef int axis
        view.data, view.ndim = data, ndim
        self.low, self.high = address_bits, address_bits + view.itemsize
        for axis in range(view.ndim - 1, -1, -1):
            length = shape[axis]
            stride = strides[axis] if strides and length > 1 else dense
            view.shape[axis], view.stride[axis] = length, stride
            dense = length * stride
            address_bits |= stride
            empty |= length == 0
            if stride < 0:
                self.low += dense - stride
            else:
                self.high += dense - stride
        if empty:
            self.high, self.layout = self.low, EVERY_LAYOUT
            return
        self.layout = layout_of(view)
        if not self.swapped and not address_bits & (alignment_of(view) - 1):
            self.layout |= NATIVE

    cdef as_array(self):
        if self.device_array is not None:
            return device_side().outline(self)
        return np.asarray(self.hold if self.is_special else self.source)

    cdef str layout_fault(self, int required):
        cdef int missing = required & ~self.layout
        if missing & NATIVE:
            return "is byte-swapped" if self.swapped else "is not aligned"
        strides = self.strides
        if missing & DENSE:
            return f"has strides {strides}, so it is not contiguous"
        if missing & DENSE_PIXELS:
            return f"has strides {strides}, so its last two axes are not contiguous"
        if missing & DENSE_ROWS_OR_COLUMNS:
            return f"has strides {strides}, so neither of its last two axes is contiguous"
        return f"has strides {strides}, so its last axis is not contiguous"


cdef inline int alignment_of(const pc_view *view) noexcept:
    return view.itemsize // 2 if view.dtype in (PC_C64, PC_C128) else view.itemsize


cdef int layout_of(const pc_view *view) noexcept:
    cdef int axis, last = view.ndim - 1, layout = 0
    if last < 0 or view.stride[last] == view.itemsize:
        layout = DENSE_OR_BROADCAST_ROWS | DENSE_ROWS | DENSE_ROWS_OR_COLUMNS
        if last < 1 or view.stride[last - 1] == view.itemsize * view.shape[last]:
            layout |= DENSE_PIXELS | DENSE
        for axis in range(last - 1):
            if view.stride[axis] != view.stride[axis + 1] * view.shape[axis + 1]:
                layout &= ~DENSE
        return layout
    if view.stride[last] == 0:
        layout = DENSE_OR_BROADCAST_ROWS
    if last > 0 and (view.stride[last - 1] == view.itemsize or view.shape[last - 1] == 1):
        layout |= DENSE_ROWS_OR_COLUMNS
    return layout


cdef inline bint read_fields(Operand operand, const ArrayFields *array) noexcept:
    """False unless the array is a plain case."""
    if not array_fields_known or array.ndim > PC_MAX_DIMS or array.flags < 0:  # warns on writing
        return False
    cdef int code = code_of(array.dtype)
    if code < 0:
        return False
    operand.view.dtype, operand.view.itemsize = <pc_dtype>code, itemsizes[code]
    operand.readonly = not array.flags & ARRAY_WRITEABLE
    operand.read_geometry(array.data, array.ndim, array.shape, array.strides)
    return True


cdef Operand open_operand(source, exporter):
    """None if no kernel could take the array; the definition then says why."""
    cdef Operand operand = Operand.__new__(Operand)
    cdef Py_buffer buffer
    operand.source = source
    if type(exporter) is ndarray and read_fields(operand, <ArrayFields *><void *>exporter):
        if exporter is not source:
            operand.is_special, operand.hold = True, exporter
        return operand
    operand.is_special = True
    try:
        operand.hold = PyMemoryView_FromObject(exporter)
    except Exception:
        return None
    if get_buffer(operand.hold, &buffer, PyBUF_RECORDS_RO) < 0:
        PyErr_Clear()
        return None
    cdef bint usable = buffer.ndim <= PC_MAX_DIMS and operand.read_format(&buffer)
    if usable:
        operand.readonly = buffer.readonly
        operand.read_geometry(<char *>buffer.buf, buffer.ndim, buffer.shape, buffer.strides)
    PyBuffer_Release(&buffer)
    return operand if usable else None


cdef Operand operand_for(value):
    """None if the value is not an array that a kernel could take."""
    cdef Operand operand
    if type(value) is ndarray:
        return open_operand(value, value)
    if type(value) is Constant:
        array = (<Constant>value).array
        if type(array) is ndarray:
            operand = open_operand(value, array)
        else:
            operand = open_device_operand(value, array)
        if operand is not None:
            operand.view.constant = True
        return operand
    if PyObject_CheckBuffer(value):
        refuse_masked(value)
        return open_operand(value, value)
    if is_device_array(value):
        return open_device_operand(value, value)
    if hasattr(value, "__array_interface__") or hasattr(value, "__array__"):
        operand = open_operand(value, as_host_array(value))
        if operand is not None:
            operand.is_converted = True
        return operand
    return None


cdef Operand blank_operand(tuple shape, dtype, bint on_device):
    """One that has no memory. None if no kernel could take such an array."""
    cdef Operand operand = Operand.__new__(Operand)
    if dtype not in DTYPES:
        return None
    fill_dense_view(&operand.view, Tensor(shape, dtype, "an array"))
    operand.is_special, operand.on_device, operand.layout = True, on_device, EVERY_LAYOUT
    return operand


cdef inline bint same_shape(const pc_view *a, const pc_view *b) noexcept:
    return a.ndim == b.ndim and memcmp(a.shape, b.shape, a.ndim * sizeof(int64_t)) == 0
