# The hand-over to the OpenCL back end, which is imported when the first device array arrives.

cdef object bridge = None


cpdef device_side():
    global bridge
    if bridge is None:
        from pycompute._backends.opencl import bridge
    return bridge


cpdef bint is_device_array(value) except -1:
    if type(value) in (ndarray, float, int, str, Traced):
        return False
    arrays = sys.modules.get("pyopencl.array")
    return arrays is not None and isinstance(value, arrays.Array)
