cdef double LONGEST_WITH_GIL = 10_000  # nanoseconds; handing the GIL over can cost more
cdef object empty = np.empty


cdef void *allocate_zeros(size_t count, size_t size) except NULL:
    cdef void *memory = calloc(count or 1, size or 1)
    if not memory:
        raise MemoryError
    return memory


cdef int fill_slot(pc_slot *slot, source) except -1:
    cdef pc_view *view = &slot.view
    slot.offset = source.offset
    view.dtype = <pc_dtype><int>DTYPES.index(source.dtype)
    view.itemsize = source.dtype.itemsize
    view.ndim = len(source.shape)
    view.constant = source.constant
    stride = source.dtype.itemsize
    for axis in reversed(range(view.ndim)):
        view.shape[axis], view.stride[axis] = source.shape[axis], stride
        stride *= source.shape[axis]
    return 0


cdef int fill_params(char *params, const pc_field *field, dict values) except -1:
    cdef size_t index
    unused = dict(values)
    while field and field.name:
        value = unused.pop(field.name.decode(), ())
        items = value if isinstance(value, tuple) else (value,)
        assert <size_t>len(items) <= field.capacity, field.name
        for index, item in enumerate(items):
            if field.real:
                (<double *>(params + field.offset))[index] = item
            else:
                (<int64_t *>(params + field.offset))[index] = item
        field += 1
    assert not unused, f"the kernel has no parameters {list(unused)}"
    return 0


cdef int fill_kernel(pc_pass *target, source, int isa) except -1:
    target.kernel = pc_find_kernel(&pc_isas[isa], source.kernel.encode())
    assert target.kernel, f"there is no kernel {source.kernel}"
    target.params = allocate_zeros(1, target.kernel.params_size)
    return fill_params(<char *>target.params, target.kernel.fields, source.params)


cdef int fill_pass(pc_pass *target, source) except -1:
    target.inputs, target.outputs = len(source.inputs), len(source.outputs)
    assert target.inputs <= PC_MAX_OPERANDS and target.outputs <= PC_MAX_OPERANDS
    for index, slot in enumerate(source.inputs):
        target.reads[index] = slot
        for axis, span in enumerate(source.reach[index]):
            target.reach[index][axis] = pc_span(span.size, span.step, span.offset, span.per)
    for index, slot in enumerate(source.outputs):
        target.writes[index] = slot
    for axis, step in enumerate(source.steps):
        target.steps[axis] = step
    target.cost, target.forks, target.in_strips = source.cost, source.forks, source.in_strips
    return 0


cdef tuple constant_inputs(plan, int index):
    inputs = plan.passes[index].inputs
    positions = [position for position, slot in enumerate(inputs) if plan.slots[slot].constant]
    return tuple(positions), [inputs[position] for position in positions]


cdef void list_views(const pc_view **views, list operands) noexcept:
    cdef Py_ssize_t slot
    for slot in range(len(operands)):
        views[slot] = &(<Operand>operands[slot]).view


@cython.final
cdef class Program:
    """A plan for one ISA. Its operands are the plan's own arrays, the inputs and the outputs."""

    cdef pc_program c
    cdef readonly object plan
    cdef object assemble, lists, guards
    cdef object on_device  # what runs the plan in place of C, if anything
    cdef int isa, first_output
    cdef int *layouts
    cdef list captured
    cdef bint captures
    cdef list packing_passes  # each one's index, and the positions and slots of its constants
    cdef tuple output_types
    cdef Window window
    cdef double cost
    cdef Repeat repeat
    cdef bint repeat_considered

    def __cinit__(self, plan, int isa):
        self.plan, self.isa, self.assemble = plan, isa, plan.assemble
        self.lists, self.guards = plan.lists or None, plan.guards or None
        self.captured = [operand_for(array) for array in plan.captured]
        self.output_types = tuple([(slot.shape, slot.dtype) for slot in plan.outputs])
        self.window = window_with_steps([(0, stop) for stop in plan.outputs[0].shape], plan.steps)
        self.captures = bool(self.captured)
        self.c.operand_count = plan.operand_count
        self.first_output = plan.operand_count - len(plan.outputs)
        self.c.shared_axes, self.c.temporaries = plan.shared_axes, plan.temporary_bytes
        self.c.slots = <pc_slot *>allocate_zeros(len(plan.slots), sizeof(pc_slot))
        self.layouts = <int *>allocate_zeros(len(plan.slots), sizeof(int))
        self.c.slot_count = len(plan.slots)
        for index, slot in enumerate(plan.slots):
            fill_slot(&self.c.slots[index], slot)
            self.c.slots[index].view.temporary = index >= plan.operand_count
            self.layouts[index] = slot.layout
        self.c.passes = <pc_pass *>allocate_zeros(len(plan.passes), sizeof(pc_pass))
        self.c.pass_count = len(plan.passes)
        for index, step in enumerate(plan.passes):
            fill_pass(&self.c.passes[index], step)
            if not plan.on_device:
                fill_kernel(&self.c.passes[index], step, isa)
            self.cost += step.cost
        self.c.stages = <pc_stage *>allocate_zeros(len(plan.stages), sizeof(pc_stage))
        self.c.stage_count = len(plan.stages)
        for index, stage in enumerate(plan.stages):
            self.c.stages[index].passes = self.c.passes + <int>stage.start
            self.c.stages[index].count = len(stage)
        if plan.on_device:
            return
        pc_prepare(&self.c)
        self.packing_passes = [
            (index, *constant_inputs(plan, index))
            for index in range(self.c.pass_count) if self.c.passes[index].needs.packed
        ] or None

    def __dealloc__(self):
        for index in range(self.c.pass_count):
            free(self.c.passes[index].params)
        free(self.c.passes)
        free(self.c.stages)
        free(self.c.slots)
        free(self.layouts)

    cdef list complete(self, list arguments):
        """All operands, given the caller's. Allocates outputs if those are missing."""
        cdef list operands = self.captured + arguments if self.captures else arguments
        if len(operands) == self.c.operand_count:
            return operands
        for shape, dtype in self.output_types:
            operands.append(self.allocate(shape, dtype, operands))
        return operands

    cdef Operand allocate(self, shape, dtype, list beside):
        if self.on_device is not None:
            return operand_for(device_side().allocate(shape, dtype, beside))
        array = empty(shape, dtype)
        return open_operand(array, array)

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

    cdef result(self, list operands):
        if self.assemble is None:
            return (<Operand>operands[self.first_output]).source
        return self.assemble([(<Operand>each).source for each in operands[self.first_output:]])

    cdef trimmed_result(self, list operands):
        """The result of a call that allocated its outputs: lists lose their unused rows."""
        if self.lists is None:
            return self.result(operands)
        arrays = [(<Operand>each).source for each in operands[self.first_output:]]
        for index, total in self.lists:
            arrays[index] = arrays[index][:arrays[total]]
            if self.plan.unlimited:  # or it would keep room for every pixel
                arrays[index] = arrays[index].copy()
        return self.assemble(arrays)

    cdef str name(self, int slot):
        return self.plan.slots[slot].name

    cdef int check_overlap(self, list operands) except -1:
        cdef Operand out, other
        cdef int slot, earlier
        for slot in range(self.first_output, self.c.operand_count):
            out = <Operand>operands[slot]
            if may_overlap_itself(out):
                raise ValueError(
                    f"{self.name(slot)} has strides {out.strides}, so its elements may"
                    " overlap each other; each needs its own memory"
                )
            for earlier in range(slot):
                other = <Operand>operands[earlier]
                if not spans_meet(out, other):
                    continue
                in_place = (earlier, slot) in self.plan.in_place
                if not (in_place and same_view(out, other)) and shares_memory(out, other):
                    raise OverlapError(
                        f"{self.name(slot)} overlaps {self.name(earlier)}; it must be separate"
                        f" memory{', or the very same view' if in_place else ''}"
                    )
        return 0

    cdef inline int check_guards(self) except -1:
        if self.guards is not None:
            for guard in self.guards:
                guard()
        return 0

    cdef inline bint can_run_on(self, Operand operand, int slot) noexcept:
        return not self.layouts[slot] & ~operand.layout

    cdef list unusable(self, list operands):
        return [
            slot for slot in range(len(operands)) if not self.can_run_on(operands[slot], slot)
        ]

    cdef list pack(self, list operands):
        """A Packing or None for each pass; None if no pass packs."""
        if self.packing_passes is None:
            return None
        packings = [None] * self.c.pass_count
        for index, positions, slots in self.packing_passes:
            packings[index] = self.pack_pass(index, positions, slots, operands)
        return packings

    cdef Packing pack_pass(self, int index, tuple positions, list slots, list operands):
        cdef pc_pass *step = &self.c.passes[index]
        cdef list partners = [(<Operand>operands[slot]).source for slot in slots]
        cdef dict kept = (<Constant?>partners.pop(0)).packings
        key = <uintptr_t>step.kernel, step.needs.packed, step.needs.packing, positions
        for partner in partners:
            key = key, <uintptr_t><void *>partner
        cdef Packing packing = kept.get(key)
        if packing is not None:
            return packing
        packing = Packing()
        packing.partners = partners
        packing.data = pc_allocate(step.needs.packed)
        if not packing.data:
            raise MemoryError(f"cannot allocate {step.needs.packed} bytes to pack a constant")
        cdef const pc_view **views = <const pc_view **>alloca(len(operands) * sizeof(void *))
        list_views(views, operands)
        with nogil:
            pc_pack(&self.c, index, views, packing.data)
        remember(kept, key, packing, MOST_PACKINGS)
        return packing

    cdef int execute(self, list operands, list packings, const pc_window *window) except -1:
        cdef const pc_view **views = <const pc_view **>alloca(len(operands) * sizeof(void *))
        list_views(views, operands)
        return self.execute_views(views, packings, window)

    cdef int execute_views(
        self, const pc_view **views, list packings, const pc_window *window
    ) except -1:
        cdef const void **packed = NULL
        cdef bint done
        cdef int index
        if packings is not None:
            packed = <const void **>alloca(self.c.pass_count * sizeof(void *))
            for index in range(self.c.pass_count):
                packed[index] = NULL if packings[index] is None else (<Packing>packings[index]).data
        if self.cost < LONGEST_WITH_GIL:
            done = pc_execute(&self.c, views, packed, window)
        else:
            with nogil:
                done = pc_execute(&self.c, views, packed, window)
        if not done:
            raise MemoryError(
                f"cannot allocate {self.c.temporaries + self.c.scratch} bytes of working memory"
            )
        return 0


cdef int remember(dict cache, key, value, Py_ssize_t capacity) except -1:
    """Adds to a cache, dropping its oldest entry when it is full."""
    while len(cache) >= capacity:  # threads that add at once may overfill it
        cache.pop(next(iter(cache)), None)
    cache[key] = value
    return 0
