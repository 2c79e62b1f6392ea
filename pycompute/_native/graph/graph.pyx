# The nodes of one or more steps, and the rewrites that all back ends share.

cdef list rewrite_rules = [], graph_rules = []
cdef object layer_merger = None


def rewrite(*primitives):
    """Register a function that may change such a node in place, and returns whether it did.

    Rules run in the order of their registration, each on the whole graph.
    """
    def register(rule):
        rewrite_rules.append((frozenset(primitives), rule))
        return rule
    return register


def rewrite_graph(primitive):
    """Register a function from nodes to nodes, for graphs that have this primitive.

    It runs after the rules for single nodes.
    """
    def register(rule):
        graph_rules.append((primitive, rule))
        return rule
    return register


def merges_layers(function):
    """Register the function from nodes and outputs to others, for pipelines that are not exact."""
    global layer_merger
    layer_merger = function
    return function


@cython.final
@cython.no_gc
cdef class Graph:
    """Its formula's inputs are the registers of its steps, one after another."""

    cdef readonly list inputs, nodes, outputs
    cdef readonly list captured  # inputs that come after the outputs among a program's operands
    cdef Formula formula
    cdef list linked
    cdef bint has_views

    def __cinit__(self, Formula formula):
        self.inputs, self.nodes, self.outputs, self.captured = [], [], [], []
        self.formula, self.linked = formula, []

    cdef list add_step(self, Template template, list inputs, int first, const double *registers):
        """Copies the template's nodes. `inputs` ends with its captured arrays. Returns outputs."""
        cdef Node node, copy
        cdef Tensor tensor
        cdef Read read
        cdef bint varies = template.formula.inputs > 0
        cdef dict twins = {}
        cdef Py_ssize_t index, given = len(template.inputs)
        for index in range(len(inputs)):
            tensor = template.inputs[index] if index < given else template.captured[index - given]
            twins[tensor] = inputs[index]
            if index >= given:
                (<Tensor>inputs[index]).numbers = tensor.numbers
        for node in template.nodes:
            copy = Node.__new__(Node)
            copy.primitive, copy.dtype, copy.cost = node.primitive, node.dtype, node.cost
            copy.cuts, copy.forks, copy.attributes = node.cuts, node.forks, node.attributes.copy()
            copy.batched_reads, copy.lines = node.batched_reads, node.lines
            if varies:
                for name, value in node.attributes.items():
                    if has_number(value):
                        copy.attributes[name] = moved(value, self.formula, first, registers)
            copy.reads = []
            for read in node.reads:
                tensor = twins.get(read.tensor)
                if tensor is None:
                    tensor = self.new_twin(read.tensor, twins, first, registers)
                copy.reads.append(read.of(tensor))
            copy.outputs = tuple([tensor.like() for tensor in node.outputs])
            for index in range(len(node.outputs)):
                twins[node.outputs[index]] = copy.outputs[index]
            self.nodes.append(copy)
        return [twins[tensor] for tensor in template.outputs]

    cdef Tensor new_twin(self, Tensor tensor, dict twins, int first, const double *registers):
        """Of a literal, or of a view that the definition took."""
        cdef Tensor twin, base
        if tensor.base is None:
            twin = tensor.like()
            twin.numbers = moved(tensor.numbers, self.formula, first, registers)
        else:
            base = twins.get(tensor.base)
            if base is None:
                base = self.new_twin(tensor.base, twins, first, registers)
            if tensor.base.base is not None or base.base is None:
                twin = view_tensor(base, tensor.view)
            elif not tensor.view.cut.reshapes and not base.view.cut.reshapes:
                twin = view_tensor(base.base, view_through(tensor.view, base.view))
            else:  # the definition counted on dense memory, and the caller gave a view
                self.nodes.append(dense_copy_node(base))
                base = twins[tensor.base] = (<Node>self.nodes[len(self.nodes) - 1]).first()
                twin = view_tensor(base, tensor.view)
        twins[tensor] = twin
        return twin

    cdef int merge_layers(self, bint on_device) except -1:
        """The arrays that a rule brings become literals, since no caller supplies them."""
        cdef Read read
        cdef Tensor root, literal
        cdef set given = set(self.inputs)
        self.nodes, self.outputs = layer_merger(self.nodes, self.outputs, on_device)
        for node in self.nodes:
            for read in (<Node>node).reads:
                root = read.tensor.root()
                if root.captured and root not in given:
                    literal = Tensor(root.shape, root.dtype, root.name)
                    literal.numbers = tuple(np.asarray(root.source).ravel().tolist())
                    read.tensor = with_root(read.tensor, literal)
        return self.link()

    cdef int link(self) except -1:
        """Drops dead nodes, and tells each tensor its producer and readers."""
        cdef Node node
        cdef Tensor tensor
        self.unlink()
        if len(self.nodes) > 1:
            self.nodes = nodes_behind(self.nodes, self.outputs)
        for node in self.nodes:
            for read in node.reads:
                tensor = (<Read>read).tensor
                self.linked_tensor(tensor.root()).readers.append((node, read))
                self.has_views |= tensor.base is not None
            for tensor in node.outputs:
                self.linked_tensor(tensor).producer = node
        for tensor in self.outputs:
            self.linked_tensor(tensor.root()).is_output = True
        return 0

    cdef inline Tensor linked_tensor(self, Tensor tensor):
        if tensor.readers is None:
            tensor.readers = []
            self.linked.append(tensor)
        return tensor

    cdef int unlink(self) except -1:
        """The links form cycles, which would wait for the collector."""
        cdef Tensor tensor
        for tensor in self.linked:
            tensor.producer, tensor.readers, tensor.is_output = None, None, False
        del self.linked[:]
        return 0

    cdef int replace_twins(self, Node node) except -1:
        cdef Read read
        for read in node.reads:
            read.tensor = replaced(read.tensor)
        return 0

    cdef int drop_repeats(self) except -1:
        """A node that does what an earlier one did hands its readers over."""
        cdef Node node, earlier
        cdef dict seen = {}
        cdef bint changed = False
        for node in self.nodes:
            if changed:
                self.replace_twins(node)
            key = node.primitive, *[(<Read>read).tensor for read in node.reads]
            earlier = seen.setdefault(key, node)
            if earlier is not node and does_the_same(earlier, node):
                for old, new in zip(node.outputs, earlier.outputs):
                    (<Tensor>old).twin = new
                changed = True
        return self.link() if changed else 0

    cdef int copies_to_views(self) except -1:
        """A `reshape` or `permute` between two nodes moves nothing, if its readers can take it."""
        cdef Node node
        cdef Tensor source, view
        cdef bint changed = False
        for node in self.nodes:
            if changed:
                self.replace_twins(node)
            if node.primitive != "reshape" and node.primitive != "permute":
                continue
            source = (<Read>node.reads[0]).tensor
            if source.producer is None or node.first().is_output:
                continue
            view = view_tensor(source, (
                reshaping_view(node.first().shape) if node.primitive == "reshape"
                else whole_view(source.shape).permuted(node.attributes["axes"])
            ))
            if node.primitive == "reshape" or all([
                read.tensor is node.first() and offers_layout(view, read.layout)
                for _, read in node.first().readers
            ]):
                node.first().twin, changed = view, True
        return self.link() if changed else 0

    cdef int apply_rules(self) except -1:
        cdef Node node
        cdef bint changed
        for primitives, rule in rewrite_rules:
            changed = False
            for node in self.nodes:
                if node.primitive in <frozenset>primitives and rule(node):
                    changed = True
            if changed:
                self.link()
        for primitive, rule in graph_rules:
            if any([node.primitive == primitive for node in self.nodes]):
                self.nodes = rule(self.nodes)
                self.link()
        return 0

    cdef int copy_unfit_views(self) except -1:
        """A reader gets a copy of a view whose strides it cannot take."""
        cdef Node node
        cdef Read read
        cdef list nodes = []
        cdef dict copies = {}
        for node in self.nodes:
            for read in node.reads:
                if read.tensor.base is not None and not offers_layout(read.tensor, read.layout):
                    if read.tensor not in copies:
                        nodes.append(dense_copy_node(read.tensor))
                        copies[read.tensor] = (<Node>nodes[len(nodes) - 1]).first()
                    read.tensor = copies[read.tensor]
            nodes.append(node)
        self.nodes = nodes
        return self.link() if copies else 0

    cdef int separate_outputs(self, bint staged, bint runs_whole) except -1:
        """Copies each output that a node cannot write straight into the caller's array.

        Those are inputs, views, repeats and, where a run may write only a window, results that
        another node reads beyond it. If `staged`, no output is written before all are computed.
        """
        cdef Tensor tensor
        cdef Node copy
        cdef list separate = []
        cdef int count = len(self.nodes)
        cdef bint windowed = not runs_whole and shared_axes(self.nodes, self.outputs) >= 0
        for index in range(len(self.outputs) if staged else 0):
            if (<Tensor>self.outputs[index]).producer is None:
                copy = dense_copy_node(self.outputs[index])
                self.nodes.append(copy)
                self.outputs[index] = copy.first()
        for tensor in self.outputs:
            if (
                staged or tensor.producer is None or tensor in separate
                or windowed and is_read(tensor.producer)
            ):
                copy = dense_copy_node(tensor)
                copy.cuts = None if staged else copy.cuts
                self.nodes.append(copy)
                tensor = copy.first()
            separate.append(tensor)
        self.outputs = separate
        return self.link() if len(self.nodes) > count else 0


cdef Tensor replaced(Tensor tensor):
    if tensor.base is not None:
        tensor.base = replaced(tensor.base)
    return tensor if tensor.twin is None else tensor.twin


cdef bint is_read(Node node) except -1:
    for tensor in node.outputs:
        if (<Tensor>tensor).readers:
            return True
    return False


cdef bint does_the_same(Node a, Node b) except -1:
    """For nodes of one primitive on the same tensors. Two `Number`s may differ at the next call."""
    if a.dtype != b.dtype or len(a.outputs) != len(b.outputs):
        return False
    for ours, theirs in zip(a.outputs, b.outputs):
        if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
            return False
    if has_number(tuple(a.attributes.values())) or has_number(tuple(b.attributes.values())):
        return False
    # Only their text tells the two zeros apart.
    return a.attributes == b.attributes and repr(a.attributes) == repr(b.attributes)


cdef Node dense_copy_node(Tensor tensor):
    """`permute` is the quick way to move the last axis, but needs every element of its input."""
    cdef View view = tensor.view
    if view is None or view.cut.reshapes or not is_transpose(view, tensor.base.shape):
        return copy_node(tensor, NATIVE)
    cdef Node made = new_node(
        "permute", [Read(tensor.base)], [Write(tensor.shape, tensor.dtype)],
        4 * tensor.nbytes * NANOSECONDS_PER_BYTE, (1,) * tensor.ndim,
    )
    made.attributes = {"axes": view.axes}
    return made


cdef bint is_transpose(View view, tuple base_shape) except -1:
    cdef int axis, ndim = len(view.shape)
    if view.dtype is not None:
        return False
    if ndim != len(base_shape) or ndim < 2 or view.cut.axes[ndim - 1] == ndim - 1:
        return False
    for axis in range(ndim):
        if view.cut.axes[axis] < 0 or view.cut.steps[axis] != 1:
            return False
        if view.shape[axis] != base_shape[view.cut.axes[axis]]:
            return False
    return True


cdef int fill_dense_view(pc_view *view, Tensor tensor) except -1:
    cdef int axis
    view.data, view.first_row, view.ndim = NULL, 0, tensor.ndim
    view.dtype = <pc_dtype>dtype_code(tensor.dtype)
    view.itemsize, view.constant = itemsizes[<int>view.dtype], tensor.constant
    cdef int64_t stride = view.itemsize
    for axis in range(tensor.ndim - 1, -1, -1):
        view.shape[axis], view.stride[axis] = tensor.shape[axis], stride
        stride *= view.shape[axis]
    return 0


cdef bint offers_layout(Tensor tensor, int layout) except -1:
    """Whether a view of a dense base has the layout."""
    cdef pc_view base, view
    fill_dense_view(&base, tensor.base)
    fill_dense_view(&view, tensor)
    pc_cut_strides(&view, &tensor.view.cut, &base)
    return not tensor.size or not layout & ~(layout_of(&view) | NATIVE)


cdef int layout_for_base(Tensor tensor, int layout) except -1:
    """What the base of a view must offer, so that the view has what a dense base would give it."""
    cdef int axis, needed = NATIVE, last = tensor.base.ndim - 1
    if tensor.view.cut.reshapes:
        return NATIVE | DENSE
    cdef int relied_on = (
        0 if layout == NATIVE else tensor.ndim if layout & DENSE else
        2 if layout & (DENSE_PIXELS | DENSE_ROWS_OR_COLUMNS) else 1
    )
    for axis in range(max(tensor.ndim - relied_on, 0), tensor.ndim):
        if tensor.shape[axis] > 1:
            outer = last - tensor.view.cut.axes[axis]
            needed |= DENSE_ROWS if outer == 0 else DENSE_PIXELS if outer == 1 else DENSE
    return needed
