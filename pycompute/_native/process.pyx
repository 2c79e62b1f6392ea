# The process-wide settings: instruction set and thread count.

cdef dict supported_isas():
    cdef int index = 0
    found = {}
    while pc_isas[index].name:
        if pc_cpu_supports(&pc_isas[index]):
            found[pc_isas[index].name.decode()] = index
        index += 1
    if not found:
        raise ImportError(
            "this CPU supports none of the instruction sets that pycompute was built for"
        )
    return found


cdef dict isa_indices = supported_isas()
cdef int current_isa = max(isa_indices.values())


def available_isas():
    """The instruction sets that are built in and that this CPU supports, slowest first."""
    return tuple(isa_indices)


def isa():
    """The instruction set that new calls and kernels use."""
    return pc_isas[current_isa].name.decode()


def set_isa(name):
    """Choose one of `available_isas()`. Configured kernels keep the one they have."""
    global current_isa
    hold_lock()
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, one of {available_isas()}; got {name!r}")
    if name not in isa_indices:
        raise ValueError(f"name must be one of {available_isas()} on this machine; got {name!r}")
    current_isa = isa_indices[name]


def get_num_threads():
    """The most threads that one run uses, the calling thread included."""
    return pycompute_get_num_threads()


def set_num_threads(n):
    """Set the most threads that one run uses. Results do not depend on it."""
    count = as_integer("n", n)
    if not 1 <= count <= PC_MAX_THREADS:
        raise ValueError(f"n must be a number of threads from 1 to {PC_MAX_THREADS}; got {count}")
    pycompute_set_num_threads(count)


def in_default_float_mode(function, *args):
    """Call a function whose result is kept, and so must not show this thread's flush-to-zero."""
    cdef fenv_t mode
    fegetenv(&mode)
    fesetenv(FE_DFL_ENV)
    try:
        return function(*args)
    finally:
        fesetenv(&mode)


cpdef as_integer(name, value):
    """It pins a `Number`."""
    value = pinned(value)
    if type(value) is int:
        return value
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer; got {value!r}") from None


MAX_DIMS = PC_MAX_DIMS
MAX_THREADS = PC_MAX_THREADS
