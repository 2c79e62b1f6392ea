"""The OpenCL device under test, which PYOPENCL_CTX may name, and arrays on it."""

import functools
import os

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

import pycompute as pc
from support.arrays import map_arrays

# PoCL takes half a second to build a program, so each `make` target runs variants up to its level.
TARGETS = {"quick": "test", "paths": "test-device-paths", "all": "test-device"}
LEVEL = os.environ.get("PYCOMPUTE_TEST_DEVICE_CALLS", "quick")
THOROUGH = LEVEL == "all"
assert LEVEL in TARGETS, f"PYCOMPUTE_TEST_DEVICE_CALLS must be one of {list(TARGETS)}"


class sample(list):
    """Values for `parametrize`. Those that this level leaves out show as skipped.

    The quick level runs the first one, and that of the paths all, unless these name others.
    """

    def __init__(self, values, *, quick=None, paths=None):
        super().__init__(values)
        self._quick = self._ids(quick, self[:1])
        self._paths = self._ids(paths, self)

    def _ids(self, named, usual):
        if named is None:
            return set(map(id, usual))
        ids = set(map(id, named))  # `==` could not compare values that hold arrays
        return ids if ids <= set(map(id, self)) else {id(self[self.index(each)]) for each in named}

    def left_out(self):
        """Each such value, with the `make` target that runs it."""
        for value in self:
            if THOROUGH or id(value) in self._quick:
                continue
            level = "paths" if id(value) in self._paths else "all"
            if level != LEVEL:
                yield value, TARGETS[level]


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
