# Writes into arrays. Each runs in one loop with the steps that lead up to it. That is at once, so
# that any other name for the same memory sees it in time, unless the function is sealed.

cdef frozenset OPERATOR_OPCODES = OPERATORS | ASSIGNMENTS


cdef Traced unnamed(value):
    """The value, if it is a traced array that will be gone after Python's current operator.

    Call it before taking any reference. Should it be mistaken, a later use of the array raises.
    """
    if type(value) is not Traced or reference_count(<PyObject *>value) > 1:
        return None
    cdef Traced traced = value
    if traced.base is not None and traced.base is traced.owner:  # the view may be its last name
        traced = traced.base if reference_count(<PyObject *>traced.base) == 2 else None
    if traced is None or not traced.is_awaited:
        return None
    if not is_running(OPERATOR_OPCODES):
        return None
    return None if stack_borrows and is_variable_of(sys._getframe(), value) else traced


cdef bint is_running(frozenset instructions) except -1:
    """Whether the innermost Python code is at one of these."""
    frame = sys._getframe()
    return frame.f_code.co_code[frame.f_lasti] in instructions


cdef bint is_variable_of(frame, value) except -1:
    if not frame.f_code.co_nlocals:  # its `f_locals` may be any mapping, and lends nothing
        return False
    return any([each is value for each in frame.f_locals.values()])


cdef bint can_write(Recording recording, target) except -1:
    """Gives it its values, unless it can simply come to stand for other ones."""
    array = target
    if type(target) is Traced:
        if (<Traced>target).is_replaceable():
            return True
        if not recording.runs:
            return False
        array = (<Traced>target).memory()
    if recording.runs and is_device_array(array):
        check_device_target(target, operand_for(array))
        recording.make_way_for(operand_for(array))
        return True
    if not recording.runs or type(array) is not ndarray or not can_trace(array):
        return False
    cdef Operand operand = operand_for(array)
    if may_overlap_itself(operand):
        return False
    recording.make_way_for(operand)
    if (<ArrayFields *><void *>array).flags & ARRAY_WRITEABLE:
        return True
    return type(target) is Traced and recording.has_locked(array)


cdef bint write(Recording recording, target, Traced value, str casting, Traced spent) except -1:
    """False if NumPy must do it. Nothing will ask for the values of `spent` afterwards."""
    if value is not None and (value.dtype != target.dtype or value.shape != target.shape):
        arguments = value, target.dtype, target.shape, casting
        value = record_numpy_step(recording, "assigned", arguments)
    if value is None:
        recording.flush_if_due()
        return False
    if type(target) is Traced and (<Traced>target).is_replaceable():
        (<Traced>target).take_over(value)
        recording.flush_if_due()
        return True
    array = (<Traced>target).array if type(target) is Traced else target
    recording.add_write(operand_for(array), recording.value_of(value))
    value.abandon()
    if spent is not None:
        spent.abandon()
    if recording.is_due or not can_wait(recording, target):
        recording.flush()
    return True


cdef bint can_wait(Recording recording, target) except -1:
    """A write to a part would seldom share its loop with the next."""
    if type(target) is not Traced:
        return False
    cdef Traced traced = target
    if traced.may_change_unseen() or traced.root().array is None:
        return False
    if not same_view(traced.as_operand(), traced.root().as_operand()):
        return False
    if not is_another_write_ahead():
        return False
    recording.has_consecutive_writes = True
    return recording.is_sealed


cdef bint write_transposed(target, str name, tuple operands, Traced spent) except -1:
    cdef list order = memory_order((target, *operands))
    if order is None or not is_host_array(target) or target.ndim != len(order):
        return False
    target, operands = turned(target, order), all_turned(operands, order)
    return fuser_of((target, *operands), True) is not None and write_ufunc(
        target, name, operands, spent
    )


cdef bint write_ufunc(target, str name, tuple operands, Traced spent) except -1:
    cdef Recording recording = fuser_of((target, *operands), True)
    if recording is None:
        return write_transposed(target, name, operands, spent)
    if not can_write(recording, target):
        return False
    value = record_numpy_step(recording, "ufunc", (name, *operands))
    return write(recording, target, value, "same_kind", spent)


cdef operate_in_place(str name, function, target, other):
    hold_lock()
    cdef Traced spent = unnamed(other)
    if is_small_step((target, other)):
        flush_current()
        return small_step(function, (target, other))
    if is_traced_scalar(target):
        return operate(name, function, (target, other))
    if write_ufunc(target, name, (target, other), spent):
        return target
    return by_numpy(function, (target, other))


cdef bint write_where(Traced target, mask, number, Traced spent) except -1:
    if type(number) not in (bool, int, float) or mask.dtype != bool or mask.shape != target.shape:
        return False
    cdef Recording recording = fuser_of((target, mask))
    if recording is None or not can_write(recording, target):
        return False
    try:
        element = np.array(number, target.dtype)[()]
    except (ValueError, OverflowError):
        return False
    value = record_numpy_step(recording, "where", (mask, element, target))
    return write(recording, target, value, "no", spent)


cdef bint write_planes(target, Traced value, list order, Traced spent) except -1:
    """`target` is turned already."""
    cdef Recording recording = fuser_of((turned(value, order),))
    if recording is None or is_device_array(target) or not can_write(recording, target):
        return False
    return write(recording, target, for_planes(recording, value, order, target.dtype), "no", spent)


cdef bint write_part(Traced array, index, Traced value, Traced spent) except -1:
    """Only a value that is yet to be computed gains by it."""
    if value.has_host_values() or not value.recording.runs:
        return False
    cdef View view = array.as_view().indexed(index)
    if view is None or not view.shape:
        return False
    target = array[index]
    cdef list order = channels_last(value.recording, value) if view.shape == value.shape else None
    if order is not None:
        return write_planes(turned(target, order), value, order, spent)
    cdef Recording recording = fuser_of((target, value))
    if recording is None or not can_write(recording, target):
        return False
    value = record_numpy_step(recording, "assigned", (value, target.dtype, view.shape, "unsafe"))
    return write(recording, target, value, "no", spent)


cdef bint is_being_shuffled(Traced array, index, value) except -1:
    """NumPy's `shuffle` swaps the rows of what is no real ndarray as a list's, which loses some."""
    if type(index) is not int:
        return False
    if type(value) is Traced:
        return (<Traced>value).owner is array.root() and not is_running(ASSIGNMENTS)
    if type(value) is not ndarray or type(array.array) is not ndarray or value.base is None:
        return False
    return not is_running(ASSIGNMENTS) and np.may_share_memory(array.array, value)


cdef int set_item(Traced array, index, value) except -1:
    hold_lock()
    if is_being_shuffled(array, index, value):
        raise TypeError(
            "a compiled function, such as NumPy's shuffle, moves the rows of a traced array; it"
            " needs the real one, so give it np.asarray(x)"
        )
    if type(index) is not Traced and is_called_on_device(array):
        if assign_on_device(array, index, value, unnamed(value)):
            return 0
    elif type(value) is Traced and (<Traced>value).array is None:
        if write_part(array, index, value, unnamed(value)):
            return 0
    elif type(index) is Traced and write_where(array, index, value, unnamed(index)):
        return 0
    if is_plain_index(index) and (is_host_array(value) or type(value) in REAL_SCALARS):
        array.for_numpy()[index] = (<Traced>value).for_numpy() if type(value) is Traced else value
    else:
        by_numpy(operator.setitem, (array, index, value))
    return 0
