# Work on constants alone is done once, and kept with the first of them.

@cython.final
cdef class Fold:
    """One node whose inputs are all fixed. Its results are operands of the program it came from."""

    cdef Program program
    cdef list inputs, outputs  # tensors of that program
    cdef list by_identity  # positions of the inputs that are no literals, a caller's first
    cdef object signature  # the same wherever the node does the same to its constants
    cdef list registers  # of the numbers that it uses

    cdef int put_results(self, Call call) except -1:
        cdef list sources = [call.operand((<Tensor>tensor).slot) for tensor in self.inputs]
        cdef list partners = [(<Operand>sources[position]).source for position in self.by_identity]
        cdef Constant owner = partners.pop(0)
        cdef const int64_t *bits = <int64_t *>call.registers.data
        key = (
            self.signature, *[id(partner) for partner in partners],
            *[bits[<int>register] for register in self.registers],
        )
        cdef Derived folded = owner.derived.get(key)
        if folded is None:
            folded = Derived.__new__(Derived)
            folded.partners, folded.constants = partners, self.compute(sources, &call.registers)
            folded.size = sum([(<Tensor>tensor).nbytes for tensor in self.outputs])
            owner.keep(key, folded)
        for result in folded.constants:
            call.put(operand_for(result), None)
        return 0

    cdef list compute(self, list sources, const Buffer *registers):
        cdef Call call = Call.__new__(Call)
        cdef int slot
        for operand in sources:
            call.put(operand, None)
        append_bytes(&call.registers, registers.data, registers.used)
        self.program.put_outputs(call)
        cdef list arrays = [call.operand(slot).source for slot in range(len(sources), call.count)]
        in_default_float_mode(run_now, self.program, call)
        return [own_constant(array) for array in arrays]


def run_now(Program program, Call call):
    run(program, call)


cdef bint is_foldable(Node node) except -1:
    cdef Tensor tensor
    cdef bint has_owner = False
    for read in node.reads:
        tensor = (<Read>read).tensor.root()
        if not tensor.constant and tensor.numbers is None:
            return False
        has_owner |= tensor.constant and not tensor.captured
    for tensor in node.outputs:
        if tensor.is_output or tensor.total is not None:
            return False
    return has_owner


cdef signature_of(value, list registers):
    if isinstance(value, tuple):
        return tuple([signature_of(item, registers) for item in value])
    if type(value) is Number:
        registers.append((<Number>value).register)
        return None
    return repr(value)


cdef list split_folds(Graph graph, Origin origin, bint on_device):
    """Takes the nodes that need only constants out of the graph."""
    cdef Node node
    cdef Tensor tensor
    cdef list folds = [], kept = []
    for node in graph.nodes:
        if is_foldable(node):
            folds.append(make_fold(node, graph.formula, origin))
            for tensor in node.outputs:
                tensor.constant, tensor.on_device = True, on_device
        else:
            kept.append(node)
    if folds:
        graph.nodes = kept
        graph.link()
    return folds or None


cdef Fold make_fold(Node node, Formula formula, Origin origin):
    cdef Fold fold = Fold.__new__(Fold)
    cdef Graph alone = Graph(formula)
    cdef Read read
    cdef Tensor root, copy
    cdef list reads = [], described = []
    fold.inputs, fold.outputs, fold.registers = [], list(node.outputs), []
    for read in node.reads:
        root = read.tensor.root()
        copy = root.like()
        copy.numbers, copy.constant = root.numbers, root.constant and copy.captured
        if root.constant:
            fold.inputs.append(root)
            alone.inputs.append(copy)
        reads.append(read.of(with_root(read.tensor, copy)))
        own = signature_of(copy.numbers, fold.registers)
        described.append((copy.shape, copy.dtype, own, signature_of_views(read.tensor)))
    fold.by_identity = [at for at, each in enumerate(fold.inputs) if not each.captured] + [
        at for at, each in enumerate(fold.inputs) if each.captured and each.numbers is None
    ]
    cdef Node twin = new_node(node.primitive, reads, [], node.cost, node.cuts)
    twin.batched_reads = node.batched_reads
    twin.dtype, twin.forks, twin.attributes = node.dtype, node.forks, node.attributes.copy()
    twin.outputs = tuple([(<Tensor>tensor).like() for tensor in node.outputs])
    alone.nodes, alone.outputs = [twin], list(twin.outputs)
    fold.signature = (
        node.primitive, node.dtype, origin.isa, *described,
        *[(tensor.shape, tensor.dtype) for tensor in twin.outputs],
        signature_of(tuple(node.attributes.items()), fold.registers),
    )
    fold.program = lower(alone, origin, False)
    return fold
