# Views that a definition takes of its tensors, and how they meet the views of its caller.

def reshaped_view(Tensor tensor not None, tuple shape not None):
    """Of a tensor that is no view."""
    return tensor if shape == tensor.shape else view_tensor(tensor, reshaping_view(shape))


def permuted_view(Tensor tensor not None, order):
    """Of a tensor that is no view, or a reshape of one."""
    return view_tensor(tensor, whole_view(tensor.shape).permuted(order))


def strided_view(Tensor tensor not None, int64_t offset, tuple shape not None, tuple strides):
    """Any elements of a tensor that is no view. Offset and strides count elements, in C order."""
    cdef Tensor row = reshaped_view(tensor, (1, tensor.size))
    cdef list axes = [(1, stride, length) for stride, length in zip(strides, shape)]
    cdef View view = whole_view(row.shape).with_axes(axes)
    if view is None:
        raise ValueError(f"a view has {len(shape)} axes; the most is {PC_MAX_DIMS}")
    view.cut.starts[1] = offset
    return view_tensor(row, view)


cdef View view_through(View outer, View inner):
    """What `outer` takes of `inner`, as a view of the latter's base. Neither is a reshape."""
    cdef list axes = []
    cdef int axis
    for axis in range(len(outer.shape)):
        walked, step, _ = (-1, 0, 1) if outer.cut.axes[axis] < 0 else inner.axis(
            outer.cut.axes[axis]
        )
        axes.append((walked, step * outer.cut.steps[axis], outer.shape[axis]))
    cdef View view = inner.with_axes(axes)
    for axis in range(len(inner.shape)):
        if inner.cut.axes[axis] >= 0:
            view.cut.starts[inner.cut.axes[axis]] += outer.cut.starts[axis] * inner.cut.steps[axis]
    return view


cdef Tensor with_root(Tensor tensor, Tensor root):
    """The same views of another tensor."""
    return root if tensor.base is None else view_tensor(with_root(tensor.base, root), tensor.view)


cdef tuple signature_of_views(Tensor tensor):
    if tensor.base is None:
        return ()
    cut = PyBytes_FromStringAndSize(<char *>&tensor.view.cut, sizeof(pc_cut))
    return cut, tensor.shape, tensor.dtype, signature_of_views(tensor.base)
