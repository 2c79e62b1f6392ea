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


cdef reshaped_on_device(Traced traced, tuple shape):
    """A view wherever the strides allow one, so that a write goes through it."""
    array = traced.settled()
    nothing = without_values(())
    outline = np.lib.stride_tricks.as_strided(nothing, array.shape, array.strides)
    strides = outline.reshape(shape).strides
    if not any(strides):  # NumPy has copied its elements of no bytes
        return built_in["reshape"](traced, shape)
    cdef Traced view = traced_array(
        traced.recording, device_side().view_of(array, 0, shape, strides, array.dtype)
    )
    view.owner = traced.root()
    return view


cdef int check_device_target(array) except -1:
    cdef Operand operand = operand_for(array)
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
