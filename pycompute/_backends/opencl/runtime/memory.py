"""Allocating and filling device arrays."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array, to_device

from pycompute._backends.opencl.runtime.device import device_of
from pycompute._graph.tensors import DType, Shape
from pycompute._pycompute import Operand, Turn, device_lock, leading_array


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


def allocate(shape: Shape, dtype: DType, beside: list[Operand]) -> Array:
    like, size = leading_array(beside), math.prod(shape)
    strides, nbytes = [], dtype.itemsize
    for length in reversed(shape):
        strides.append(nbytes)
        nbytes *= length or 1
    device = device_of(like.context, like.queue)
    device.check_size(size * dtype.itemsize)
    try:
        # The checks that `_fast` skips take longer than all the rest of a call.
        return Array(
            None,
            shape,
            dtype,
            allocator=like.allocator,
            strides=tuple(reversed(strides)),
            _fast=True,
            _size=size,
            _context=like.context,
            _queue=like.queue,
        )
    except cl.MemoryError as error:
        raise device.out_of_memory() from error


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
        with device_lock:
            Turn(queue, [], [array]).take(copy)

    return refill
