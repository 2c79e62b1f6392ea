# Calling a built-in operation: finding its template and its program, and running that.

cdef enum:
    MOST_ARRAYS = 10_000  # of one call

cdef long long operations_made = 0
cdef object OUT = sys.intern("out")
# A vector for one of these parameters means the tuple of its values, and is no operand.
cdef frozenset SETTINGS = frozenset(["shape", "size", "grid", "sigma", "border_value", "widths"])


cdef class OperationBase:
    """What can be called, validated and configured. A subclass adds the `_` methods."""

    cdef readonly object _function
    cdef public bint _runs_whole  # it is never configured, so no window cuts it
    cdef public bint _is_inexact  # a pipeline whose layers may be merged
    cdef long long serial
    cdef tuple known_names, settings
    cdef frozenset known_parameters
    cdef Buffer last_key
    cdef Variants last_variants

    def __init__(self, function, OperationBase unbound=None):
        global operations_made
        hold_lock()
        operations_made += 1
        self._function = function
        self.serial = operations_made if unbound is None else unbound.serial
        self._is_inexact = unbound is not None and unbound._is_inexact

    def __dealloc__(self):
        free(self.last_key.data)

    cdef tuple positional_names(self, Py_ssize_t count):
        if self.known_names is None or len(self.known_names) < count:
            names = self._positional_names(count)
            _replaced, self.known_names = self.known_names, names
        return self.known_names

    cdef bint has_parameter(self, name) except -1:
        if self.known_parameters is None:
            self.known_parameters = frozenset(self._signature.parameters)
        return name in self.known_parameters

    cdef inline bint has_array_setting(self, tuple args, dict options) except -1:
        cdef Py_ssize_t index
        if self.settings is None:
            self.settings = tuple([name for name in SETTINGS if self.has_parameter(name)])
        if not self.settings:
            return False
        for index in range(1, len(args)):
            if is_vector(args[index]):
                return True
        for name in self.settings if options else ():
            if is_vector(options.get(name)):
                return True
        return False

    cdef tuple with_plain_settings(self, tuple args, dict options):
        names = (*self.positional_names(len(args)), *[None] * len(args))
        return (
            tuple([plain_setting(name, value) for name, value in zip(names, args)]),
            options and {name: plain_setting(name, value) for name, value in options.items()},
        )

    cdef call(self, tuple args, dict options, out):
        """`options` is None or the caller's own dict, which may still hold `out`."""
        if self.has_array_setting(args, options):
            args, options = self.with_plain_settings(args, options)
        if not context:
            return self.call_now(args, options, out)
        if type(<object>context) is Template:
            return self._function(*args, **without_out(options))
        return (<Recording>context).record(self, args, options, out)

    cdef call_now(self, tuple args, dict options, out):
        cdef Call call = take_call()
        call.add_arguments(args, options, self.serial << 8 | current_isa)
        if out is not None:
            call.add_outputs(out, 0)
        cdef Template template = self.template_for(call, args, options, out)
        cdef Program program = self.program_for(template, call, args, options, current_isa)
        if out is None:
            program.put_outputs(call)
        put_captured(template, call)
        if out is not None:
            check_overlap(program, call, False)
        template.check_guards()
        run(program, call)
        if template.assemble is None:
            result = output_of(call, call.inputs)
        else:
            result = assembled(template, call, out is None)
        give_back(call)
        if template.unlimited is not None and (longer := template.with_room(result, options)):
            return self.call_now(args, longer, None)
        return result

    cdef inline Template template_for(self, Call call, tuple args, dict options, out):
        """Adds its formula's results to the call's registers."""
        cdef Variants variants = self.last_variants
        if variants is None or not have_same_bytes(&call.key, &self.last_key):
            variants = self.variants_for(call)
        template = None if variants is None else variants.find(&call.registers)
        if template is None:
            template = self.define(call, args, options, out)
            if variants is not None and (<Template>template).reusable:
                variants.add(template)
                cache_for(call).count((<Template>template).weight)
        return <Template>template

    cdef Variants variants_for(self, Call call):
        if call.is_opaque or call.key.used > LONGEST_KEY:
            return None
        cdef Variants variants = cache_for(call).entry(bytes_of(&call.key))
        if variants.named_in_key is None:
            variants.named_in_key = call.named_in_key
        if call.composite is None:
            _replaced, self.last_variants, self.last_key.used = self.last_variants, None, 0
            append_bytes(&self.last_key, call.key.data, call.key.used)
            self.last_variants = variants
        return variants

    cdef Template define(self, Call call, tuple args, dict options, out):
        global context
        if call.count > MOST_ARRAYS:
            raise ValueError(f"the call has {call.count} arrays; the most is {MOST_ARRAYS}")
        cdef Template template = Template.__new__(Template)
        cdef DefinitionArguments stand_ins = DefinitionArguments.__new__(DefinitionArguments)
        template.formula = Formula(call.registers.used >> 3)
        stand_ins.call, stand_ins.template, stand_ins.sequences = call, template, []
        cdef void *outer = context
        cdef fenv_t mode
        cdef list given = template.inputs
        fegetenv(&mode)
        try:
            fesetenv(FE_DFL_ENV)  # what is kept must not show this thread's flush-to-zero
            traced_args, traced_options = stand_ins.replace_arguments(self, args, options)
            traced_out = None if out is None else stand_ins.replace(OUT, out)
            if out is not None and self.has_parameter(OUT):
                traced_options[OUT] = traced_out
            template.inputs, context = given[:call.inputs], <void *>template
            template.seal(self._function(*traced_args, **traced_options))
            stand_ins.find_copied_lists()
            if not template.formula.extend_registers(&call.registers):
                raise AssertionError("a formula refuses the numbers that it was made for")
        except TypeError as error:
            self._add_usage(error, args, without_out(options))
            raise
        finally:
            context = outer
            fesetenv(&mode)
            for tensor in given:
                (<Tensor>tensor).source = None
        if call.composite is None:  # a composite's arrays would live on anyway
            template.weight += sum([(<Tensor>tensor).nbytes for tensor in template.captured])
        template.on_device = is_on_device(given + template.captured)
        if out is not None or template.on_device:
            template.refuse_unlimited()
        if out is not None:
            check_outputs(leaves_of(traced_out, []), template.outputs)
        return template

    cdef inline Program program_for(
        self, Template template, Call call, tuple args, dict options, int isa
    ):
        program = template.programs.find(&call.registers)
        if program is None:
            origin = origin_of(self, args, options, isa)
            program = program_of_step(template, call, origin)
        return <Program>program

    cdef Binding bind_arguments(self, Binding old, tuple args, dict options, out, int isa):
        """`old` is what a kernel has now, if the arrays must be like its own.

        A 0-d array is an operand where it can be, since another kernel may write it later.
        """
        if self.has_array_setting(args, options):
            args, options = self.with_plain_settings(args, options)
        try:
            return self.bind_as(True, old, args, options, out, isa)
        except TypeError:
            if not has_wrapped_number(args, options):
                raise
        return self.bind_as(False, old, args, options, out, isa)

    cdef Binding bind_as(
        self, bint keeps_wrapped, Binding old, tuple args, dict options, out, int isa
    ):
        cdef Call call = take_call()
        call.keeps_wrapped = keeps_wrapped
        call.add_arguments(args, options, self.serial << 8 | isa)
        if out is not None:
            call.add_outputs(out, 0)
        if old is not None:
            old.check_replacements(call)
        cdef Template template = self.template_for(call, args, options, out)
        refuse_copies(template)
        cdef Program program = self.program_for(template, call, args, options, isa)
        if out is None:
            program.put_outputs(call)
        put_captured(template, call)
        check_overlap(program, call, False)
        cdef Binding binding = make_binding(program, call, old, template.guards)
        binding.result = (
            call.operand(call.inputs).source if template.assemble is None
            else assembled(template, call, False)
        )
        give_back(call)
        return binding

    def _validate(self, tuple args, dict options):
        """The result, with a tensor for each array."""
        hold_lock()
        args, options = self.with_plain_settings(args, options)
        cdef Call call = Call.__new__(Call)
        out = options.get(OUT)
        call.takes_descriptions = call.keeps_traced = True
        call.add_arguments(args, options, 0)
        if out is not None:
            call.add_outputs(out, 0)
        cdef Template template = self.define(call, args, options, out)
        template.refuse_unlimited()
        return (template.assemble or operator.itemgetter(0))(template.outputs)


cdef inline bint is_vector(value) except -1:
    return (type(value) is ndarray or type(value) is Traced) and value.ndim == 1


cdef plain_setting(name, value):
    return tuple(value.tolist()) if name in SETTINGS and is_vector(value) else value


cdef call_operation(PyObject *operation, PyObject *args, PyObject *options):
    """`Calling` is only ever a base of an `OperationBase`."""
    hold_lock()
    if not options:
        return (<OperationBase>operation).call(<tuple>args, None, None)
    cdef PyObject *out = PyDict_GetItem(<object>options, OUT)
    return (<OperationBase>operation).call(<tuple>args, <dict>options, <object>out if out else None)


# Cython's own `__call__` copies the keywords, which takes a sixth of a tiny call.
cdef PyType_Slot call_slots[2]
call_slots[0], call_slots[1] = PyType_Slot(Py_tp_call, <void *>call_operation), PyType_Slot(0, NULL)
cdef PyType_Spec call_spec
call_spec.name, call_spec.flags = b"pycompute._pycompute.Calling", Py_TPFLAGS_BASETYPE
call_spec.slots = &call_slots[0]
Calling = PyType_FromSpec(&call_spec)


cdef dict without_out(dict options):
    if options is None:
        return {}
    if OUT not in options:
        return options
    return {name: value for name, value in options.items() if name != OUT}


cdef inline Cache cache_for(Call call):
    return shared_cache if call.composite is None else call.composite.cache


cdef inline int put_captured(Template template, Call call) except -1:
    if template.has_captured:
        for operand in template.own_operands:
            call.put(<Operand>operand, None)
    return 0


cdef Program program_of_step(Template template, Call call, Origin origin):
    cdef Graph graph = Graph(Formula(call.registers.used >> 3))
    origin.formula = template.formula
    graph.inputs = [(<Tensor>tensor).like() for tensor in template.inputs]
    graph.captured = [(<Tensor>tensor).like() for tensor in template.captured]
    graph.outputs = graph.add_step(
        template, graph.inputs + graph.captured, 0, <double *>call.registers.data
    )
    cdef Program program = lower_in_default_mode(graph, origin, False, &call.registers)
    template.programs.add(program)
    template.weight += program.weight
    cache_for(call).count(program.weight)
    return program


cdef inline output_of(Call call, int slot):
    given = <object>call.given[slot]
    return call.operand(slot).source if given is None else given


cdef assembled(Template template, Call call, bint is_own):
    """A call that allocated its outputs cuts its lists short."""
    cdef int slot
    cdef list arrays = [
        output_of(call, slot) for slot in range(call.inputs, call.inputs + len(template.outputs))
    ]
    if is_own and template.lists is not None and not template.on_device:
        template.trimmed(arrays)
    return template.assemble(arrays)


cdef int check_outputs(list given, list results) except -1:
    """Both have a shape and a dtype."""
    if len(given) != len(results):
        expected = "one array" if len(results) == 1 else f"a tuple of {len(results)} arrays"
        raise ValueError(f"out must be {expected}; got {len(given)}")
    for index, (array, result) in enumerate(zip(given, results)):
        name = "out" if len(results) == 1 else f"out[{index}]"
        if type(array) is not Tensor and type(array) is not Operand:
            raise TypeError(f"{name} must be an array; got {type(array).__name__}")
        if array.dtype != result.dtype:
            raise TypeError(f"{name} must have dtype {result.dtype}; got {array.dtype}")
        if array.shape != result.shape:
            raise ValueError(f"{name} must have shape {result.shape}; got {array.shape}")
    return 0


cdef int refuse_copies(Template template) except -1:
    """What a call may do, and a kernel may not."""
    if template.copied_argument is not None:
        raise TypeError(
            f"{template.copied_argument} is not an array, and a Kernel never copies;"
            " pass np.asarray(...) of it"
        )
    return template.refuse_unlimited()


def run_unrecorded(function, *args):
    """Call a function inside which operations run at once, even in a definition or a pipeline."""
    global context
    cdef void *outer = context
    context = NULL
    try:
        return function(*args)
    finally:
        context = outer
