cdef enum:
    MOST_PACKINGS = 8  # that one constant keeps


@cython.final
cdef class Constant:
    """An immutable snapshot of an array, made by `constant`."""

    cdef object array
    cdef dict packings

    def __cinit__(self, values):
        self.packings = {}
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
    return array if type(array) is Constant else Constant(array)


@cython.final
cdef class Packing:
    """Memory that a kernel filled from constants."""

    cdef void *data
    cdef list partners  # the pass's other constants, kept alive so that their ids stay theirs

    def __dealloc__(self):
        free(self.data)
