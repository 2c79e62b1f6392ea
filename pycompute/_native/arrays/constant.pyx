# What one constant keeps of the packings and folds that were made from it.
cdef enum:
    MOST_DERIVED = 8
    DERIVED_BYTES_PER_BYTE = 16  # a convolution's fastest packing alone takes 4
    LEAST_DERIVED_BYTES = 16 << 20


@cython.final
cdef class Constant:
    """An immutable snapshot of an array, made by `constant`."""

    cdef object array
    cdef dict derived

    def __cinit__(self):
        self.derived = {}

    def __init__(self, values):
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
            sizes = [(<Derived>each).size for each in list(self.derived.values())]
            if len(sizes) >= MOST_DERIVED or sum(sizes) + made.size > most:
                self.derived.pop(old, None)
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

    It is accepted wherever an input is. Plain arrays are never cached.
    """
    is_one = type(array) is Traced and (<Traced>array).as_operand().view.constant
    return array if is_one or type(array) is Constant else Constant(array)


cdef Constant own_constant(array):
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
        free(self.data)
