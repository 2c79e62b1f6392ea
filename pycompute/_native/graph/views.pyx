# Slices, transposes and reshapes of arrays that have no memory yet.

@cython.final
@cython.no_gc
cdef class View:
    """Which elements of its base a tensor has. A base is no view, or a reshape of one that is not.

    Axis `a` walks along axis `axes[a]` of the base, or None, by `steps[a]`. `starts` has the first
    index on each axis of the base. A reshape has none of these.
    """

    cdef pc_cut cut
    cdef int base_ndim
    cdef readonly tuple shape
    cdef readonly object dtype  # as which it takes the base's bytes, or None for the base's own

    @property
    def reshapes(self):
        return self.cut.reshapes

    @property
    def axes(self):
        axes = [self.cut.axes[axis] for axis in range(len(self.shape))]
        return tuple([None if axis < 0 else axis for axis in axes])

    @property
    def steps(self):
        return tuple([self.cut.steps[axis] for axis in range(len(self.shape))])

    @property
    def starts(self):
        return tuple([self.cut.starts[axis] for axis in range(self.base_ndim)])

    def place(self, strides, itemsize):
        """Its offset and strides in bytes, in a base that has these strides."""
        cdef pc_view base, view
        base.data, base.first_row, base.ndim = NULL, 0, len(strides)
        for axis, stride in enumerate(strides):
            base.stride[axis] = stride
        view.itemsize, view.ndim = itemsize, len(self.shape)
        for axis, length in enumerate(self.shape):
            view.shape[axis] = length
        offset = pc_cut_strides(&view, &self.cut, &base)
        return offset, tuple([view.stride[axis] for axis in range(view.ndim)])

    cdef View with_axes(self, list axes):
        """`axes` has an (axis of the base or -1, step, length) for each new axis."""
        if len(axes) > PC_MAX_DIMS:
            return None
        cdef View view = View.__new__(View)
        cdef int axis
        view.base_ndim, view.shape = self.base_ndim, tuple([each[2] for each in axes])
        view.dtype = self.dtype
        memcpy(view.cut.starts, self.cut.starts, sizeof(view.cut.starts))
        for axis in range(len(axes)):
            view.cut.axes[axis], view.cut.steps[axis], _ = axes[axis]
        return view

    cdef tuple axis(self, int axis):
        return self.cut.axes[axis], self.cut.steps[axis], self.shape[axis]

    cdef View indexed(self, index):
        """None unless it is a legal basic index. Errors are left to NumPy."""
        cdef list parts = list(index) if type(index) is tuple else [index], axes = []
        cdef int axis = 0, ndim = len(self.shape), ellipses = 0, used = 0
        cdef int64_t skipped[PC_MAX_DIMS]
        for part in parts:
            ellipses += part is Ellipsis
            used += part is not None and part is not Ellipsis
        if ellipses > 1 or used > ndim:
            return None
        for part in parts if ellipses else [*parts, Ellipsis]:
            if part is None:
                axes.append((-1, 0, 1))
                continue
            if part is Ellipsis:
                for axis in range(axis, axis + ndim - used):
                    skipped[axis] = 0
                    axes.append(self.axis(axis))
                axis += ndim > used
                continue
            if type(part) is not slice and not is_index(part):
                return None
            try:
                kept = range(self.shape[axis])[part]
            except (IndexError, TypeError, ValueError):
                return None
            if type(part) is slice:
                step = kept.step if len(kept) > 1 else 1
                axes.append((self.cut.axes[axis], self.cut.steps[axis] * step, len(kept)))
                kept = kept.start if kept else 0
            skipped[axis] = kept
            axis += 1
        cdef View view = self.with_axes(axes)
        for axis in range(0 if view is None else ndim):
            if self.cut.axes[axis] >= 0:
                view.cut.starts[self.cut.axes[axis]] += skipped[axis] * self.cut.steps[axis]
        return view

    cdef View permuted(self, order):
        return self.with_axes([self.axis(axis) for axis in order])

    cdef View with_unit_axes(self, tuple shape):
        """None unless the shape only adds or drops axes of length 1."""
        cdef list long = [self.axis(axis) for axis, n in enumerate(self.shape) if n != 1]
        if [each[2] for each in long] != [length for length in shape if length != 1]:
            return None
        return self.with_axes([(-1, 0, 1) if length == 1 else long.pop(0) for length in shape])


cdef inline bint is_index(value) except -1:
    return type(value) is int or isinstance(value, numpy_integer)


cdef View whole_view(tuple shape):
    cdef View view = View.__new__(View)
    cdef int axis
    view.shape, view.base_ndim = shape, len(shape)
    for axis in range(len(shape)):
        view.cut.axes[axis], view.cut.steps[axis] = axis, 1
    return view


cdef View reshaping_view(tuple shape):
    cdef View view = View.__new__(View)
    view.shape, view.cut.reshapes = shape, True
    return view


cpdef without_values(tuple shape):
    """An array that takes no memory, on which NumPy checks and works out shapes."""
    return np.empty(shape, "V0")


cdef tuple axis_order(int ndim, tuple axes):
    """What `transpose(*axes)` means. Each length of this array names its axis."""
    return without_values(tuple(range(ndim))).transpose(*axes).shape


cdef int check_index(tuple shape, index) except -1:
    """Raises NumPy's error for a basic index that does not fit."""
    parts = index if type(index) is tuple else (index,)
    if all([type(part) in (type(None), type(...), slice) or is_index(part) for part in parts]):
        without_values(shape)[index]
    return 0


cdef view_of(base, View view):
    offset, strides = view.place(base.strides, base.dtype.itemsize)
    dtype = base.dtype if view.dtype is None else view.dtype
    if type(base) is not ndarray:
        return device_side().view_of(base, offset, view.shape, strides, dtype)
    if not base.size or 0 in view.shape:
        return base.reshape(-1)[:0].reshape(view.shape).view(dtype)
    return ndarray(view.shape, dtype, base, offset, strides)
