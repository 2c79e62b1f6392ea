# The arrays that a pipeline's function sees.

@cython.final
@cython.no_gc
cdef class Traced(ArrayProtocols):
    """An array whose values are computed when something needs them. It passes for an ndarray."""

    cdef Recording recording
    cdef object array  # None until it has values
    cdef Operand operand  # without memory until then; made when first needed
    cdef long long piece  # of the recording, in which it has the number `index`
    cdef int index
    cdef bint is_awaited  # a step of that piece makes it
    cdef Traced base  # of a view that has no values yet
    cdef View view
    cdef Traced owner  # of the memory, if it is a view
    cdef bint is_argument, is_writable, has_views
    cdef bint is_exposed  # code that is not watched may write its memory
    cdef Traced total  # of a list that keeps its spare rows
    cdef object untrimmed  # of a list that lost them

    def __dealloc__(self):
        if self.is_awaited and self.piece == self.recording.piece:
            (<void **>self.recording.awaited.data)[self.index] = NULL
            if self.recording.is_leftover:
                self.recording.unlock()

    cdef inline void abandon(self) noexcept:
        """Its values are not to be stored."""
        if self.is_awaited and self.piece == self.recording.piece:
            (<void **>self.recording.awaited.data)[self.index] = NULL
        self.is_awaited = False

    cdef inline bint is_replaceable(self) noexcept:
        """Whether a write may just change the value that it stands for."""
        return self.is_awaited and not self.has_views and self.total is None

    cdef int take_over(self, Traced other) except -1:
        self.abandon()
        other.abandon()
        self.index, self.is_awaited = other.index, True
        (<void **>self.recording.awaited.data)[self.index] = <void *>self
        return 0

    cdef inline Operand as_operand(self):
        if self.operand is None:
            self.operand = operand_for(self.array)
        return self.operand

    cdef inline bint is_operand(self) except -1:
        """A 0-d array that has its value counts as a number instead."""
        return type(self.array) is not ndarray or (<ArrayFields *><void *>self.array).ndim > 0

    cdef inline Traced root(self):
        return self if self.owner is None else self.owner

    cdef settled(self):
        """Its array, to be read at once."""
        self.recording.finish_writes()
        return self.memory()

    cdef memory(self):
        """Its array, in which a waiting write is still missing."""
        if self.array is not None:
            return self.array
        if not self.recording.runs:
            refuse_values(self.recording)
        if self.base is not None:
            self.array = view_of(self.base.memory(), self.view)
            self.operand = self.base = self.view = None
            self.piece = 0
        else:
            self.recording.flush()
        if self.array is None:
            raise RuntimeError("the array has no values, since its pipeline failed or was stopped")
        return self.array

    cdef for_writing(self):
        """Its array, once nothing that was recorded still has to read it."""
        array = self.settled()
        self.recording.flush()
        flush_current()
        return array

    cdef for_numpy(self):
        if type(self.array) is not ndarray and self.as_operand().on_device:
            refuse_values(self.recording)
        return self.for_writing()

    cdef int expose(self) except -1:
        self.root().is_exposed = True
        self.recording.has_exposed_argument |= self.root().is_argument  # they may share memory
        return 0

    cdef inline bint may_change_unseen(self) noexcept:
        cdef Traced root = self.root()
        return root.is_exposed or root.is_argument and self.recording.has_exposed_argument

    cdef inline bint has_host_values(self) except -1:
        """Or can have them without running a step."""
        if self.array is None and self.base is not None and self.base.has_host_values():
            self.memory()
        return type(self.array) is ndarray

    cdef bint has_memory(self) except -1:
        """On the host or on a device; or it can have without running a step."""
        if self.array is None and self.base is not None and self.base.has_memory():
            self.memory()
        return self.array is not None

    cdef related(self, result):
        """What NumPy gave for an index, a transpose or a reshape of its array."""
        if type(result) is not ndarray:
            return result
        if self.is_writable:  # the array may be locked just now
            (<ArrayFields *><void *>result).flags |= ARRAY_WRITEABLE
        if not self.recording.is_open or lend(self, result):
            return result
        cdef Traced view = traced_array(self.recording, result)
        view.owner, view.is_writable = self.root(), self.is_writable
        return view

    cdef View as_view(self):
        if self.view is None or self.view.cut.reshapes:
            return whole_view(self.shape)
        return self.view

    cdef Traced viewed(self, View view):
        cdef Operand like = self.as_operand()
        cdef Traced made = Traced.__new__(Traced)
        made.recording, made.view, made.owner = self.recording, view, self.root()
        made.base = self if self.view is None or self.view.cut.reshapes else self.base
        if view.cut.reshapes and self.view is not None:
            made.base = self.base
        dtype = like.dtype if view.dtype is None else view.dtype
        made.operand = blank_operand(view.shape, dtype, like.on_device)
        made.is_writable, self.has_views = self.is_writable, True
        return made

    @property
    def __class__(self):
        hold_lock()
        if type(self.array) is not ndarray and self.as_operand().on_device:
            return sys.modules["pyopencl.array"].Array
        return ndarray

    @property
    def shape(self):
        hold_lock()
        return self.array.shape if self.operand is None else self.operand.shape

    @property
    def dtype(self):
        hold_lock()
        return self.array.dtype if self.operand is None else self.operand.dtype

    @property
    def ndim(self):
        return len(self.shape)

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def itemsize(self):
        return self.dtype.itemsize

    @property
    def nbytes(self):
        return self.size * self.dtype.itemsize

    @property
    def T(self):
        return self.transpose()

    def __len__(self):
        shape = self.shape
        if not shape:
            raise TypeError("len() of unsized object")
        return shape[0]

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index):
        hold_lock()
        if type(self.array) is ndarray and is_plain_index(index):
            part = self.array[index]
            if type(part) is ndarray or self.recording.writes is None:
                return self.related(part)
            return self.settled()[index]
        is_array = type(index) is Traced or type(index) is ndarray
        entries = call_composite("indexed", (self, index), {}) if is_array else None
        if entries is not None:
            return entries
        cdef View view = None if self.has_host_values() else self.as_view().indexed(index)
        if view is not None and is_called_on_device(self):
            return indexed_on_device(self.viewed(view), index)
        if view is not None and (view.shape or not self.recording.runs):
            return self.viewed(view)
        if view is None and not self.has_host_values():
            check_index(self.shape, index)
        real_index = with_arrays(index, [], 0)
        array = self.settled() if self.has_host_values() else self.for_numpy()
        return self.related(array[real_index])

    def transpose(self, *axes):
        hold_lock()
        if self.has_host_values():
            return self.related(self.array.transpose(*axes))
        return self.viewed(self.as_view().permuted(axis_order(self.ndim, axes)))

    def reshape(self, *shape, **options):
        hold_lock()
        cdef View view = None
        if options.get("order") == "C":
            del options["order"]
        if not options and not self.has_host_values():
            lengths = without_values(self.shape).reshape(*shape).shape
            view = self.as_view().with_unit_axes(lengths)
            if view is None and len(lengths) <= PC_MAX_DIMS and self.is_dense():
                view = reshaping_view(lengths)
            if view is None and is_called_on_device(self):
                return reshaped_on_device(self, lengths)
            if view is None and not self.recording.runs:
                return built_in["reshape"](self, lengths)
        if view is not None:
            return self.viewed(view)
        array = self.settled() if self.has_host_values() else self.for_numpy()
        return self.related(array.reshape(*shape, **options))

    cdef bint is_dense(self) except -1:
        if self.view is not None:
            return self.view.cut.reshapes
        return self.array is None and not self.is_argument or self.as_operand().layout & DENSE

    def __getattribute__(self, name):
        # `__getattr__` is slow, since it comes only after an AttributeError.
        method = known_methods.get(name)
        return PyObject_GenericGetAttr(self, name) if method is None else bind_method(method, self)

    def __getattr__(self, name):
        is_ours = name in composites_by_name or name in VIEW_METHODS or name == "strides"
        kind = ndarray if is_ours else self.__class__
        if not hasattr(kind, name):
            raise AttributeError(f"'{kind.__name__}' object has no attribute '{name}'")
        if callable(getattr(kind, name)):
            method = VIEW_METHODS.get(name) or functools.partial(call_method, name)
            if is_ours:
                known_methods[name] = method
            return bind_method(method, self)
        return by_numpy(getattr, (self, name))

    def __setattr__(self, name, value):
        hold_lock()
        by_numpy(setattr, (self, name, value))
        self.operand = None

    def __array__(self, dtype=None, copy=None):
        hold_lock()
        array = self.for_numpy()
        self.expose()
        return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)

    def __getbuffer__(self, Py_buffer *buffer, int flags):
        cdef PyObject *placeholder = <PyObject *>buffer.obj
        PyObject_GetBuffer(self.__array__(), buffer, flags)  # which is then released through that
        Py_XDECREF(placeholder)

    def __array_function__(self, function, types, args, options):
        hold_lock()
        if function in VIEW_FUNCTIONS and args and args[0] is self:
            return VIEW_FUNCTIONS[function](*args, **options)
        name = function.__name__
        is_known = numpy_names.get(name) is function or function is np.linalg.norm
        result = call_composite(name, args, options) if is_known else None
        return by_numpy_quickly(function, args, options) if result is None else result

    def __reduce_ex__(self, protocol):
        return self.__array__().__reduce_ex__(protocol)

    def __repr__(self):
        return by_numpy(repr, (self,)) if self.can_give_values() else self.described()

    def __str__(self):
        return by_numpy(str, (self,)) if self.can_give_values() else self.described()

    cdef bint can_give_values(self) except -1:
        return self.recording.runs and self.__class__ is ndarray

    cdef str described(self):
        return f"a traced array of shape {self.shape} and dtype {self.dtype}"


lock_deallocation(<PyObject *>Traced)


cdef inline bint is_plain_part(part) except -1:
    return type(part) is int or type(part) is slice or part is None or part is Ellipsis


cdef inline bint is_plain_index(index) except -1:
    if type(index) is not tuple:
        return is_plain_part(index)
    cdef Py_ssize_t position
    for position in range(PyTuple_Size(index)):
        if not is_plain_part(<object>PyTuple_GetItem(index, position)):
            return False
    return True


cdef object bind_method = types.MethodType
cdef dict known_methods = {}
cdef dict built_in = {}
built_in_operations = built_in


cdef inline Traced traced_array(Recording recording, array):
    cdef Traced traced = Traced.__new__(Traced)
    traced.recording, traced.array = recording, array
    traced.is_writable = (
        type(array) is not ndarray or (<ArrayFields *><void *>array).flags & ARRAY_WRITEABLE
    )
    return traced
