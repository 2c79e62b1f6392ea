"""Parts of device arrays, and new ones."""

from typing import Any

import pyopencl as cl
from pyopencl.array import Array

from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.runtime.memory import allocate
from pycompute._graph.tensors import DType, Shape
from pycompute._pycompute import Operand, Turn, device_lock


def sliced(array: Any, index: tuple[int | slice, ...]) -> Array:
    """pyopencl's own slicing refuses empty ranges."""
    part = ArrayRef(array.base_data, 0, array.shape, array.strides, array.dtype)[index]
    return view_of(array, part.offset, part.shape, part.strides, array.dtype)


def view_of(array: Any, offset: int, shape: Shape, strides: Shape, dtype: DType) -> Array:
    """It shares the array's events, and starts `offset` bytes after it."""
    return Array(
        array.queue or array.context,
        shape,
        dtype,
        allocator=array.allocator,
        data=array.base_data,
        offset=array.offset + offset if all(shape) else 0,
        strides=strides,
        events=array.events,
    )


def zeros(shape: Shape, dtype: DType, beside: list[Operand]) -> Array:
    array: Any = allocate(shape, dtype, beside)
    if array.size:
        queue = array.queue or cl.CommandQueue(array.context)
        # pyopencl's own fill would build a kernel, and warn of the driver's log.
        memory, size = array.base_data, array.nbytes

        def fill(waits: list[cl.Event]) -> cl.Event:
            if hasattr(memory, "svm_ptr"):
                return cl.enqueue_svm_memfill(queue, memory, b"\0", size, waits)
            return cl.enqueue_fill_buffer(queue, memory, b"\0", 0, size, waits)

        with device_lock:
            Turn(queue, [], [array]).take(fill)
        queue.flush()
    made: Array = array
    return made
