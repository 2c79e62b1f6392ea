"""One enqueue of one kernel, with its arguments."""

import math
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from pycompute._backends.opencl.lowering.arguments import KernelArguments, bytes_setter
from pycompute._backends.opencl.lowering.array_ref import ArrayRef, BufferSlot
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.runtime.device import Compiled, Device
from pycompute._backends.opencl.runtime.upload import Upload
from pycompute._graph.tensors import Shape
from pycompute._pycompute import NumberArgument, Window, pinned

_LINE_GROUPS = [(n,) for n in (32, 64, 128, 256, 512, 1024)]
_PLANE_GROUPS = [
    (32, 2),
    (32, 4),
    (32, 8),
    (16, 16),
    (64, 2),
    (64, 4),
    (128, 1),
    (128, 2),
    (256, 1),
]


def padded(sizes: Sequence[int], axes: int) -> Shape:
    return (*sizes, *(1,) * axes)[:axes]


def usual_groups(axes: int) -> list[Shape]:
    return [padded(each, axes) for each in _LINE_GROUPS + _PLANE_GROUPS * (axes > 1)]


def is_legal_group(group: Sequence[int], device: Device, limit: int) -> bool:
    each_fits = all(1 <= n <= most for n, most in zip(group, device.max_items, strict=False))
    return each_fits and math.prod(group) <= limit


def legal_group(group: Sequence[int], device: Device, limit: int) -> Shape:
    """Halves the slowest axes first, since neighbours along the fastest share memory requests."""
    sizes = [min(n, most) for n, most in zip(group, device.max_items, strict=False)]
    for axis in reversed(range(len(sizes))):
        while math.prod(sizes) > limit and sizes[axis] > 1:
            sizes[axis] //= 2
    return tuple(sizes)


def in_whole_groups(size: Sequence[int], group: Sequence[int]) -> Shape:
    return tuple(-(-n // step) * step for n, step in zip(size, group, strict=True))


class Launch(KernelArguments):
    size: Shape
    group: Shape

    def __init__(self, compiled: Compiled, args: Sequence[Any]) -> None:
        self._kernel, self._idle = compiled.take(), compiled.idle
        self.args = args  # which keep the uploads alive, as the kernel does not
        self.slots: list[tuple[int, int]] = []  # the index of an argument, and its `BufferSlot`
        self.varying: list[NumberArgument] = []
        idx = 0
        for value in args:
            idx = self.add_argument(idx, value)
        assert idx == self._kernel.num_args, f"{compiled.name} got {idx} arguments"

    def __del__(self) -> None:
        if hasattr(self, "_idle"):
            self._idle.append(self._kernel)

    def kernel(self) -> cl.Kernel:
        return self._kernel

    def uploads(self) -> set[Upload]:
        buffers = (each.base_data for each in self.args if isinstance(each, ArrayRef))
        return {each for each in buffers if isinstance(each, Upload)}

    def add_argument(self, idx: int, value: Any) -> int:
        if isinstance(value, ArrayRef):
            return self._add_array(idx, value if value.ndim else value.broadcast_to((1,)))
        if isinstance(value, BufferSlot):
            self.slots.append((idx, int(value)))
        elif isinstance(value, ByValue):
            set_bytes, data = bytes_setter(self._kernel), value.tobytes()
            set_bytes(idx, data)
            if value.varies:
                self.varying.append(
                    NumberArgument(set_bytes, idx, data, value.numbers, value.dtype)
                )
        else:
            super().add_argument(
                idx, value.buffer() if isinstance(value, Upload) else pinned(value)
            )
        return idx + 1

    def _add_array(self, idx: int, array: ArrayRef) -> int:
        if not array.is_by_value:
            return self.add_tensor_argument(idx, array, Window(*((0, n) for n in array.shape)))
        # As ELEMENT_OR_NUMBER in common.cl expects it.
        for value in None, *[0] * (2 * array.ndim), array.base_data.padded(8):
            idx = self.add_argument(idx, value)
        return idx
