# Lowering nodes for the CPU: each becomes a pass, which is a C kernel with its parameters.

cdef dict cpu_lowerings = {}
cdef dict known_kernels = {}


def lowers(*primitives):
    """Register a function that fits such a node to the CPU, by setting its `kernel` for example.

    A node without one runs the C kernel that is named for its primitive and dtype.
    """
    def register(lowering):
        cpu_lowerings.update(dict.fromkeys(primitives, lowering))
        return lowering
    return register


cdef int fit_to_cpu(Node node) except -1:
    if node.batched_reads:
        count, batches = len(node.first()), focus_on_item(node)
    lowering = cpu_lowerings.get(node.primitive)
    if lowering is not None:
        lowering(node)
    if node.batched_reads:
        node.kernel, node.takes_ending = node.kernel or node.primitive, False
        repeat_for_batch(node, batches, count)
    return 0


cpdef str kernel_name(str name, dtype):
    """The name of a kernel's version for one dtype, such as `add_u8`."""
    return name if dtype is None else f"{name}_{dtype.kind}{dtype.itemsize * 8}"


@cython.final
cdef class KnownKernel:
    cdef const pc_kernel *kernel
    cdef dict fields  # their indices, by name


cdef KnownKernel kernel_for(str name, dtype, int isa):
    key = name, dtype, isa
    cdef KnownKernel known = known_kernels.get(key)
    cdef const pc_field *field
    if known is None:
        known = KnownKernel.__new__(KnownKernel)
        name = kernel_name(name, dtype)
        known.kernel, known.fields = pc_find_kernel(&pc_isas[isa], name.encode()), {}
        assert known.kernel, f"there is no kernel {name}"
        field = known.kernel.fields
        while field and field.name:
            known.fields[field.name.decode()] = field - known.kernel.fields
            field += 1
        known_kernels[key] = known
    return known


cdef struct Patch:
    # Each run puts a register's value into its copy of the parameters.
    int64_t offset
    int register
    pc_dtype dtype


cdef inline void store_number(char *target, pc_dtype dtype, double value) noexcept:
    if dtype == PC_F64:
        (<double *>target)[0] = value
    elif dtype == PC_F32:
        (<float *>target)[0] = <float>value
    elif itemsizes[<int>dtype] == 8:
        (<int64_t *>target)[0] = <int64_t>value
    elif itemsizes[<int>dtype] == 4:
        (<int32_t *>target)[0] = <int32_t><int64_t>value
    elif itemsizes[<int>dtype] == 2:
        (<int16_t *>target)[0] = <int16_t><int64_t>value
    else:
        target[0] = <char><int64_t>value


cdef int64_t reserve_params(Program program, Py_ssize_t size) except -1:
    cdef int64_t offset = program.params.used
    size = (size + 15) & ~15
    memset(extend(&program.params, size), 0, size)
    return offset


cdef int set_param(Program program, int64_t offset, pc_dtype dtype, value) except -1:
    """A string names another kernel, and stands for the address of its variant."""
    cdef Patch patch
    if type(value) is str:
        value = <uintptr_t>kernel_for(value, None, program.isa).kernel.variant
    elif type(value) is Number:
        patch = Patch(offset, (<Number>value).register, dtype)
        append_bytes(&program.patches, &patch, sizeof(patch))
        value = (<Number>value).value
    if dtype == PC_I64 or dtype == PC_U64:
        (<int64_t *>(program.params.data + offset))[0] = value
    else:
        store_number(program.params.data + offset, dtype, value)
    return 0


cdef int lower_pass(Program program, pc_pass *target, Node node) except -1:
    cdef KnownKernel known = kernel_for(node.kernel or node.primitive, node.dtype, program.isa)
    cdef const pc_field *field
    cdef size_t index
    cdef tuple items
    target.kernel = known.kernel
    target.params = reserve_params(program, known.kernel.params_size)
    if "exceeded_length" in known.fields:
        field = known.kernel.fields + <int>known.fields["exceeded_length"]
        program.index_flags = [*(program.index_flags or ()), target.params + field.offset]
    # What `prepare` and `pack` find out is kept, so the parameters that they may read are pinned.
    cdef bint looks_ahead = known.kernel.prepare != NULL or known.kernel.pack != NULL
    for name, value in node.attributes.items():
        assert name in known.fields, f"{node.primitive} has no parameter {name}"
        field = known.kernel.fields + <int>known.fields[name]
        items = <tuple>value if isinstance(value, tuple) else (value,)
        assert <size_t>len(items) <= field.capacity, name
        for index in range(len(items)):
            set_param(
                program, target.params + field.offset + 8 * index, PC_F64 if field.real else PC_I64,
                pinned(items[index]) if looks_ahead and not field.varies else items[index],
            )
    return 0


cdef int lower_literal(Program program, pc_slot *slot, Tensor tensor) except -1:
    """Its values lie among the parameters."""
    slot.offset = reserve_params(program, tensor.nbytes)
    for index, value in enumerate(tensor.numbers):
        set_param(program, slot.offset + <int>index * slot.view.itemsize, slot.view.dtype, value)
    return 0


cdef int describe_pass(pc_pass *target, Node node) except -1:
    """What every back end needs in order to find the pass's part of a window."""
    cdef Read read
    cdef int index
    target.inputs, target.outputs = len(node.reads), len(node.outputs)
    assert target.inputs <= PC_MAX_OPERANDS and target.outputs <= PC_MAX_OPERANDS
    for index in range(target.inputs):
        read = node.reads[index]
        target.reads[index] = read.tensor.slot
        target.reach[index][0], target.reach[index][1] = span_of(read.rows), span_of(read.columns)
    for index in range(target.outputs):
        target.writes[index] = (<Tensor>node.outputs[index]).slot
    cdef tuple cuts = node.cuts or (), shape = node.first().shape
    for index in range(len(shape)):
        target.steps[index] = cuts[index] if index < len(cuts) else shape[index] or 1
    target.cost, target.forks, target.in_strips = node.cost, node.forks, node.in_strips
    target.has_ending, target.batched_inputs = node.ending is not None, node.batched_reads
    return 0


cdef inline pc_span span_of(Span span) noexcept:
    return pc_span(span.size, span.step, span.offset, span.per, span.reflects)
