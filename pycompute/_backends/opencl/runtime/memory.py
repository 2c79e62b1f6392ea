"""Where a `pyopencl.array.Array` lies, so that it gets the checks that host arrays get."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array, to_device

from pycompute._backends.opencl.lowering.array_ref import MAX_ALIGNMENT
from pycompute._backends.opencl.runtime.device import device_of, lock
from pycompute._backends.opencl.runtime.events import Turn
from pycompute._graph.tensors import DType, Shape
from pycompute._process.forks import check_opencl
from pycompute._pycompute import DTYPES, MAX_DIMS, Operand

FIRST_ADDRESS = MAX_ALIGNMENT  # of any allocation, since NumPy takes no null pointer
SHARED_SPACE = 1  # of memory that has real addresses


def _check_extent(array: Array, size: int) -> None:
    spans = [
        (length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True)
    ]
    first = array.offset + sum(span for span in spans if span < 0)
    stop = array.offset + sum(span for span in spans if span > 0) + array.dtype.itemsize
    if first < 0 or stop > size:
        raise ValueError(
            f"a device array of shape {array.shape}, strides {array.strides} and offset"
            f" {array.offset} reaches outside its buffer of {size} bytes"
        )


def locate(array: Array) -> tuple[int, int, bool]:
    """The array's allocation, its address in that, and whether it is read-only."""
    check_opencl()
    if array.dtype not in DTYPES:
        raise TypeError(f"a device array must hold numbers in native byte order; got {array.dtype}")
    if array.ndim > MAX_DIMS:
        raise ValueError(f"a device array has {array.ndim} axes; the most is {MAX_DIMS}")
    memory: Any = array.base_data
    if not array.size:
        return SHARED_SPACE, FIRST_ADDRESS, False
    _check_extent(array, memory.size)
    if hasattr(memory, "svm_ptr"):
        return SHARED_SPACE, memory.svm_ptr + array.offset, False
    flags = memory.flags
    read_only = bool(flags & cl.mem_flags.READ_ONLY)
    if flags & cl.mem_flags.USE_HOST_PTR:
        # A device may work on an aligned copy of the memory, or on the memory itself.
        if array.offset % array.dtype.alignment:
            raise ValueError(
                f"a device array is not aligned; its offset must be a multiple of"
                f" {array.dtype.alignment} bytes, and is {array.offset}"
            )
        start = memory.get_host_array((1,), np.uint8).ctypes.data
        return SHARED_SPACE, start + array.offset, read_only
    parent = memory.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
    if parent is None:
        return memory.int_ptr, FIRST_ADDRESS + array.offset, read_only
    return parent.int_ptr, FIRST_ADDRESS + memory.offset + array.offset, read_only


def is_write_only(array: Array) -> bool:
    return bool(getattr(array.base_data, "flags", 0) & cl.mem_flags.WRITE_ONLY)


def outline(operand: Operand) -> np.ndarray[Any, Any]:
    """An array at the operand's address, for `np.shares_memory` alone: it must never be read."""
    interface = {
        "version": 3,
        "data": (operand.address, True),
        "shape": operand.shape,
        "strides": operand.strides,
        "typestr": operand.dtype.str,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def leader(operands: Sequence[Operand]) -> Array:
    """The first device array that has a queue, or else the first."""
    arrays = [each.device_array for each in operands if each.device_array is not None]
    first: Array = next((each for each in arrays if each.queue is not None), arrays[0])
    return first


def allocate(shape: Shape, dtype: DType, beside: Sequence[Operand]) -> Array:
    like: Any = leader(beside)
    size = int(np.prod(shape, dtype=object)) * dtype.itemsize
    with device_of(like.context, like.queue).allocating(size):
        return Array(like.queue or like.context, shape, dtype, allocator=like.allocator)


def upload(queue: cl.CommandQueue, values: np.ndarray[Any, Any]) -> Array:
    with device_of(queue.context, queue).allocating(values.nbytes):
        return to_device(queue, values)


def prepare_refill(array: Any, values: np.ndarray[Any, Any]) -> Callable[[], object]:
    """Uploads the values, and returns what enqueues their copy into a dense array.

    Unlike `Array.set`, the copy follows the commands that still read the array.
    """
    queue = array.queue
    source = device_of(queue.context, queue).upload(values)

    def copy(waits: list[cl.Event]) -> cl.Event:
        return cl.enqueue_copy(queue, array.data, source, wait_for=waits)

    def refill() -> None:
        with lock:
            Turn(queue, [], [array]).take(copy)

    return refill
