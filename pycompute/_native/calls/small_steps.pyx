# The short way to NumPy, for the steps of a Python loop over rows.
#
# Even that takes about as long as NumPy's own work. So after a long run of such steps, small views
# are lent out as plain arrays. A later step that reads their memory must then run at once, and an
# operation stops lending if that costs it more.

cdef enum:
    SMALL_STEPS_BEFORE_LENDING = 512
    ELEMENTS_PER_LENT_VIEW = 1024  # whose fusing saves as much time


cdef bint are_surely_small(tuple operands) except -1:
    """Whether they are numbers, and arrays with values that broadcast to too few for fusing."""
    cdef int64_t lengths[PC_MAX_DIMS]
    cdef const ArrayFields *fields
    cdef Py_ssize_t index, length
    cdef int axis, ndim = 0
    cdef double size = 1
    for index in range(PyTuple_Size(operands)):
        array = own_array(PyTuple_GetItem(operands, index))
        if type(array) is not ndarray or not array_fields_known:
            if array is None and <object>PyTuple_GetItem(operands, index) is not None:
                return False
            if type(array) is float or type(array) in REAL_SCALARS:
                continue
            return False
        fields = <ArrayFields *><void *>array
        if fields.ndim > PC_MAX_DIMS:
            return False
        for axis in range(fields.ndim):
            length = fields.shape[fields.ndim - 1 - axis]
            lengths[axis] = length if axis >= ndim else max(length, lengths[axis])
        ndim = max(ndim, fields.ndim)
    for axis in range(ndim):
        size *= lengths[axis]
    return size < LEAST_FUSED_ELEMENTS


cdef inline own_array(PyObject *value):
    """None for a traced array without values, or of another call."""
    if type(<object>value) is not Traced:
        return <object>value
    return (<Traced>value).array if <void *>(<Traced>value).recording == context else None


cdef inline bint is_small_step(tuple operands) except -1:
    if not is_recording_calls() or (<Recording>context).notes is not None:
        return False
    if (<Recording>context).writes is not None:
        return False
    return 0 < PyTuple_Size(operands) < 3 and are_surely_small(operands)


cdef small_step(function, tuple operands):
    """What is recorded goes on waiting, so a function that may write needs a flush first."""
    cdef PyObject *first = PyTuple_GetItem(operands, 0)
    (<Recording>context).small_steps += 1
    if PyTuple_Size(operands) == 1:
        result = function(own_array(first))
    else:
        result = function(own_array(first), own_array(PyTuple_GetItem(operands, 1)))
    if type(result) is not ndarray:
        if type(result) in REAL_SCALARS:
            return result
    elif result is own_array(first):
        return <object>first
    elif reference_count(<PyObject *>result) == 1 and not (<ArrayFields *><void *>result).base:
        if bytes_in(result) <= LARGEST_SNAPSHOT:
            return result
    return with_traced(result, [each for each in operands if type(each) is Traced], 1)


cdef inline bint lend(Traced array, view) except -1:
    """Whether the view of it is to stay a plain array."""
    cdef Recording recording = array.recording
    if recording.small_steps < SMALL_STEPS_BEFORE_LENDING or not recording.may_lend:
        return False
    cdef const ArrayFields *fields = <ArrayFields *><void *>view
    cdef Py_ssize_t size = 1
    cdef int axis
    for axis in range(fields.ndim):
        size *= fields.shape[axis]
    if size >= LEAST_FUSED_ELEMENTS:
        return False
    recording.flush()
    array.expose()
    recording.has_lent = True
    recording.lending_gain += ELEMENTS_PER_LENT_VIEW
    return True


cdef by_numpy_quickly(function, tuple args, dict options):
    """`by_numpy`, for a function that may well be called on small arrays."""
    if options or not is_small_step(args):
        return by_numpy(function, args, options)
    flush_current()
    return small_step(function, args)
