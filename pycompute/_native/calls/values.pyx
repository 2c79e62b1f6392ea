# For NumPy's functions that need values on the way, such as the count of a mask.

def is_computed(value):
    """Whether it is an array whose values are on the host, in a call."""
    hold_lock()
    if not is_recording_calls():
        return False
    return (<Traced>value).has_host_values() if type(value) is Traced else type(value) is ndarray


def values_of(value):
    """The host or device array behind it, which is computed if need be. None outside a call."""
    hold_lock()
    if not is_recording_calls():
        return None
    return (<Traced>value).settled() if type(value) is Traced else value


def device_array_near(value):
    """A device array in the same context as the value, or None if that is on the host."""
    hold_lock()
    if type(value) is Constant:
        value = (<Constant>value).array
    if type(value) is not Traced:
        return value if is_device_array(value) else None
    cdef Traced traced = value
    if not traced.as_operand().on_device:
        return None
    if traced.root().array is not None:
        return traced.root().array
    return leading_array(traced.recording.call.listed())


def is_recording():
    """Whether a pipeline's function is running, for a call or not."""
    return context != NULL and type(<object>context) is Recording


def step_now(str name, *args, **options):
    """Runs a step on computed arrays, while those that are recorded go on waiting to be fused.

    None if it has no kernel.
    """
    hold_lock()
    cdef Recording recording = <Recording>context
    cdef OperationBase operation = numpy_steps[name]
    args = tuple([(<Traced>each).settled() if type(each) is Traced else each for each in args])
    try:
        if recording.notes is None:
            result = operation.call_now(args, options, None)
        else:
            result = (<PipelineBase>PipelineBase(operation)).call_recorded(
                args, options, None, recording.notes
            )
    except NotImplementedError as error:
        return recording.decline(str(error))
    if type(result) is not ndarray or not can_trace(result) or bytes_in(result) <= LARGEST_SNAPSHOT:
        return result
    return traced_array(recording, result)


def decline(str reason):
    """Gives None, and tells `explain` why NumPy is to do the step."""
    hold_lock()
    return (<Recording>context).decline(reason)
