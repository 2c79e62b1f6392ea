# What an operation's definition gave for one kind of call.

cdef enum:
    BYTES_PER_NODE = 2048  # of Python objects, roughly

cdef long long templates_made = 0


@cython.final
@cython.no_gc
cdef class Template(Variant):
    """Its nodes, for any call with the same key whose numbers the formula accepts."""

    cdef long long serial
    cdef list nodes
    cdef list inputs, captured, outputs  # tensors
    cdef list own_operands, blank_outputs  # of the captured arrays, and of the outputs
    cdef object assemble  # makes the result from a list of the outputs; None if there is just one
    cdef list lists  # pairs of outputs: a list of points, and the total of its rows
    cdef list guards
    cdef object unlimited  # the option that leaves a list without a limit, as only a call may
    cdef object copied_argument  # the name of a list whose values are in the template
    cdef bint on_device, reusable, has_captured
    cdef bint reads_live_arrays  # of its own, which may change after the call
    cdef Variants programs

    def __cinit__(self):
        global templates_made
        hold_lock()
        templates_made += 1
        self.serial, self.nodes, self.inputs, self.reusable = templates_made, [], [], True
        self.programs = Variants.__new__(Variants)

    cdef int seal(self, result) except -1:
        """Takes what the definition returned."""
        cdef Tensor tensor
        cdef list results = [result] if type(result) is Tensor else leaves_of(result, [])
        self.assemble = None if type(result) is Tensor else assembler_of(result)
        made = {each for node in self.nodes for each in (<Node>node).outputs}
        self.outputs = []
        for tensor in results:
            if tensor not in made:  # an input, or a repeat
                self.nodes.append(copy_node(tensor, NATIVE))
                tensor = (<Node>self.nodes[len(self.nodes) - 1]).first()
            made.discard(tensor)
            self.outputs.append(tensor)
        if len(self.nodes) > 1:
            self.nodes = nodes_behind(self.nodes, self.outputs)
        self.find_captured()
        self.find_lists()
        self.weight += BYTES_PER_NODE * (1 + len(self.nodes))
        return 0

    cdef int find_captured(self) except -1:
        cdef Tensor tensor
        self.captured, self.own_operands = [], []
        for node in self.nodes:
            for read in (<Node>node).reads:
                tensor = (<Read>read).tensor.root()
                if tensor.captured and tensor not in self.captured:
                    self.has_captured = True
                    self.captured.append(tensor)
                    self.own_operands.append(operand_for(tensor.source))
                    self.reads_live_arrays |= not tensor.constant or tensor.guard is not None
                    if tensor.guard is not None:
                        self.guards = [*(self.guards or ()), tensor.guard]
        return 0

    cdef int find_lists(self) except -1:
        cdef Tensor tensor
        cdef int index
        for index, tensor in enumerate(self.outputs):
            if tensor.total is not None:
                self.lists = [*(self.lists or ()), (index, self.outputs.index(tensor.total))]
                self.unlimited = tensor.unlimited
        return 0

    cdef int refuse_unlimited(self) except -1:
        """The spare rows of a list without a limit are never written, so nothing may see them."""
        if self.unlimited is not None:
            raise ValueError(
                f"{self.unlimited} must be a number here, since the list needs a fixed capacity;"
                " got None, which only a call on host arrays takes, without out"
            )
        return 0

    cdef dict with_room(self, result, dict options):
        """A list without a limit may start with room for only its usual length.

        If that was too little, these are the options to call again with; otherwise None.
        """
        cdef list arrays = leaves_of(result, [])
        wanted = 0
        for index, total in self.lists:
            rows = int(arrays[total])
            if rows > (<Tensor>self.outputs[index]).shape[0]:
                wanted = max(wanted, rows)
        return {**without_out(options), self.unlimited: wanted} if wanted else None

    cdef inline int check_guards(self) except -1:
        if self.guards is not None:
            for guard in self.guards:
                guard()
        return 0

    cdef list blanks(self):
        cdef Tensor tensor
        if self.blank_outputs is None:
            self.blank_outputs = [
                blank_operand(tensor.shape, tensor.dtype, self.on_device) for tensor in self.outputs
            ]
        return self.blank_outputs

    cdef list trimmed(self, list arrays):
        """Lists lose their unused rows."""
        for index, total in self.lists:
            arrays[index] = arrays[index][:arrays[total]]
            if self.unlimited is not None:  # or it would keep all its spare room
                arrays[index] = arrays[index].copy()
        return arrays


cdef Template current_template():
    assert context and type(<object>context) is Template, "only a definition can add a node"
    return <Template>context


def collect_nodes(function, *args):
    """Call a part of a definition. Returns its result and its nodes, which join no template."""
    global context
    cdef Template template = Template.__new__(Template)
    cdef void *outer = context
    context = <void *>template
    try:
        return function(*args), template.nodes
    finally:
        context = outer


def add_nodes(list nodes not None):
    current_template().nodes.extend(nodes)


cdef bint is_on_device(list tensors) except -1:
    """A definition's own constants follow the caller's arrays."""
    cdef Tensor tensor, device = None, host = None
    for tensor in tensors:
        if tensor.on_device:
            device = tensor if device is None else device
        elif not (tensor.captured and tensor.constant):
            host = tensor if host is None else host
    if device is not None and host is not None:
        raise TypeError(
            f"{device.name} is on a device and {host.name} is on the host; nothing is transferred"
            " implicitly, so move one with pyopencl.array.to_device or .get()"
        )
    return device is not None


cpdef like(kind, list items):
    """A list, tuple or named tuple of the given kind."""
    if kind is list or kind is tuple:
        return kind(items)
    return kind(*items) if hasattr(kind, "_fields") else tuple(items)


cdef list leaves_of(value, list found, int depth=0):
    if type(value) is ndarray or type(value) is Traced:
        found.append(value)
    elif isinstance(value, (list, tuple)) and len(value) and depth < MOST_NESTING:
        for item in value:
            leaves_of(item, found, depth + 1)
    else:
        found.append(value)
    return found


cdef nesting_of(value, int depth=0):
    """Its lists and tuples, with None for each leaf."""
    if isinstance(value, (list, tuple)) and len(value) and depth < MOST_NESTING:
        return like(type(value), [nesting_of(item, depth + 1) for item in value])
    return None


def nest(nesting, leaves):
    remaining = iter(leaves)
    if nesting is None:
        return next(remaining)
    return like(type(nesting), [nest(item, remaining) for item in nesting])


def leaves(value):
    return leaves_of(value, [])


def map_leaves(function, value):
    return nest(nesting_of(value), map(function, leaves_of(value, [])))


cdef assembler_of(result):
    """A function from the leaves of a result like this one to that result."""
    nesting = nesting_of(result)
    if isinstance(nesting, tuple) and not any(nesting):
        return functools.partial(tuple.__new__, type(nesting))
    return functools.partial(nest, nesting)
