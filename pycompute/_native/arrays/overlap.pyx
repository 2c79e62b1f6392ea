# Whether arrays share memory.

# Deciding is NP-complete; arrays that take more steps than this count as overlapping.
MOST_OVERLAP_WORK = 1_000_000


class OverlapError(ValueError):
    """An output shares memory with another operand."""


cdef inline bint spans_meet(Operand a, Operand b) noexcept:
    return (
        a.low < b.high and b.low < a.high and a.low < a.high and b.low < b.high
        and a.space == b.space
    )


cdef bint same_view(Operand a, Operand b) noexcept:
    return (
        a.view.data == b.view.data
        and a.view.itemsize == b.view.itemsize
        and same_shape(&a.view, &b.view)
        and memcmp(a.view.stride, b.view.stride, a.view.ndim * sizeof(int64_t)) == 0
    )


cdef inline bint is_same_memory(Operand a, Operand b) noexcept:
    return same_view(a, b) and a.view.dtype == b.view.dtype and a.space == b.space


cdef bint shares_memory(Operand a, Operand b) except -1:
    try:
        return np.shares_memory(a.as_array(), b.as_array(), MOST_OVERLAP_WORK)
    except np.exceptions.TooHardError:
        return True


cdef bint may_overlap_itself(Operand array) noexcept:
    """False if each axis steps over all that the axes with smaller strides span."""
    cdef pc_view *view = &array.view
    cdef int64_t span, stride, other
    cdef int axis, inner
    if array.layout & DENSE:
        return False
    for axis in range(view.ndim):
        span, stride = view.itemsize, llabs(view.stride[axis])
        for inner in range(view.ndim):
            other = llabs(view.stride[inner])
            if other < stride or other == stride and inner > axis:
                span += other * (view.shape[inner] - 1)
        if stride < span and view.shape[axis] > 1:
            return True
    return False
