# Endings: element-wise nodes that work on each block of a product or a convolution as soon as it is
# finished, on the thread that made it.

cdef bint is_elementwise(Node node) except -1:
    """Whether it can make any box of its outputs, from the same box of its inputs."""
    if node.forks or node.cuts != (1,) * node.first().ndim:
        return False
    return all([(<Read>read).in_place for read in node.reads])


cdef Node ending_for(Node node):
    """The only reader of its only output, if that can be its ending."""
    cdef Tensor result = node.first()
    cdef Node reader, only = None
    cdef Read read
    if len(node.outputs) > 1 or result.is_output:
        return None
    for reader, read in result.readers:
        if read.tensor is not result or only is not None and reader is not only:
            return None
        only = reader
    if only is None or only.is_ending or only.first().shape != result.shape:
        return None
    return only if is_elementwise(only) else None


cdef int attach_endings(list nodes) except -1:
    """Where two nodes could have the same ending, the later gets it: it waits for the other."""
    cdef Node node
    for node in reversed(nodes):
        for _ in range(PC_MOST_ENDINGS if node.takes_ending else 0):
            node.ending = ending_for(node)
            if node.ending is None:
                break
            node = node.ending
            node.is_ending = True
    return 0


cdef int write_in_place(list stage, bint is_bound) except -1:
    """Lets each node write where its ending will, so that no temporary lies between them.

    A Kernel's own output is spared, since it may have any layout and window that the ending takes.
    """
    cdef Node node
    cdef Read read
    cdef Tensor own, final
    for node in reversed(stage):
        if node.ending is None:
            continue
        own, final = node.first(), node.ending.first()
        if own.dtype != final.dtype or final.is_output and is_bound:
            continue
        for read in node.ending.reads:
            if read.tensor is own:
                read.tensor = final
        node.outputs = (final,)
        final.layout |= own.layout
    return 0


cdef inline bint shares_output_with_ending(Node node) except -1:
    return node.ending is not None and node.first() is node.ending.first()
