# From a graph to a program: rewriting, lowering and scheduling.

@cython.final
@cython.no_gc
cdef class Origin:
    """The call that a program is made for. A device files its tuning results under it."""

    cdef int isa
    cdef readonly object operation, args
    cdef dict given_options
    cdef bint is_called  # so no Kernel will be bound to the program
    cdef bint runs_whole, is_inexact  # as its operation says
    cdef readonly Formula formula  # of its template; a pipeline has none

    @property
    def options(self):
        return without_out(self.given_options)


cdef Origin origin_of(OperationBase operation, tuple args, dict options, int isa):
    cdef Origin origin = Origin.__new__(Origin)
    origin.operation, origin.args, origin.given_options, origin.isa = operation, args, options, isa
    origin.runs_whole, origin.is_inexact = operation._runs_whole, operation._is_inexact
    return origin


@cython.final
@cython.no_gc
cdef class Program(Variant):
    """Passes that name their arrays by slot.

    The slots are the inputs, the outputs, the captured arrays and the results of folds, which are
    the operands of a run; then the literals that vary, the temporaries and the views.
    """

    cdef pc_program c
    cdef readonly list slots, outputs  # tensors
    cdef readonly list passes, empty_passes  # nodes; the latter have nothing to write
    cdef readonly list stages  # lists of passes
    cdef readonly int first_output, operand_count
    cdef readonly bint parallelisable
    cdef readonly object on_device  # what runs the passes in place of C, if anything
    cdef int isa, output_count
    cdef int *layouts
    cdef Buffer params, patches
    cdef Py_ssize_t frame_bytes  # that a run needs for its tables and parameters
    cdef list folds
    cdef list index_flags  # offsets of the parameters in which kernels report a bad index
    cdef list packing_passes  # each one's index, and the positions and slots of its constants
    cdef double cost
    cdef Window known_window
    cdef dict known_in_place

    def __dealloc__(self):
        free(self.c.passes)
        free(self.c.stages)
        free(self.c.slots)
        free(self.layouts)
        free(self.params.data)
        free(self.patches.data)

    @property
    def temporary_bytes(self):
        return self.c.temporaries

    @property
    def shared_axes(self):
        return self.c.shared_axes

    @property
    def scratch_bytes(self):
        return self.c.scratch

    cdef inline Window window(self):
        if self.known_window is None:
            self.known_window = whole_window(self)
        return self.known_window

    cdef str name(self, int slot):
        if self.first_output <= slot < self.first_output + self.output_count:
            return "out" if self.output_count == 1 else f"out[{slot - self.first_output}]"
        return (<Tensor>self.slots[slot]).name

    def name_of(self, slot):
        return self.name(slot)

    cdef bint allows_in_place(self, int source, int target) except -1:
        if self.known_in_place is None:
            self.known_in_place = {}
        key = source * self.operand_count + target
        known = self.known_in_place.get(key)
        if known is None:
            known = works_in_place(self, self.slots[source], self.slots[target])
            self.known_in_place[key] = known
        return known

    def pass_windows(self, Window window):
        """What each pass must make for a window of the output, or for all of it if None."""
        cdef pc_window *boxes = <pc_window *>allocate_zeros(self.c.pass_count, sizeof(pc_window))
        try:
            if not pc_find_windows(&self.c, NULL if window is None else &window.box, boxes):
                raise MemoryError
            return [
                [(boxes[i].start[axis], boxes[i].stop[axis]) for axis in range(boxes[i].ndim)]
                for i in range(self.c.pass_count)
            ]
        finally:
            free(boxes)

    cdef Operand allocate(self, Tensor tensor, Call beside):
        if self.on_device is not None:
            return operand_for(device_side().allocate(tensor.shape, tensor.dtype, beside.listed()))
        return operand_for(empty(tensor.shape, tensor.dtype))

    cdef inline int put_output(self, Call call, Tensor tensor) except -1:
        if self.on_device is not None:
            return call.put(self.allocate(tensor, call), None)
        array = empty(tensor.shape, tensor.dtype)
        return 0 if call.put_plain(array) else call.put(operand_for(array), None)

    cdef int put_outputs(self, Call call) except -1:
        for tensor in self.outputs:
            self.put_output(call, tensor)
        return 0

    cdef int number_slots(self, Graph graph) except -1:
        cdef Node node
        cdef Tensor tensor
        cdef list literals = [], temporaries = [], views = []
        self.slots = graph.inputs + graph.outputs + graph.captured
        for fold in self.folds or ():
            self.slots += (<Fold>fold).outputs
        self.first_output, self.output_count = len(graph.inputs), len(graph.outputs)
        self.operand_count = len(self.slots)
        for node in graph.nodes:
            for read in node.reads:
                tensor = (<Read>read).tensor
                note_layout(tensor, (<Read>read).layout, views)
                tensor = tensor.root()
                if tensor.numbers is not None and not tensor.captured and tensor not in literals:
                    literals.append(tensor)
            for tensor in node.outputs:
                if not tensor.is_output and not shares_output_with_ending(node):
                    temporaries.append(tensor)
        self.c.operand_count = self.operand_count + len(literals)
        self.slots += literals + temporaries
        if views:
            self.slots += dict.fromkeys(views)
        return 0

    cdef int fill_slots(self, bint on_host) except -1:
        cdef Tensor tensor
        cdef pc_slot *slot
        cdef int index, count = len(self.slots)
        self.c.slots = <pc_slot *>allocate_zeros(count, sizeof(pc_slot))
        self.layouts = <int *>allocate_zeros(count, sizeof(int))
        self.c.slot_count = count
        for index in range(count):
            tensor, slot = self.slots[index], &self.c.slots[index]
            fill_dense_view(&slot.view, tensor)
            tensor.slot, slot.offset, self.layouts[index] = index, tensor.offset, tensor.layout
            slot.view.temporary = index >= self.c.operand_count
            if tensor.base is not None:
                slot.cut, slot.base = &tensor.view.cut, tensor.base.slot
            elif on_host and self.operand_count <= index < self.c.operand_count:
                lower_literal(self, slot, tensor)
        return 0

    cdef int fill_passes(self, list stages, bint on_host) except -1:
        cdef Node node
        cdef list stage
        cdef int index = 0
        self.stages, self.passes, self.empty_passes = [], [], []
        for stage in stages:
            if has_work(stage[0]):
                self.stages.append(stage)
                self.passes += stage
            else:
                self.empty_passes += stage
        self.c.passes = <pc_pass *>allocate_zeros(len(self.passes), sizeof(pc_pass))
        self.c.stages = <pc_stage *>allocate_zeros(len(self.stages), sizeof(pc_stage))
        for stage in self.stages:
            self.c.stages[self.c.stage_count].passes = self.c.passes + index
            self.c.stages[self.c.stage_count].count = len(stage)
            self.c.stage_count += 1
            for node in stage:
                describe_pass(&self.c.passes[index], node)
                if on_host:
                    lower_pass(self, &self.c.passes[index], node)
                self.cost += node.cost
                index += 1
        self.c.pass_count = index
        return 0

    cdef int prepare(self) except -1:
        cdef Node node
        cdef int index
        if not pc_prepare(&self.c, self.params.data):
            raise MemoryError
        for index in range(self.c.pass_count):
            if self.c.passes[index].needs.packed:
                node = self.passes[index]
                positions = [at for at, read in enumerate(node.reads) if read.tensor.constant]
                tensors = [node.reads[at].tensor for at in positions]
                slots = [tensor.slot for tensor in tensors]
                self.packing_passes = self.packing_passes or []
                self.packing_passes.append((index, tuple(positions), slots))
                if tensors[0].captured:
                    self.weight += self.c.passes[index].needs.packed
        self.frame_bytes = (
            (self.c.operand_count + self.c.pass_count + 2) * sizeof(void *) + self.params.used
            + (self.c.operand_count - self.operand_count) * sizeof(pc_view)
        )
        return 0


cdef bint has_work(Node node) except -1:
    for tensor in node.outputs:
        if (<Tensor>tensor).size:
            return True
    return False


cdef int note_layout(Tensor tensor, int layout, list views) except -1:
    """Adds the views behind the tensor, each after its base."""
    if tensor.base is not None:
        note_layout(tensor.base, layout_for_base(tensor, layout), views)
        views.append(tensor)
    tensor.layout |= layout
    return 0


cdef Program lower(Graph graph, Origin origin, bint staged):
    """The graph is used up."""
    cdef Program program = Program.__new__(Program)
    cdef Node node
    cdef bint on_host = not is_on_device(graph.inputs + graph.captured)
    program.formula, program.isa = graph.formula, origin.isa
    try:
        graph.link()
        if len(graph.nodes) > 1:
            graph.drop_repeats()
            if origin.is_inexact:
                graph.merge_layers(not on_host)
            program.folds = split_folds(graph, origin, not on_host)
            graph.copies_to_views()
            graph.apply_rules()
        for node in graph.nodes if on_host else ():
            fit_to_cpu(node)
        if graph.has_views:
            graph.copy_unfit_views()
        graph.separate_outputs(staged, origin.runs_whole)
        stages = make_stages(graph.nodes, on_host)
        for stage in stages:
            write_in_place(stage, not origin.is_called)
        program.c.temporaries = place_temporaries(stages)
        program.number_slots(graph)
    finally:
        graph.unlink()
    cdef int shared = -1 if origin.runs_whole else shared_axes(graph.nodes, graph.outputs)
    program.outputs, program.parallelisable = graph.outputs, shared >= 0
    program.c.shared_axes = max(shared, 0)
    program.fill_slots(on_host)
    program.fill_passes(stages, on_host)
    program.weight += (
        program.c.slot_count * sizeof(pc_slot)
        + program.c.pass_count * (sizeof(pc_pass) + BYTES_PER_NODE)
    )
    if on_host:
        program.prepare()
    else:
        program.on_device = device_side().DeviceProgram(program, origin)
    return program


cdef Program lower_in_default_mode(Graph graph, Origin origin, bint staged, Buffer *registers):
    """Also adds the results of the program's formula to the registers."""
    cdef fenv_t mode
    cdef Program program
    fegetenv(&mode)
    fesetenv(FE_DFL_ENV)
    try:
        program = lower(graph, origin, staged)
        if not program.formula.extend_registers(registers):
            raise AssertionError("a formula refuses the numbers that it was made for")
    finally:
        fesetenv(&mode)
    return program
