# What a kernel's callers may do, as it follows from what each node reads.

BorderSize = typing.NamedTuple(
    "BorderSize", [("top", int), ("left", int), ("bottom", int), ("right", int)]
)
BorderSize.__doc__ = "A width for each side of an image, in pixels."
BorderSize.__module__ = "pycompute"


cdef int shared_axes(list nodes, list outputs) except -2:
    """How many leading axes the outputs share; -1 if they do not follow one box."""
    cdef Tensor first = outputs[0], tensor
    cdef int axis, shared = first.ndim
    for node in nodes:
        if (<Node>node).cuts is None:
            return -1
    for tensor in outputs:
        shared = min(shared, tensor.ndim)
        for axis in range(shared):
            if tensor.shape[axis] != first.shape[axis]:
                shared = axis
                break
    return shared if shared or len(nodes) == 1 or len(outputs) == 1 else -1


cdef Window whole_window(Program program):
    cdef list outputs = program.outputs
    cdef Tensor first = outputs[0]
    cdef int shared = program.c.shared_axes
    if not first.size and any([tensor.size for tensor in outputs]):
        shared = 0  # any part would be an empty window, and so leave the others unwritten
    granules = [
        node.steps for node in program.passes + program.empty_passes
        if any([tensor in outputs for tensor in node.outputs])
    ]
    steps = [
        min(math.lcm(*[each[axis] for each in granules]) if axis < shared else length, length) or 1
        for axis, length in enumerate(first.shape)
    ]
    return window_with_steps([(0, length) for length in first.shape], tuple(steps))


cpdef tuple widen(before, after, Span span):
    """How far an input is read before and after a place, if the output is needed that far."""
    if not span.size:
        return 0, 0
    step, offset, per = <object>span.step, <object>span.offset, <object>span.per
    first = (-before * step + offset) // per
    last = -(-after * step // per) + offset // per + span.size - 1
    return max(-first, 0), max(last, 0)


cdef border_size(Program program):
    """How far from an output pixel the caller's inputs are read, in their own pixels."""
    cdef Node node
    cdef Read read
    cdef tuple none = (0, 0, 0, 0)
    cdef dict borders = {}
    for node in reversed(program.passes + program.empty_passes):
        top, left, bottom, right = widest([borders.pop(tensor, none) for tensor in node.outputs])
        for read in node.reads:
            above, below = widen(top, bottom, read.rows)
            before, after = widen(left, right, read.columns)
            root = read.tensor.root()
            borders[root] = widest([borders.get(root, none), (above, before, below, after)])
    return BorderSize(*widest([none, *borders.values()]))


cdef tuple widest(list borders):
    return tuple([max(sides) for sides in zip(*borders)])


cdef bint works_in_place(Program program, Tensor source, Tensor target) except -1:
    """Whether an output may be the very same view as an input, in any window.

    All that follows from the input must be element-wise, and nothing may read it afterwards.
    """
    cdef Node node
    cdef Read read
    cdef set derived = {source}
    cdef bint is_written = False
    for node in program.passes:
        for read in node.reads:
            if read.tensor.root() in derived:
                if not read.in_place or read.tensor not in derived:
                    return False
                if is_written and read.tensor is source:
                    return False
                if len(program.passes) > 1 and read.tensor.shape != node.first().shape:
                    return False
                derived.update(node.outputs)
        if target in node.outputs:
            if node.first() is not target and node.primitive != "expression":
                return False
            is_written = True
    return target in derived
