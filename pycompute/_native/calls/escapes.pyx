# Handing traced arrays to NumPy: what is recorded so far runs, and recording goes on afterwards.

cdef tuple SELF_CONTAINED = (
    type(None), int, float, complex, str, bytes, np.number, np.bool_, np.dtype
)


cdef by_numpy(function, tuple args, dict options=None):
    hold_lock()
    cdef list given = []
    cdef list real_args = [with_arrays(value, given, 1) for value in args]
    if is_recording_calls() and (<Recording>context).notes is not None:
        (<Recording>context).note_escape(function)
    options = with_arrays(options, given, 0) if options else None
    return with_traced(call_unlocked(function, real_args, options), given, 1)


def call_method(name, array, /, *args, **options):
    hold_lock()
    is_copy = name == "copy" and type(array) is Traced and not args and not options
    args = (array, *args)
    result = copy_to_planes(array) if is_copy else None
    if result is None:
        result = call_composite(name, args, options)
    if result is None:
        return by_numpy_quickly(getattr(ndarray, name, None), args, options)
    return result


cdef with_arrays(value, list given, int depth):
    """A copy of nested arguments, in which each traced array is its ndarray."""
    if type(value) is Traced:
        given.append(value)
        return (<Traced>value).for_numpy()
    if depth == MOST_NESTING or type(value) is ndarray or type(value) is float:
        return value
    if isinstance(value, (tuple, list)):
        before = len(given)
        items = [with_arrays(item, given, depth + 1) for item in value]
        return like(type(value), items) if len(given) > before else value
    if type(value) is dict:
        return {name: with_arrays(item, given, depth + 1) for name, item in value.items()}
    return value


cdef with_traced(result, list given, Py_ssize_t own_references):
    """A new array is traced unless it is small. Other results may expose the given ones' memory."""
    cdef Traced traced
    if type(result) is ndarray:
        for traced in given:
            if traced.array is result:
                return traced
        if reference_count(<PyObject *>result) <= own_references and can_trace(result):
            if not (<ArrayFields *><void *>result).base and is_recording_calls():
                is_small = bytes_in(result) <= LARGEST_SNAPSHOT
                return result if is_small else traced_array(<Recording>context, result)
    elif type(result) in REAL_SCALARS or isinstance(result, SELF_CONTAINED):
        return result
    elif isinstance(result, (tuple, list)):
        return like(type(result), [with_traced(item, given, 2) for item in result])
    for traced in given:
        traced.expose()
    return result


cdef inline bint can_trace(array) noexcept:
    """For an ndarray."""
    cdef const ArrayFields *fields = <ArrayFields *><void *>array
    return 0 < fields.ndim <= PC_MAX_DIMS and fields.flags >= 0 and code_of(fields.dtype) >= 0


cdef inline bint is_recording_calls() noexcept:
    return context and type(<object>context) is Recording and (<Recording>context).runs


cdef inline int flush_current() except -1:
    return (<Recording>context).flush() if is_recording_calls() else 0


cdef tuple user_place():
    """The line of the user's code that is running, and the library function that it calls."""
    frame, function = sys._getframe(), None
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in LIBRARIES:
        frame, function = frame.f_back, frame.f_code.co_name
    return (frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name), function


cdef int refuse_values(Recording recording) except -1:
    (file, line, caller), function = user_place()
    where = f"{caller} ({file}, line {line})"
    use = "" if function is None else f" for {function}"
    reason = "they are on a device" if recording.runs else "they are traced without values"
    raise TypeError(
        f"{where} needs the values of arrays{use}, but {reason}. Only a call on host arrays can"
        " hand them to Python or NumPy; configure, validate, devices and Dask take only what"
        " has a kernel"
    )


cdef tuple LIBRARIES = ("numpy", "scipy", "pycompute")


cdef with_results(result, int depth=0):
    """What a pipeline returns: ndarrays for traced arrays. Lists and dicts stay the same."""
    if type(result) is Traced:
        (<Traced>result).expose()
        return (<Traced>result).settled()
    if depth == MOST_NESTING:
        return result
    if type(result) is tuple or isinstance(result, tuple) and hasattr(result, "_fields"):
        return like(type(result), [with_results(item, depth + 1) for item in result])
    if isinstance(result, (list, dict)):
        for key, item in list(result.items() if isinstance(result, dict) else enumerate(result)):
            real = with_results(item, depth + 1)
            if real is not item:
                result[key] = real
    return result
