# Steps on transposed arrays. NumPy lays a result out as its operands are, and ours are in C order.
# So we turn the operands until they are too, and then turn the result back.

cdef enum:
    MOST_PLANES = 4  # that an expression stores its channels to in vectors

cdef str TRANSPOSED = "its arrays have their axes in different orders"


cdef bint is_in_row_order(const pc_view *view, bint skips_broadcasts) noexcept:
    cdef int64_t last = INT64_MAX
    cdef int axis
    for axis in range(view.ndim):
        if view.shape[axis] > 1 and (view.stride[axis] or not skips_broadcasts):
            if llabs(view.stride[axis]) > last:
                return False
            last = llabs(view.stride[axis])
    return True


cdef bint keeps_axis_order(View view) except -1:
    cdef int axis, last = -1
    for axis in range(0 if view is None or view.cut.reshapes else len(view.shape)):
        if view.shape[axis] > 1:
            if view.cut.axes[axis] < last:
                return False
            last = view.cut.axes[axis]
    return True


cdef inline bint is_host_array(value) except -1:
    return type(value) is ndarray or type(value) is Traced


cdef list ranks_in_base(View view):
    """A new axis comes after the rows, which can then still be read in strips."""
    return [0.5 if each is None else each for each in view.axes]


cdef list memory_order(tuple operands):
    """The axes from the outermost inwards, if the last refusal was for a transposed operand."""
    if not is_recording_calls() or (<Recording>context).reason is not TRANSPOSED:
        return None
    cdef list arrays = [each for each in operands if is_host_array(each)]
    shape = broadcast_shapes([each.shape for each in arrays])
    for array in arrays:
        if array.shape != shape:
            continue
        if type(array) is ndarray or (<Traced>array).has_host_values():
            ranks = [-abs(each) for each in own_array(<PyObject *>array).strides]
        elif (<Traced>array).view is not None and not (<Traced>array).view.cut.reshapes:
            ranks = ranks_in_base((<Traced>array).view)
        else:
            return None
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        return order if len(set(ranks)) == len(ranks) else None
    return None


cdef turned(value, list order):
    if not is_host_array(value) or not value.ndim:
        return value
    view = value[(None,) * (len(order) - value.ndim)] if value.ndim < len(order) else value
    view = view.transpose(order)
    return (<Traced>view).base if type(view) is Traced and is_whole_of_base(view) else view


cdef bint is_whole_of_base(Traced traced) except -1:
    cdef View view = traced.view
    if view is None or view.cut.reshapes or view.dtype is not None:
        return False
    cdef int axis
    for axis in range(len(view.shape)):
        if view.cut.axes[axis] != axis or view.cut.steps[axis] != 1:
            return False
    return view.shape == traced.base.shape


cdef tuple all_turned(tuple values, list order):
    return tuple([turned(each, order) for each in values])


cdef transposed_step(str name, tuple operands, tuple args):
    """The traced result, or None."""
    cdef list order = memory_order(operands)
    if order is None:
        return None
    result = ordered_step(name, all_turned(operands, order), all_turned(args, order))
    return None if result is None else result.transpose(np.argsort(order).tolist())


cdef list channels_last(Recording recording, value):
    """The axes in memory order, if the value is a pending image with its channels moved ahead.

    It is then best computed in that order, and stored to a target that is turned to match.
    """
    if type(value) is not Traced or (<Traced>value).recording is not recording:
        return None
    cdef Traced traced = value
    if not recording.runs or traced.has_memory() or traced.as_operand().on_device:
        return None
    if traced.view is None or traced.view.cut.reshapes or traced.ndim < 3:
        return None
    cdef int last = traced.ndim - 1
    cdef list order = sorted(range(last + 1), key=ranks_in_base(traced.view).__getitem__)
    return order if order[last - 1] == last and traced.shape[order[last]] <= MOST_PLANES else None


cdef Traced for_planes(Recording recording, Traced value, list order, dtype):
    """The turned value, as the result of an expression, which takes any target. Or None."""
    pixels = turned(value, order)
    return record_numpy_step(recording, "assigned", (pixels, dtype, pixels.shape, "unsafe"))


cdef Traced copy_to_planes(Traced array):
    """`array.copy()`, or None. No other name reaches the copy, so the write can wait."""
    cdef Recording recording = array.recording
    cdef list order = channels_last(recording, array) if context == <void *>recording else None
    cdef Traced value = None if order is None else for_planes(recording, array, order, array.dtype)
    if value is None:
        return None
    planes = empty(array.shape, array.dtype)
    recording.add_write(operand_for(planes.transpose(order)), recording.value_of(value))
    value.abandon()
    recording.flush_if_due()
    return traced_array(recording, planes)
