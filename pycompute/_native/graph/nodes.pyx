# What a definition makes: nodes that read tensors and write new ones.

cdef int64_t MAX_BYTES = 2 ** 56
NANOSECONDS_PER_BYTE = 0.014  # to read or write it, for estimating costs


@cython.final
cdef class Span:
    """Output index i reads `size` indices from `(i * step + offset) // per`. Size 0 reads all.

    Unless it `reflects`, an index beyond an edge needs only the nearest one inside.
    """

    cdef readonly int64_t size, step, offset, per
    cdef readonly bint reflects

    def __cinit__(
        self, int64_t size, int64_t step=1, int64_t offset=0, int64_t per=1, bint reflects=True
    ):
        self.size, self.step, self.offset, self.per = size, step, offset, per
        self.reflects = reflects


cdef Span whole_span = Span(0), same_span = Span(1)
WHOLE, SAME = whole_span, same_span


@cython.final
@cython.no_gc
cdef class Tensor:
    """An array in a graph: a shape and a dtype, without values."""

    cdef readonly tuple shape
    cdef readonly object dtype
    cdef readonly str name
    cdef readonly int ndim
    cdef readonly int64_t size, nbytes
    cdef readonly bint constant, on_device
    cdef readonly bint captured  # the definition brought it, and not the caller
    cdef readonly object source  # its array, where that is known
    cdef readonly tuple numbers  # of a literal: its values, which may be `Number`s
    cdef readonly Tensor base  # of a view
    cdef readonly View view
    cdef public object copy_of  # the list that it was made from
    cdef public object guard  # of a captured array: a function that may refuse each run
    cdef public Tensor total  # of a list of points: the 0-d count of its valid rows
    cdef public object unlimited  # of a list that a call must cut short: the option's name
    cdef public int layout  # what its writer requires, and in a program its readers too
    # While a graph is rewritten and scheduled:
    cdef readonly Node producer
    cdef readonly list readers  # a (node, read) for each use, through views too
    cdef readonly bint is_output
    cdef Tensor twin  # its copy, or what replaces it
    # In a program:
    cdef readonly int slot
    cdef readonly int64_t offset  # of a temporary, in the memory of a run

    def __init__(self, tuple shape, dtype, str name="the result"):
        cdef int code = code_of(<void *>dtype), overflow
        cdef int64_t length, itemsize = dtype.itemsize if code < 0 else itemsizes[code]
        cdef double spanned = itemsize
        self.shape, self.dtype, self.name, self.ndim, self.size = shape, dtype, name, len(shape), 1
        if self.ndim > PC_MAX_DIMS:
            raise ValueError(f"{name} has {len(shape)} axes; the most is {PC_MAX_DIMS}")
        for each in shape:
            length = PyLong_AsLongLongAndOverflow(each, &overflow)
            spanned *= libm.INFINITY if overflow else length or 1
            self.size *= length if spanned <= MAX_BYTES else 1
        if spanned >= MAX_BYTES and math.prod(filter(None, shape)) * dtype.itemsize > MAX_BYTES:
            raise ValueError(f"{name} has shape {shape}, which is over the limit of 2**56 bytes")
        self.nbytes = self.size * itemsize

    cdef Tensor like(self):
        cdef Tensor copy = Tensor.__new__(Tensor)
        copy.shape, copy.dtype, copy.name, copy.ndim = self.shape, self.dtype, self.name, self.ndim
        copy.size, copy.nbytes, copy.layout = self.size, self.nbytes, self.layout
        copy.constant, copy.on_device, copy.captured = self.constant, self.on_device, self.captured
        return copy

    cpdef Tensor root(self):
        cdef Tensor tensor = self
        while tensor.base is not None:
            tensor = tensor.base
        return tensor

    def __len__(self):
        return self.shape[0]

    def __repr__(self):
        return f"an array of shape {self.shape} and dtype {self.dtype}"

    def __array__(self, dtype=None, copy=None):
        raise TypeError(f"{self!r} is traced, so it has no values yet")


cdef Tensor tensor_for(Operand operand, str name):
    cdef Tensor tensor = Tensor(operand.shape, DTYPES[operand.view.dtype], name)
    tensor.constant, tensor.on_device = operand.view.constant, operand.on_device
    return tensor


cdef Tensor view_tensor(Tensor base, View view):
    cdef Tensor tensor = Tensor(
        view.shape, base.dtype if view.dtype is None else view.dtype, base.name
    )
    tensor.base, tensor.view, tensor.on_device = base, view, base.on_device
    return tensor


def capture(str name, array, *, copy_of=None):
    """An array that the definition brings, and that is read at each run."""
    cdef Tensor tensor = tensor_for(operand_for(array), name)
    tensor.source, tensor.captured, tensor.copy_of = array, True, copy_of
    return tensor


def literal(str name, values, dtype, shape=None):
    """A definition's own number, or a flat sequence of them. A float may overflow to infinity.

    It is a constant unless a `Number` is among them.
    """
    cdef bint is_sequence = isinstance(values, (list, tuple))
    cdef tuple numbers = tuple(values) if is_sequence else (values,)
    cdef Tensor tensor
    if shape is None:
        shape = (len(numbers),) if is_sequence else ()
    if has_number(numbers) and DTYPES.index(dtype) not in (PC_F16, PC_C64, PC_C128):
        tensor = Tensor(shape, dtype, name)
    else:
        numbers = tuple([pinned(each) for each in numbers])
        tensor = capture(name, own_constant(array_of(numbers, dtype).reshape(shape)))
    tensor.numbers = numbers
    return tensor


cdef bint are_small_floats(tuple numbers) except -1:
    """Whether they fit even float16, so that there is no overflow to keep quiet."""
    for each in numbers:
        if type(each) is not float or libm.fabs(each) > 65504:
            return False
    return True


cpdef array_of(numbers, dtype):
    if dtype.kind not in "fc" or type(numbers) is tuple and are_small_floats(numbers):
        return np.array(numbers, dtype)
    with np.errstate(over="ignore"):
        return np.array(numbers, dtype)


@cython.final
@cython.no_gc
cdef class Read:
    """An input of a node, and which of its first two axes each output element needs."""

    cdef readonly Tensor tensor
    cdef readonly Span rows, columns
    cdef readonly int layout
    cdef readonly bint in_place  # the first output, or any of an expression, may be its very view
    cdef public object axes, granules  # what `local` declares

    def __cinit__(
        self, Tensor tensor not None, Span rows not None=whole_span,
        Span columns not None=whole_span, int layout=NATIVE | DENSE_ROWS, bint in_place=False,
    ):
        self.tensor, self.rows, self.columns = tensor, rows, columns
        self.layout, self.in_place, self.granules = layout, in_place, ()

    cpdef Read of(self, Tensor tensor):
        """The same read of another tensor."""
        cdef Read read = Read.__new__(Read, tensor)
        read.rows, read.columns, read.layout = self.rows, self.columns, self.layout
        read.in_place, read.axes, read.granules = self.in_place, self.axes, self.granules
        return read


@cython.final
@cython.no_gc
cdef class Write:
    """An output of a node."""

    cdef readonly tuple shape
    cdef readonly object dtype
    cdef readonly int layout

    def __cinit__(self, tuple shape not None, dtype, int layout=NATIVE | DENSE_ROWS):
        self.shape, self.dtype, self.layout = shape, dtype, layout


@cython.final
@cython.no_gc
cdef class Node:
    """One primitive, which each back end lowers. A rewrite or a lowering may change it."""

    cdef public str primitive
    cdef public object dtype  # that it works in, or None if it takes any
    cdef public list reads
    cdef public tuple outputs
    cdef public dict attributes
    cdef public double cost
    cdef public object cuts
    cdef public bint forks
    cdef readonly int batched_reads  # a bit for each batch among them, if it is repeated for those
    cdef public str kernel  # the CPU's, without its dtype, if that is not the primitive's name
    cdef readonly bint in_strips  # its outputs are handed on inside a stage, and never exist whole
    cdef public bint takes_ending  # its kernel hands on each block that it finishes
    cdef readonly Node ending  # the element-wise node that then works on that block
    cdef readonly bint is_ending
    cdef public frozenset lines  # of the user's code, for `explain`; otherwise None
    # While it is scheduled:
    cdef int index, depth, stencils_before, stencils_after
    cdef int64_t halo, source_bytes  # the latter of the largest array whose rows lead to its own
    cdef Stage stage

    @property
    def steps(self):
        """The granule of each axis of the first output."""
        cdef tuple cuts = self.cuts or ()
        return cuts + tuple([length or 1 for length in self.first().shape[len(cuts):]])

    @property
    def item_primitive(self):
        return self.primitive.removesuffix(OF_EACH)

    cdef inline Tensor first(self):
        return <Tensor>self.outputs[0]


cdef Node new_node(str primitive, reads, writes, double cost, cuts):
    cdef Node node = Node.__new__(Node)
    cdef Write write
    cdef Tensor tensor
    cdef list outputs = []
    for write in writes:
        tensor = Tensor(write.shape, write.dtype)
        tensor.layout = write.layout
        outputs.append(tensor)
    node.primitive, node.reads, node.outputs = primitive, list(reads), tuple(outputs)
    node.cost, node.cuts = cost, cuts
    return node


def node(primitive, reads, writes, /, **attributes):
    """Add a node to the template that is being made, and return its outputs.

    `primitive` is a name, or a name and a dtype. `cost` estimates its nanoseconds on one core.
    `cuts` has a granule for each leading axis of the first output that a window may cut, and is
    None if the node runs only whole. One that `forks` shares out its own work; the runtime cuts any
    other into windows.
    """
    name, dtype = (primitive, None) if type(primitive) is str else primitive
    # Naming these three in the signature would double the time of a call.
    cdef Node made = new_node(name, reads, writes, attributes.pop("cost"), attributes.pop("cuts"))
    made.dtype, made.forks, made.attributes = dtype, attributes.pop("forks", False), attributes
    current_template().nodes.append(made)
    return made.outputs


cdef Node copy_node(Tensor tensor, int layout):
    cdef Read read = Read(tensor, same_span, same_span, layout)
    read.rows = same_span if tensor.ndim > 0 else whole_span
    read.columns = same_span if tensor.ndim > 1 else whole_span
    read.axes = tuple(range(tensor.ndim))
    cdef Node made = new_node(
        "copy", [read], [Write(tensor.shape, tensor.dtype, layout)],
        2 * tensor.nbytes * NANOSECONDS_PER_BYTE, (1,) * tensor.ndim,
    )
    made.attributes = {}
    return made


def copy(Tensor tensor not None, int layout=NATIVE):
    """The same values in other memory."""
    cdef Node made = copy_node(tensor, layout)
    current_template().nodes.append(made)
    return made.first()


cdef list nodes_behind(list nodes, list outputs):
    """Those that the outputs depend on, in the same order."""
    cdef set wanted = {(<Tensor>tensor).root() for tensor in outputs}
    cdef list kept = []
    cdef Node node
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            kept.append(node)
            for read in node.reads:
                wanted.add((<Read>read).tensor.root())
    kept.reverse()
    return kept
