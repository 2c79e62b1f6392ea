# What NumPy would do for a traced array, in a call on a device.

cdef inline bint is_called_on_device(Traced traced) except -1:
    return (
        type(traced.array) is not ndarray and traced.recording.runs
        and traced.as_operand().on_device
    )


cdef bint is_traced_scalar(value) except -1:
    """NumPy would have a scalar in its place, which an operator such as `+=` does not change."""
    if type(value) is not Traced or type((<Traced>value).array) is ndarray:
        return False
    cdef Traced traced = value
    if traced.is_argument or traced.owner is not None or traced.as_operand().view.ndim:
        return False
    return traced.operand.on_device or not traced.recording.runs


cdef indexed_on_device(Traced view, index):
    """A single element is a copy, so later writes leave it alone."""
    parts = index if type(index) is tuple else (index,)
    if view.shape or any([part is Ellipsis for part in parts]):
        return view
    element = call_composite("copy", (view,), {})
    return view if element is None else element


cdef outline_of(Traced traced):
    """Its shape and strides, with elements of no bytes."""
    array = traced.memory()
    return np.lib.stride_tricks.as_strided(without_values(()), array.shape, array.strides)


cdef Traced laid_out_on_device(Traced traced, tuple shape, tuple strides):
    array = device_side().view_of(traced.memory(), 0, shape, strides, traced.dtype)
    cdef Traced view = traced_array(traced.recording, array)
    view.owner, view.is_writable = traced.root(), traced.is_writable
    return view


cdef reshaped_on_device(Traced traced, tuple shape):
    """A view wherever the strides allow one, so that a write goes through it."""
    strides = outline_of(traced).reshape(shape).strides
    if not any(strides):  # NumPy has made a copy
        return built_in["reshape"](traced, shape)
    return laid_out_on_device(traced, shape, strides)


cdef int check_device_target(target, Operand operand) except -1:
    if type(target) is Traced and not (<Traced>target).is_writable:
        raise ValueError("the array that is written is read-only")
    if operand.readonly:
        raise ValueError("the array that is written is in a READ_ONLY buffer")
    if may_overlap_itself(operand):
        raise ValueError(
            f"the array that is written has strides {operand.strides}, so its elements may overlap"
            " each other; each needs its own memory"
        )
    return 0


cdef bint is_same_array(Traced traced, value) except -1:
    if type(value) is not Traced or (<Traced>value).array is None:
        return False
    return is_same_memory(operand_for(traced.settled()), (<Traced>value).as_operand())


cdef bint assign_on_device(Traced array, index, value, Traced spent) except -1:
    """`array[index] = value`, for a basic index."""
    cdef View view = array.as_view().indexed(index)
    if view is None:
        return check_index(array.shape, index)
    cdef Traced target = array.viewed(view)
    cdef Recording recording = fuser_of((target, value))
    if recording is None or not can_write(recording, target):
        return False
    if is_same_array(target, value):  # as at the end of `x[1:] += y`
        return True
    if type(value) in REAL_SCALARS:
        element = np.empty((), target.dtype)
        element[...] = value
        value = record_numpy_step(recording, "filled", (target, element[()]))
    else:
        value = record_numpy_step(recording, "assigned", (value, array.dtype, view.shape, "unsafe"))
    return write(recording, target, value, "no", spent)
