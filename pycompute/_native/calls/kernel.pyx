cdef tuple NUMBER_TYPES = (int, float, np.number)


@cython.final
cdef class Binding:
    """A kernel's state. It is replaced whole, so a run keeps the arrays that it began with."""

    cdef Program program
    cdef list operands, packings
    cdef list maskable  # the arrays that may get a mask between runs, or None
    cdef tuple args
    cdef dict options
    cdef object result, input_key
    cdef object on_device  # what enqueues the runs, if the arrays are on a device


cdef Binding make_binding(Program program, list arguments, previous):
    cdef Binding binding = Binding.__new__(Binding)
    cdef Operand operand
    cdef int slot
    if program.plan.copied_argument:
        raise TypeError(
            f"{program.plan.copied_argument} is not an array, and a Kernel never copies;"
            " pass np.asarray(...) of it"
        )
    if program.plan.unlimited:
        raise ValueError(
            f"{program.plan.unlimited} must be a number, since a Kernel's lists have a fixed"
            " capacity; got None"
        )
    binding.program = program
    binding.operands = program.complete(arguments)
    for slot, operand in enumerate(binding.operands):
        if operand.exporter is not operand.source and not operand.view.constant:
            raise TypeError(
                f"{program.name(slot)} is a {type(operand.source).__name__}, which has no buffer,"
                " and a Kernel never copies; pass np.asarray(...) of it"
            )
        if not program.can_run_on(operand, slot):
            remedy = f"np.array(..., dtype='{operand.dtype}', order='C')"
            raise ValueError(
                f"{program.name(slot)} {operand.layout_fault(program.layouts[slot])}, and a Kernel"
                f" never copies; pass {'a C-order copy' if program.on_device else remedy} of it,"
                " or call the operation"
            )
    program.check_overlap(binding.operands)
    binding.maskable = [
        operand.source for operand in arguments if can_be_masked(operand.source)
    ] or None
    binding.packings = program.pack(binding.operands)
    binding.result = program.result(binding.operands)
    if program.on_device is not None:
        binding.on_device = program.on_device.bind(program, binding.operands, previous)
    return binding


cdef int check_replacement(Program program, int slot, Operand old, Operand new) except -1:
    if new.view.dtype != old.view.dtype:
        raise TypeError(f"{program.name(slot)} must stay {old.dtype}; got {new.dtype}")
    if not same_shape(&new.view, &old.view):
        raise ValueError(f"{program.name(slot)} must keep its shape {old.shape}; got {new.shape}")
    if (old.device_array is None) != (new.device_array is None):
        place = "the host" if old.device_array is None else "its device"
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


cdef int check_same_kind(name, old, new, bint positional) except -1:
    """Arrays replace arrays, and numbers replace inputs that are numbers."""
    if type(old) is ndarray and type(new) is ndarray:
        return 0
    if isinstance(old, Composite):
        if type(new) is not type(old) or new.dtype != old.dtype:
            raise TypeError(f"{name} must stay a {type(old).__name__} of {old.dtype}; got {new!r}")
        if new.shape != old.shape:
            raise ValueError(f"{name} must keep its shape {old.shape}; got {new.shape}")
        return 0
    arrays = len(find_arrays(old))
    if not arrays and not (positional and isinstance(old, NUMBER_TYPES)):
        raise TypeError(f"{name} is not an array, so bind cannot change it; configure again")
    if not arrays and not isinstance(new, NUMBER_TYPES):
        raise TypeError(f"{name} must stay a number; got {type(new).__name__}")
    if len(find_arrays(new)) != arrays:
        expected = "an array of numbers" if arrays == 1 else f"{arrays} arrays of numbers"
        raise TypeError(f"{name} must stay {expected}; got {type(new).__name__}")
    return 0


cdef tuple replace_inputs(OperationBase operation, Binding old, tuple inputs, dict named):
    """The configured call's arguments, with some of them swapped."""
    cdef list args = list(old.args)
    cdef dict options = dict(old.options)
    cdef tuple names = operation._positional_names(len(args))
    if len(inputs) > len(names):
        raise TypeError(f"bind takes at most the inputs {names}; got {len(inputs)}")
    for name, value in zip(names, inputs):
        if name in named:
            raise TypeError(f"bind got {name} both by position and by name")
        named[name] = value
    for name, value in named.items():
        if name in options:
            check_same_kind(name, options[name], value, name in names)
            options[name] = value
        elif name in names[:len(args)]:
            check_same_kind(name, args[names.index(name)], value, True)
            args[names.index(name)] = value
        else:
            raise TypeError(f"{name} is not among the inputs that the kernel was configured with")
    return tuple(args), options


cdef Window legal_part(Program program, window):
    """None for the whole."""
    if type(window) is not Window:
        raise TypeError(f"window must be a Window, such as k.window()[:8]; got {window!r}")
    if covers(&(<Window>window).box, &program.window.box):
        return None
    if not program.plan.parallelisable:
        raise ValueError(
            f"window must be the whole {program.window!r}, since the kernel is not"
            f" parallelisable; got {window!r}"
        )
    program.window.check_part(window)
    return window


cdef class Kernel:
    """An operation that is configured once, and then run on any window of its output."""

    cdef OperationBase operation
    cdef Binding binding

    def __init__(self, operation):
        if not isinstance(operation, OperationBase):
            raise TypeError(f"operation must be one such as pycompute.multiply; got {operation!r}")
        self.operation, self.binding = operation, None

    def __dealloc__(self):
        pc_trim_thread_scratch()

    cdef inline Binding configured(self):
        if self.binding is None:
            raise RuntimeError("the kernel is not configured; call configure() first")
        return self.binding

    def configure(self, *inputs, out=None, **options):
        """Check and plan the operation's own arguments, and keep the arrays.

        A missing `out` is allocated. A refusal leaves the kernel as it was.
        """
        if self.operation is None:
            raise RuntimeError("the kernel has no operation; call Kernel.__init__ first")
        cdef int isa = current_isa
        cdef Arguments arguments = collect_inputs(inputs, options, isa)
        if arguments.traced or is_tracing():
            raise TypeError("a Kernel takes real arrays; inside a pipeline, call the operation")
        input_key = arguments.key()
        if out is not None:
            arguments.add_outputs(out)
        cdef Program program = self.operation.program_for(arguments, inputs, options, out, isa)
        cdef Binding binding = make_binding(program, arguments.operands, None)
        binding.args, binding.options, binding.input_key = inputs, options, input_key
        self._accept(binding.on_device)
        self.binding = binding

    def _accept(self, on_device):
        """A subclass may refuse or adjust what `configure` is about to keep."""

    def _take_over(self, Kernel other):
        self.operation, self.binding = other.operation, other.binding

    @property
    def _on_device(self):
        return self.configured().on_device

    def bind(self, *inputs, out=None, **named):
        """Swap inputs, by position or name, and `out`; the others stay.

        Shapes, dtypes and contiguous axes must stay too. A refusal changes nothing.
        """
        cdef Binding old = self.configured()
        cdef Program program = old.program
        args, options = replace_inputs(self.operation, old, inputs, named)
        cdef Arguments arguments = collect_inputs(args, options, program.isa)
        input_key = arguments.key()
        if out is None:
            out = old.result
        arguments.add_outputs(out)
        cdef int index, first = len(program.captured)
        if first + len(arguments.operands) != program.c.operand_count:
            raise ValueError(f"out must keep its number of arrays, {len(program.output_types)}")
        for index, operand in enumerate(arguments.operands):
            check_replacement(program, first + index, old.operands[first + index], operand)
        # A number is part of the plan, so a new one needs another.
        if input_key is None or input_key != old.input_key:
            program = self.operation.program_for(arguments, args, options, out, program.isa)
        cdef Binding binding = make_binding(program, arguments.operands, old.on_device)
        binding.args, binding.options, binding.input_key = args, options, input_key
        self.binding = binding

    def run(self, window=None, queue=None):
        """Compute a window of the output, by default all of it, from the arrays as they are now.

        With device arrays it only enqueues, by default on the first one's queue, and returns the
        event.
        """
        cdef Binding binding = self.configured()
        cdef Window part = None if window is None else legal_part(binding.program, window)
        binding.program.check_guards()
        if binding.maskable is not None:
            for array in binding.maskable:
                refuse_masked(array)
        if binding.on_device is not None:
            return binding.on_device.run(part, queue)
        if queue is not None:
            raise TypeError("queue is for device arrays, but this kernel's are on the host")
        if part is None:
            binding.program.execute(binding.operands, binding.packings, NULL)
        elif not is_empty(&part.box):
            binding.program.execute(binding.operands, binding.packings, &part.box)

    @property
    def out(self):
        """What calling the operation would have returned."""
        return self.configured().result

    def window(self):
        """The largest window: one axis for each axis of the first output."""
        return self.configured().program.window

    def is_parallelisable(self):
        """Whether windows other than the largest are accepted."""
        return self.configured().program.plan.parallelisable

    def border_size(self):
        """How far from an output pixel the kernel reads. Callers never pad."""
        return self.configured().program.plan.border_size

    def __reduce__(self):
        raise TypeError("a Kernel holds arrays and cannot be copied or pickled; configure another")

    def __repr__(self):
        if self.binding is None:
            return f"<{type(self).__name__} of {self.operation!r}, not configured>"
        cdef Program program = self.binding.program
        place = self.binding.on_device or pc_isas[program.isa].name.decode()
        return (
            f"<{type(self).__name__} of {self.operation!r} on {place}:"
            f" {program.window!r}{self.operation._describe(program.plan, program.c.scratch)}>"
        )
