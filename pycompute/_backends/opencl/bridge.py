"""What the compiled module calls when it meets device arrays."""

from typing import Any

import pyopencl as cl
from pyopencl.array import Array

from pycompute._backends.opencl.kernel import CLKernel
from pycompute._backends.opencl.lowering.settings import Settings
from pycompute._backends.opencl.program import DeviceProgram
from pycompute._backends.opencl.runtime.blocks import sliced, view_of, zeros
from pycompute._backends.opencl.runtime.device import building, device_of
from pycompute._backends.opencl.runtime.memory import (
    allocate,
    is_write_only,
    outline,
    prepare_refill,
    upload,
)
from pycompute._backends.opencl.runtime.scratch import ScratchPool
from pycompute._graph.nodes import Layout, copy
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import DType, Tensor
from pycompute._pycompute import Kernel, Turn, device_lock, find_arrays, run_unrecorded

__all__ = [
    "DeviceProgram",
    "ScratchPool",
    "Settings",
    "allocate",
    "as_cl_kernel",
    "copy_array",
    "device_of",
    "outline",
    "prepare_refill",
    "promoted",
    "sliced",
    "snapshot",
    "upload",
    "view_of",
    "zeros",
]


def _copy(array: Tensor) -> Tensor:
    return copy(array, layout=Layout.ANY)


copy_any_layout: Operation[...] = Operation(_copy)


def snapshot(array: Array) -> Array:
    made: Array = run_unrecorded(copy_any_layout, array)
    return made


def copy_array(source: Array, target: Array) -> None:
    run_unrecorded(lambda: copy_any_layout(source, out=target))


def promoted(array: Array, dtype: DType) -> Array:
    """pyopencl's own conversion builds a kernel, and takes only dense arrays."""
    dense: Any = array if array.flags.c_contiguous and not is_write_only(array) else snapshot(array)
    made = allocate(array.shape, dtype, find_arrays(dense))

    def convert(waits: list[cl.Event]) -> Any:
        return dense._copy(made, dense, wait_for=waits)  # `astype` waits for no event

    if array.size:
        with device_lock, building():
            Turn(dense.queue, [dense], [made]).take(convert)
    return made


def as_cl_kernel(kernel: Kernel) -> Kernel:
    wrapped = CLKernel()
    wrapped._take_over(kernel)
    return wrapped
