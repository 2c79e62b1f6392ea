# What one constant keeps of the packings and folds that were made from it.
cdef enum:
    MOST_DERIVED = 64
    DERIVED_BYTES_PER_BYTE = 16  # a convolution's fastest packing alone takes 4
    LEAST_DERIVED_BYTES = 16 << 20


@cython.final
cdef class Constant:
    """An immutable snapshot of an array, made by `constant`."""

    cdef object array
    cdef dict derived
    cdef Py_ssize_t derived_bytes

    def __cinit__(self):
        self.derived = {}

    def __init__(self, values):
        hold_lock()
        if self.array is not None:
            raise TypeError("a constant cannot be changed")
        if type(values) is Traced:
            values = (<Traced>values).settled()
        if is_device_array(values):
            self.array = device_side().snapshot(values)
            return
        array = as_host_array(values)
        dtype = array.dtype.newbyteorder("=")
        if dtype not in DTYPES:
            raise TypeError(f"array must hold numbers; got dtype {array.dtype}")
        # NumPy will not make an array over bytes writable again.
        snapshot = array.astype(dtype, copy=False).tobytes()
        self.array = np.frombuffer(snapshot, dtype).reshape(array.shape)

    cdef int keep(self, key, Derived made) except -1:
        """Drops the oldest, but never the new one."""
        most = max(DERIVED_BYTES_PER_BYTE * self.array.nbytes, LEAST_DERIVED_BYTES)
        for old in list(self.derived):
            if len(self.derived) < MOST_DERIVED and self.derived_bytes + made.size <= most:
                break
            dropped = self.derived.pop(old, None)
            self.derived_bytes -= 0 if dropped is None else (<Derived>dropped).size
        self.derived_bytes += made.size
        self.derived[key] = made
        return 0

    @property
    def shape(self):
        return self.array.shape

    @property
    def ndim(self):
        return self.array.ndim

    @property
    def dtype(self):
        return self.array.dtype

    cdef Constant rearranged(self, View view):
        """It is kept, so that it is packed only once too."""
        hold_lock()
        key = PyBytes_FromStringAndSize(<char *>&view.cut, sizeof(pc_cut)), view.shape
        cdef Derived made = self.derived.get(key)
        if made is None:
            made = Derived.__new__(Derived)
            made.constants = [Constant(view_of(self.array, view))]
            made.size = (<Constant>made.constants[0]).array.nbytes
            self.keep(key, made)
        return made.constants[0]

    def __getitem__(self, index):
        cdef View view = whole_view(self.shape).indexed(index)
        return self.__array__()[index] if view is None else self.rearranged(view)

    def transpose(self, *axes):
        return self.rearranged(whole_view(self.shape).permuted(axis_order(self.ndim, axes)))

    @property
    def T(self):
        return self.transpose()

    def reshape(self, *shape):
        return self.rearranged(reshaping_view(without_values(self.shape).reshape(*shape).shape))

    def __array__(self, dtype=None, copy=None):
        if type(self.array) is not ndarray:
            raise TypeError("the constant is on a device, and nothing is transferred implicitly")
        if copy is None:  # which NumPy 1 does not take
            return np.asarray(self.array.view(), dtype)
        return np.array(self.array.view(), dtype=dtype, copy=copy)

    def __reduce__(self):
        return Constant, (self.array,)

    def __repr__(self):
        return f"constant(shape={self.shape}, dtype={self.dtype})"


def constant(array):
    """An immutable snapshot of `array`, which kernels may repack once and keep.

    It is accepted wherever an input is. Its slices, transposes and reshapes are constants too.
    Plain arrays are never cached.
    """
    return array if type(array) is Constant else Constant(array)


cpdef Constant own_constant(array):
    """Without a copy, of an array that nothing else has."""
    cdef Constant made = Constant.__new__(Constant)
    made.array = array
    return made


@cython.final
cdef class Derived:
    """What was made from constants: memory that a kernel packed, or the results of a fold."""

    cdef void *data
    cdef list constants
    cdef Py_ssize_t size
    cdef list partners  # the other constants, kept alive so that their ids stay theirs

    def __dealloc__(self):
        pc_release(self.data)
