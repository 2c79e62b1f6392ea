# Recording NumPy's own functions as steps, where they have a kernel and fusing them pays.

cdef enum:
    LEAST_FUSED_ELEMENTS = 1 << 14  # NumPy is done with fewer before a step is recorded and run
    # Defining and lowering a step for new shapes takes as long as NumPy does for many elements.
    # A loop whose shapes keep changing runs up a debt, which it then works off in NumPy.
    ELEMENTS_PER_TEMPLATE = 1 << 20
    MOST_DEBT = 64 * ELEMENTS_PER_TEMPLATE
    SLOWER_REPAYMENT = 16  # by steps that are too small to pay for their own template

cdef dict numpy_steps = {}, composites_by_name = {}, ufunc_names = {}
numpy_operations, numpy_functions = numpy_steps, composites_by_name
cdef bint has_weak_numbers = np.__version__.startswith("2.")  # NumPy 1 promotes them by value
cdef object error_modes = np.geterr
cdef frozenset QUIET_MODES = frozenset(["ignore", "warn"])
cdef frozenset REAL_SCALARS = frozenset(
    [bool, int, float, type(None), *[dtype.type for dtype in DTYPES if dtype.kind != "c"]]
)


# Asking NumPy for its error modes takes as long as recording a step. It keeps them in an object
# that never changes, so we ask only when this variable has another one.
cdef object error_state = getattr(sys.modules.get("numpy._core.umath"), "_extobj_contextvar", None)
cdef object quiet_state = None


cdef bint are_errors_quiet() except -1:
    global quiet_state
    state = None if error_state is None else error_state.get(None) or error_state
    if state is None or state is not quiet_state:
        if not QUIET_MODES.issuperset(error_modes().values()):
            return False
        quiet_state = state
    return True


cdef Recording fuser_of(tuple operands, bint skips_broadcasts=False):
    """The recording that is to take a function of these arrays and numbers, or None.

    A ufunc `skips_broadcasts` when it lays out its result; a copy does not.
    """
    if not context or type(<object>context) is not Recording or not has_weak_numbers:
        return None
    cdef Recording recording = <Recording>context
    recording.reason = None
    if recording.runs and are_surely_small(operands):
        return recording.decline("its arrays are small")
    cdef int64_t lengths[PC_MAX_DIMS]
    cdef int axis, ndim = 0
    cdef bint is_pending = False, is_in_order = True, on_device = False
    cdef Traced traced
    cdef Operand operand
    for value in operands:
        if type(value) is Traced and (<Traced>value).recording is recording:
            traced = value
            if not traced.has_host_values():
                is_pending, is_in_order = True, is_in_order and keeps_axis_order(traced.view)
            operand = traced.as_operand()
        elif type(value) in REAL_SCALARS:
            continue
        elif type(value) is Constant:
            operand = operand_for(value)
        elif type(value) is ndarray and array_fields_known or is_device_array(value):
            operand = operand_for(value)
        else:
            return recording.decline("an argument is no plain array or real number")
        if operand is None or operand.swapped or operand.view.dtype > PC_F16:
            return recording.decline("it has no kernel for such an array")
        on_device |= operand.on_device
        is_in_order &= is_in_row_order(&operand.view, skips_broadcasts)
        for axis in range(operand.view.ndim):
            if axis >= ndim or lengths[axis] == 1:
                lengths[axis] = operand.view.shape[operand.view.ndim - 1 - axis]
        ndim = max(ndim, operand.view.ndim)
    if on_device or not recording.runs:  # NumPy is no choice
        return recording
    cdef double size = 1
    for axis in range(ndim):
        size *= lengths[axis]
    if not ndim or size < LEAST_FUSED_ELEMENTS and not is_pending:
        return recording.decline("its arrays are small")
    if not is_in_order:
        return recording.decline(TRANSPOSED)
    recording.small_steps = 0
    recording.lending_gain -= size if recording.has_lent else 0
    size /= 1 if size >= ELEMENTS_PER_TEMPLATE else SLOWER_REPAYMENT
    recording.debt = max(recording.debt - size, 0)
    if recording.debt > MOST_DEBT:
        return recording.decline("its shapes keep changing")
    if not are_errors_quiet():
        return recording.decline("np.errstate asks for floating-point errors")
    return recording


cdef Traced record_numpy_step(Recording recording, str name, tuple args, dict options=None):
    """None if it has no kernel. In a call that includes mistakes, which NumPy is to report."""
    cdef OperationBase operation = numpy_steps[name]
    cdef long long templates_before = templates_made
    cdef Call call = recording.step_call(operation, args, options)
    try:
        template = operation.template_for(call, args, options, None)
    except (NotImplementedError, TypeError, ValueError, OverflowError) as error:
        can_use_numpy = recording.runs and not any_on_device(call)
        if not can_use_numpy and not isinstance(error, NotImplementedError):
            raise
        return recording.decline(str(error))
    finally:
        recording.debt += ELEMENTS_PER_TEMPLATE * (templates_made - templates_before)
    return recording.add_call(operation, template, call, args, options)


cdef ordered_step(str name, tuple operands, tuple args):
    cdef Recording recording = fuser_of(operands, name in ("ufunc", "where", "clip"))
    if recording is None:
        return None
    result = record_numpy_step(recording, name, args)
    recording.flush_if_due()
    return result


cpdef fused_step(str name, tuple operands, tuple args):
    """The traced result of a step that reads these operands, or None."""
    hold_lock()
    result = ordered_step(name, operands, args)
    if result is None and name in ("ufunc", "where", "clip", "astype", "filled"):
        return transposed_step(name, operands, args)
    return result


cdef operate(str name, function, tuple operands):
    """What Python's `function` does, which for arrays is the ufunc of that name."""
    hold_lock()
    if is_small_step(operands):
        return small_step(function, operands)
    result = fused_step("ufunc", operands, (name, *operands))
    if result is None and name == "power":
        result = call_composite("signed_power", operands, {})
    return by_numpy(function, operands) if result is None else result


cdef str known_name(ufunc):
    """None unless the ufunc is NumPy's or SciPy's own."""
    name = ufunc_names.get(ufunc)
    if name is None:
        name, special = ufunc.__name__, sys.modules.get("scipy.special")
        if numpy_names.get(name) is not ufunc and getattr(special, name, None) is not ufunc:
            return None
        ufunc_names[ufunc] = name
    return name


cdef call_ufunc(ufunc, method, tuple inputs, dict options):
    hold_lock()
    cdef str name = known_name(ufunc)
    if method != "__call__":
        result = call_composite("reduce", (ufunc, *inputs), options) if method == "reduce" else None
        if method == "outer" and name is not None and not options:
            result = call_composite("ufunc_outer", (name, *inputs), options)
        return by_numpy(getattr(ufunc, method), inputs, options) if result is None else result
    if name is not None and not options and is_small_step(inputs):
        return small_step(ufunc, inputs)
    if ufunc is np.matmul and not options:
        return call_product(ufunc, inputs)
    is_known = name is not None and ufunc.signature is None
    if is_known and not options:
        return operate(name, ufunc, inputs)
    if is_known and len(options) == 1 and len(options.get(OUT, ())) == 1:
        if write_ufunc(options[OUT][0], name, inputs, None):
            return options[OUT][0]
    return by_numpy(ufunc, inputs, options)


cdef call_composite(str name, tuple args, dict options):
    """For a method, or NumPy's function of the same name. None leaves it to NumPy."""
    composite = composites_by_name.get(name)
    if composite is None or not context or type(<object>context) is not Recording:
        return None
    cdef Recording recording = <Recording>context
    if recording.runs and are_surely_small(args) and not may_grow(name, args):
        return recording.decline("its arrays are small")
    if options.get(OUT) is not None:
        return None
    cdef double debt = recording.debt
    cdef long long templates_before = templates_made
    try:
        return composite(*args, **without_out(options))
    except (TypeError, ValueError, IndexError, OverflowError, AttributeError) as error:
        if isinstance(error, (ValueError, IndexError)) and not can_leave_to_numpy(recording, args):
            raise
        return recording.decline("it has no kernel for these arguments")
    finally:
        if templates_made > templates_before:
            recording.debt = debt + ELEMENTS_PER_TEMPLATE * (templates_made - templates_before)


cdef bint may_grow(str name, tuple args) except -1:
    """Whether the result can be far larger than the arguments, broadcast together."""
    if name == "take" or name == "indexed":
        return len(args) > 0 and getattr(args[0], "ndim", 0) > 1
    return name == "outer"


cdef bint can_leave_to_numpy(Recording recording, tuple args) except -1:
    return recording.runs and not any(
        [type(each) is Traced and each.__class__ is not ndarray for each in args]
    )


cdef call_product(function, tuple operands):
    hold_lock()
    if is_small_step(operands):
        return small_step(function, operands)
    result = call_composite("matmul", operands, {})
    return by_numpy(function, operands) if result is None else result


def can_fuse(tuple operands, *, bint only_if_pending=False):
    """`only_if_pending` prefers NumPy where it has all the values at hand."""
    hold_lock()
    cdef Recording recording = <Recording>context
    if only_if_pending and recording.runs and not any([needs_kernel(each) for each in operands]):
        recording.decline("there is nothing to fuse it with")
        return False
    return fuser_of(operands) is not None


cdef bint needs_kernel(value) except -1:
    return not (<Traced>value).has_host_values() if type(value) is Traced else False


def fused_reduction(str name, Traced array not None, axis, dict options):
    """In a call, the reduction of a whole array is done at once, and gives a real NumPy scalar."""
    hold_lock()
    cdef Recording recording = <Recording>context
    cdef Traced result = record_numpy_step(recording, "reduction", (name, array, axis), options)
    if result is None or result.operand.view.ndim or result.operand.on_device or not recording.runs:
        recording.flush_if_due()
        return result
    recording.flush_sparing(array)
    return result.settled()[()]
