# Device arrays. The OpenCL back end, and so pyopencl, is imported when the first one arrives.

# From the OpenCL specification.
cdef enum:
    CL_MEM_WRITE_ONLY = 2, CL_MEM_READ_ONLY = 4, CL_MEM_USE_HOST_PTR = 8
cdef object CL_MEM_FLAGS = 0x1101, CL_MEM_SIZE = 0x1102, CL_MEM_ASSOCIATED_MEMOBJECT = 0x1107

cdef enum:
    FIRST_ADDRESS = 64  # of any buffer: aligned for every vector, and not null, which NumPy refuses
    SHARED_SPACE = 1  # of memory that has real addresses

cdef object bridge = None, cl = None, forks = None
cdef object device_array_type = None, buffer_type = None, get_info = None, enqueue_kernel = None


cpdef device_side():
    global bridge, cl, forks, device_array_type, buffer_type, get_info, enqueue_kernel
    hold_lock()
    if bridge is None:
        from pycompute._backends.opencl import bridge as module
        from pycompute._process import forks
        cl, device_array_type = sys.modules["pyopencl"], sys.modules["pyopencl.array"].Array
        buffer_type, get_info = cl.Buffer, cl.MemoryObjectHolder.get_info
        enqueue_kernel = cl.enqueue_nd_range_kernel
        bridge = module
    return bridge


cpdef bint is_device_array(value) except -1:
    if type(value) is device_array_type:
        return True
    if type(value) in (ndarray, float, int, str, Traced):
        return False
    arrays = sys.modules.get("pyopencl.array")
    return arrays is not None and isinstance(value, arrays.Array)


cdef inline int check_not_forked() except -1:
    if forks.opencl_lost:
        forks.check_opencl()
    return 0


cdef Operand open_device_operand(source, array):
    """It gets an address within its allocation, so that it gets the checks of host arrays."""
    cdef Operand operand = Operand.__new__(Operand)
    cdef Py_ssize_t shape[PC_MAX_DIMS]
    cdef Py_ssize_t strides[PC_MAX_DIMS]
    device_side()
    check_not_forked()
    dtype = array.dtype
    if code_of(<void *>dtype) < 0 and dtype not in DTYPES:
        raise TypeError(f"a device array must hold numbers in native byte order; got {dtype}")
    cdef tuple lengths = tuple(array.shape), steps = tuple(array.strides)
    cdef int axis, ndim = len(lengths)
    if ndim > PC_MAX_DIMS:
        raise ValueError(f"a device array has {ndim} axes; the most is {PC_MAX_DIMS}")
    if len(steps) != ndim:
        raise ValueError(f"a device array has shape {lengths}, but strides {steps}")
    operand.source, operand.device_array, operand.memory = source, array, array.base_data
    operand.is_special = operand.on_device = True
    operand.view.dtype = <pc_dtype>dtype_code(dtype)
    operand.view.itemsize = itemsizes[<int>operand.view.dtype]
    operand.offset = array.offset
    cdef double span, first = operand.offset, stop = first + operand.view.itemsize
    cdef bint is_empty = False
    for axis in range(ndim):
        shape[axis], strides[axis] = lengths[axis], steps[axis]
        is_empty |= shape[axis] == 0
        span = <double>(shape[axis] - 1) * strides[axis]
        first, stop = first + min(span, 0), stop + max(span, 0)
    cdef uintptr_t address = FIRST_ADDRESS
    if is_empty:
        operand.space, operand.memory_id = SHARED_SPACE, memory_id(array)
    elif first < 0 or stop > <double>size_of(operand.memory):
        raise ValueError(
            f"a device array of shape {lengths}, strides {steps} and offset {operand.offset}"
            f" reaches outside its buffer of {operand.memory.size} bytes"
        )
    else:
        address = locate_memory(operand) + operand.offset
    operand.read_geometry(<char *>address, ndim, shape, strides)
    return operand


cdef inline size_of(memory):
    """`size` is slower, but is what was asked for where a pool has rounded it up."""
    return get_info(memory, CL_MEM_SIZE) if type(memory) is buffer_type else memory.size


cdef uintptr_t locate_memory(Operand operand) except? 0:
    """Sets the operand's space and permissions, and returns where its buffer starts in that."""
    memory = operand.memory
    if type(memory) is not buffer_type and not isinstance(memory, cl.MemoryObjectHolder):
        operand.space, operand.memory_id = SHARED_SPACE, memory.svm_ptr
        return operand.memory_id
    cdef long long flags = get_info(memory, CL_MEM_FLAGS)
    operand.readonly = flags & CL_MEM_READ_ONLY != 0
    operand.write_only = flags & CL_MEM_WRITE_ONLY != 0
    operand.memory_id = memory.int_ptr
    if flags & CL_MEM_USE_HOST_PTR:
        # A device may work on an aligned copy of the memory, or on the memory itself.
        if operand.offset % alignment_of(&operand.view):
            raise ValueError(
                "a device array is not aligned; its offset must be a multiple of"
                f" {alignment_of(&operand.view)} bytes, and is {operand.offset}"
            )
        operand.space = SHARED_SPACE
        return memory.get_host_array((1,), np.uint8).ctypes.data
    parent = get_info(memory, CL_MEM_ASSOCIATED_MEMOBJECT)
    if parent is None:
        operand.space = <intptr_t>operand.memory_id
        return FIRST_ADDRESS
    operand.space = <intptr_t>parent.int_ptr
    return FIRST_ADDRESS + memory.offset


cdef memory_id(array):
    """Equal for arrays of one buffer. An empty array has none, and goes by its list of events."""
    memory = array.base_data
    return getattr(memory, "int_ptr", 0) or getattr(memory, "svm_ptr", 0) or id(array.events)


cpdef leading_array(list operands):
    """The first device array that has a queue, or else the first."""
    cdef Operand operand
    first = None
    for operand in operands:
        if operand.device_array is not None:
            if operand.device_array.queue is not None:
                return operand.device_array
            if first is None:
                first = operand.device_array
    return first
