# Steps on transposed arrays. NumPy lays a result out as its operands are, and ours are in C order.
# So we turn the operands until they are too, and then turn the result back.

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
            ranks = [-1 if each is None else each for each in (<Traced>array).view.axes]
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
