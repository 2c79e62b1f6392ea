# Kernels: a program that is bound to its arrays.

@cython.final
cdef class Binding:
    """A kernel's state. It is replaced whole, so a run keeps the arrays that it began with."""

    cdef Program program
    cdef Buffer memory  # of the frame
    cdef list operands, packings
    cdef pc_run frame
    cdef object result
    cdef DeviceBinding on_device  # what enqueues the runs, if the arrays are on a device
    # What each run checks first; each is None if it is empty:
    cdef list guards, maskable
    cdef list watched  # the 0-d arrays that count as numbers, with their bytes
    # For `bind`:
    cdef tuple args
    cdef dict options
    cdef int argument_arrays
    cdef object arguments  # of a pipeline: their key and their numbers
    cdef bytes registers  # of a pipeline

    def __dealloc__(self):
        free(self.memory.data)

    cdef inline Operand operand(self, int slot):
        return <Operand>self.operands[slot]

    cdef int set_result(self, nesting) except -1:
        outputs = self.operands[self.program.first_output:]
        self.result = nest(nesting, [(<Operand>operand).source for operand in outputs])
        return 0

    cdef bint is_stale(self) except -1:
        for array, kept in self.watched or ():
            if array.tobytes() != kept:
                return True
        return False

    cdef int check_replacements(self, Call call) except -1:
        cdef Program program = self.program
        cdef int slot, old_slot = 0
        if call.count - call.inputs != program.output_count:
            raise ValueError(f"out must keep its number of arrays, {program.output_count}")
        for slot in range(call.inputs):
            if not call.operand(slot).view.ndim:  # which may replace a number, as one may it
                continue
            while old_slot < self.argument_arrays and not self.operand(old_slot).view.ndim:
                old_slot += 1
            if old_slot == self.argument_arrays:
                raise TypeError("a number must stay a number; got an array")
            check_replacement(program, old_slot, self.operand(old_slot), call.operand(slot))
            old_slot += 1
        for slot in range(call.inputs, call.count):
            old_slot = slot - call.inputs + program.first_output
            check_replacement(program, old_slot, self.operand(old_slot), call.operand(slot))
        return 0


cdef Binding make_binding(Program program, Call call, Binding old, list guards):
    cdef Binding binding = Binding.__new__(Binding)
    cdef Operand operand
    cdef int slot
    binding.program, binding.guards, binding.argument_arrays = program, guards, call.inputs
    put_folded(program, call)
    binding.operands = call.listed()
    for slot in range(call.count):
        operand = call.operand(slot)
        if operand.is_special:
            refuse_copy_of(program, slot, operand)
            if can_be_masked(operand.source):
                binding.maskable = [*(binding.maskable or ()), operand.source]
        if not can_run_on(program, call, slot):
            remedy = f"np.array(..., dtype='{operand.dtype}', order='C')"
            raise ValueError(
                f"{program.name(slot)} {operand.layout_fault(program.layouts[slot])}, and a Kernel"
                f" never copies; pass {'a C-order copy' if operand.on_device else remedy} of it,"
                " or call the operation"
            )
    if call.wrapped_numbers is not None:
        binding.watched = [(array, array.tobytes()) for array in call.wrapped_numbers]
    if program.on_device is not None:
        binding.on_device = bind_on_device(
            program, binding.operands, call, None if old is None else old.on_device
        )
        return binding
    if program.packing_passes is not None:
        binding.packings = pack(program, call)
    lay_out(&binding.frame, program, call, binding.packings, &binding.memory)
    return binding


cdef int refuse_copy_of(Program program, int slot, Operand operand) except -1:
    if operand.is_converted:
        raise TypeError(
            f"{program.name(slot)} is a {type(operand.source).__name__}, which has no buffer,"
            " and a Kernel never copies; pass np.asarray(...) of it"
        )
    return 0


cdef int check_replacement(Program program, int slot, Operand old, Operand new) except -1:
    if new.view.dtype != old.view.dtype:
        raise TypeError(f"{program.name(slot)} must stay {old.dtype}; got {new.dtype}")
    if not same_shape(&new.view, &old.view):
        raise ValueError(f"{program.name(slot)} must keep its shape {old.shape}; got {new.shape}")
    if old.on_device != new.on_device:
        place = "its device" if old.on_device else "the host"
        raise TypeError(f"{program.name(slot)} must stay on {place}; configure again to move")
    if old.view.constant and not new.view.constant:
        raise TypeError(
            f"{program.name(slot)} is a constant, so it must be replaced by constant(...);"
            f" got {type(new.source).__name__}"
        )
    if program.layouts[slot] & DENSE_ROWS_OR_COLUMNS and (old.layout ^ new.layout) & DENSE_ROWS:
        raise ValueError(
            f"{program.name(slot)} must keep its contiguous axis, as in strides"
            f" {old.strides}; got {new.strides}"
        )
    return 0


cdef bint is_numeric(value) except -1:
    """A number, or a tuple that has numbers and no arrays."""
    if type(value) is float or type(value) is int:
        return True
    if type(value) is ndarray:
        return not value.ndim
    if isinstance(value, tuple):
        return any([is_numeric(item) for item in value]) and not any([
            find_arrays(item) for item in value if not is_numeric(item)
        ])
    return isinstance(value, (int, float, complex, numpy_number))


cdef int check_same_kind(name, old, new) except -1:
    """Arrays replace arrays, and numbers replace numbers."""
    if is_numeric(old) or old is None:
        if not is_numeric(new):
            raise TypeError(f"{name} must stay a number; got {type(new).__name__}")
    elif isinstance(old, Composite):
        if type(new) is not type(old) or new.dtype != old.dtype:
            raise TypeError(f"{name} must stay a {type(old).__name__} of {old.dtype}; got {new!r}")
        if new.shape != old.shape:
            raise ValueError(f"{name} must keep its shape {old.shape}; got {new.shape}")
    elif type(old) is not ndarray or type(new) is not ndarray:
        arrays = len(find_arrays(old))
        if not arrays:
            raise TypeError(f"{name} is no array or number, so bind cannot change it")
        if len(find_arrays(new)) != arrays:
            expected = "an array of numbers" if arrays == 1 else f"{arrays} arrays of numbers"
            raise TypeError(f"{name} must stay {expected}; got {type(new).__name__}")
    elif not new.ndim:
        raise ValueError(f"{name} must keep its shape {old.shape}; got ()")
    return 0


cdef tuple replace_inputs(OperationBase operation, Binding old, tuple inputs, dict named):
    """The configured call's arguments, with some of them swapped."""
    cdef list args = list(old.args)
    cdef dict options = old.options.copy()
    cdef tuple names = operation.positional_names(len(args))
    if len(inputs) > len(names):
        raise TypeError(f"bind takes at most the inputs {names}; got {len(inputs)}")
    for index in range(len(inputs)):
        if names[index] in named:
            raise TypeError(f"bind got {names[index]} both by position and by name")
        named[names[index]] = inputs[index]
    for name, value in named.items():
        if name in options:
            check_same_kind(name, options[name], value)
            options[name] = value
        elif name in names and names.index(name) < len(args):
            check_same_kind(name, args[names.index(name)], value)
            args[names.index(name)] = value
        elif operation.has_parameter(name) and is_numeric(value):
            options[name] = value
        else:
            raise TypeError(f"{name} is not among the inputs that the kernel was configured with")
    return tuple(args), options


cdef Window legal_part(Program program, window):
    """None for the whole."""
    if type(window) is not Window:
        raise TypeError(f"window must be a Window, such as k.window()[:8]; got {window!r}")
    cdef Window whole = program.window()
    if covers(&(<Window>window).box, &whole.box):
        return None
    if not program.parallelisable:
        raise ValueError(
            f"window must be the whole {whole!r}, since the kernel is not parallelisable;"
            f" got {window!r}"
        )
    whole.check_part(window)
    return window


cdef class Kernel:
    """An operation that is configured once, and then run on any window of its output."""

    cdef OperationBase operation
    cdef Binding binding

    def __init__(self, operation):
        hold_lock()
        if not isinstance(operation, OperationBase):
            raise TypeError(f"operation must be one such as pycompute.multiply; got {operation!r}")
        self.operation = operation
        self.keep(None)

    def __dealloc__(self):
        pc_trim_thread_scratch()

    cdef inline Binding configured(self):
        hold_lock()
        if self.binding is None:
            raise RuntimeError("the kernel is not configured; call configure() first")
        return self.binding

    cdef inline void keep(self, Binding binding) noexcept:
        _replaced, self.binding = self.binding, binding

    cdef Binding binding_for(self, Binding old, tuple args, dict options, out, int isa):
        if context:
            if not is_recording_calls():
                raise TypeError("a Kernel takes real arrays; inside a pipeline, call the operation")
            flush_current()
            args, options, out = with_results((args, options, out))
        cdef Binding binding = self.operation.bind_arguments(old, args, options, out, isa)
        binding.args, binding.options = args, options
        if binding.on_device is not None:
            binding.on_device.origin = origin_of(self.operation, args, options, isa)
        return binding

    def configure(self, *inputs, out=None, **options):
        """Check the operation's own arguments, and keep the arrays.

        A missing `out` is allocated. A refusal leaves the kernel as it was.
        """
        hold_lock()
        if self.operation is None:
            raise RuntimeError("the kernel has no operation; call Kernel.__init__ first")
        cdef Binding binding = self.binding_for(None, inputs, options, out, current_isa)
        self._accept(binding.on_device)
        self.keep(binding)

    def _accept(self, on_device):
        """A subclass may refuse or adjust what `configure` is about to keep."""

    def _take_over(self, Kernel other):
        hold_lock()
        self.operation = other.operation
        self.keep(other.binding)

    @property
    def _on_device(self):
        return self.configured().on_device

    @property
    def _program(self):
        return self.configured().program

    def bind(self, *inputs, out=None, **named):
        """Swap arrays, numbers and `out`, by position or name; the others stay.

        Shapes, dtypes and contiguous axes must stay too. A refusal changes nothing.
        """
        hold_lock()
        cdef Binding old = self.configured()
        args, options = replace_inputs(self.operation, old, inputs, named)
        out = old.result if out is None else out
        self.keep(self.binding_for(old, args, options, out, old.program.isa))

    def run(self, window=None, queue=None):
        """Compute a window of the output, by default all of it, from the arrays as they are now.

        With device arrays it only enqueues, by default on the first one's queue, and returns the
        event.
        """
        hold_lock()
        cdef Binding binding = self.configured()
        if context:
            flush_current()
        if binding.watched is not None and binding.is_stale():
            binding = self.binding_for(
                binding, binding.args, binding.options, binding.result, binding.program.isa
            )
            self.keep(binding)
        cdef Window part = None if window is None else legal_part(binding.program, window)
        if binding.guards is not None:
            for guard in binding.guards:
                guard()
        if binding.maskable is not None:
            for array in binding.maskable:
                refuse_masked(array)
        if binding.on_device is not None:
            return binding.on_device.run(part, queue)
        if queue is not None:
            raise TypeError("queue is for device arrays, but this kernel's are on the host")
        cdef pc_run frame = binding.frame
        if part is not None:
            frame.window = &part.box
        if part is None or not is_empty(&part.box):
            execute(binding.program, &frame)

    @property
    def out(self):
        """What calling the operation would have returned."""
        return self.configured().result

    def window(self):
        """The largest window: one axis for each axis of the first output."""
        hold_lock()
        return self.configured().program.window()

    def is_parallelisable(self):
        """Whether windows other than the largest are accepted."""
        return self.configured().program.parallelisable

    def border_size(self):
        """How far from an output pixel the kernel reads. Callers never pad."""
        return border_size(self.configured().program)

    def __reduce__(self):
        raise TypeError("a Kernel holds arrays and cannot be copied or pickled; configure another")

    def __repr__(self):
        hold_lock()
        if self.binding is None:
            return f"<{type(self).__name__} of {self.operation!r}, not configured>"
        cdef Program program = self.binding.program
        place = self.binding.on_device or pc_isas[program.isa].name.decode()
        return (
            f"<{type(self).__name__} of {self.operation!r} on {place}:"
            f" {program.window()!r}{self.operation._describe(program)}>"
        )
