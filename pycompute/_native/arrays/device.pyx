# The hand-over to pycompute.cl, which is imported when the first device array arrives.

cdef object bridge = None


cdef device_side():
    global bridge
    if bridge is None:
        from pycompute.cl import _bridge as bridge
    return bridge


cpdef bint is_device_array(value) except -1:
    arrays = sys.modules.get("pyopencl.array")
    return arrays is not None and isinstance(value, arrays.Array)
