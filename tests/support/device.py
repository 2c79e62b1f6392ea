"""The OpenCL device under test, which PYOPENCL_CTX may name, and arrays on it."""

import functools
import os

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

import pycompute as pc
from support.arrays import map_arrays

# A program takes PoCL a second to build, so the usual run tries only some calls of each case.
CALLS = os.environ.get("PYCOMPUTE_TEST_DEVICE_CALLS", "1")
THOROUGH = CALLS == "all"


def sample(calls):
    """Calls from the start to the end of a case, or of any list of variants."""
    calls = list(calls)
    if THOROUGH or len(calls) <= int(CALLS):
        return calls
    return [calls[round(at)] for at in np.linspace(0, len(calls) - 1, int(CALLS))]


@functools.cache
def queue():
    return cl.CommandQueue(cl.create_some_context(interactive=False))


def to_device(array):
    """A copy with the same strides and offset, in a copy of the memory around it."""
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not array.size:
        return Array(queue(), array.shape, array.dtype)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    memory = cl.Buffer(queue().context, flags, hostbuf=whole.tobytes("A"))
    offset = array.ctypes.data - whole.ctypes.data
    return Array(
        queue(), array.shape, array.dtype, data=memory, offset=offset, strides=array.strides
    )


def _download(array):
    if not array.size:
        return np.empty(array.shape, array.dtype)
    memory = np.empty(array.base_data.size, np.uint8)
    cl.enqueue_copy(queue(), memory, array.base_data, wait_for=array.events)
    return np.ndarray(array.shape, array.dtype, memory, array.offset, array.strides)


def to_host(value):
    """Each device array in the value, with the whole of its buffer as `.base`."""
    return map_arrays(_download, value, Array)


def moving_matrices(function):
    """The function, with its sparse matrices copied to the device first."""

    def call(*args, **options):
        return function(
            *map_arrays(lambda a: a.to_device(queue()), args, pc.SparseMatrix), **options
        )

    return call


def on_device(operation):
    """The operation for host arrays, computed on the device."""

    def call(*args, **options):
        args, options = map_arrays(to_device, (args, options))
        return to_host(operation(*args, **options))

    return call
