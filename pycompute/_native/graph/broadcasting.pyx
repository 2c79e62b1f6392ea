# How the axes of a node's inputs line up with those of its result.

def broadcast_shapes(shapes):
    """NumPy's rule; None if they do not broadcast."""
    cdef tuple shape, result = ()
    cdef list lengths
    cdef Py_ssize_t axis, extra
    for shape in shapes:
        if len(shape) > len(result):
            shape, result = result, shape
        if not shape or shape == result:
            continue
        lengths, extra = list(result), len(result) - len(shape)
        for axis in range(len(shape)):
            if lengths[extra + axis] == 1:
                lengths[extra + axis] = shape[axis]
            elif shape[axis] != 1 and shape[axis] != lengths[extra + axis]:
                return None
        result = tuple(lengths)
    return result


def broadcast_read(
    Tensor tensor not None, tuple shape not None, int layout, bint in_place, int own_axes=0,
    tuple follows=(),
):
    """A `local` read of a tensor that broadcasts to `shape`, with which the first output starts.

    Its last `own_axes` take no part in that. `follows` has the output's axis for each of them.
    """
    cdef Read read = Read.__new__(Read, tensor)
    cdef int axis, count = tensor.ndim - own_axes, extra = len(shape) - count
    if extra == 0 and count > 0 and tensor.shape[0] == shape[0]:
        read.rows = same_span
    if extra == 0 and count > 1 and tensor.shape[1] == shape[1]:
        read.columns = same_span
    read.layout, read.in_place = layout, in_place
    read.axes = tuple([extra + axis for axis in range(count)]) + follows
    return read
