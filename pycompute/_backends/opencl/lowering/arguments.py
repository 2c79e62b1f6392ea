"""Setting a kernel's arguments: the helpers that built-in kernels share with users' own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl

from pycompute._pycompute import Window, as_integer

MAX_TENSOR_AXES = 4


def _check_window(window: object) -> None:
    if not isinstance(window, Window):
        raise TypeError(f"window must be a Window; got {window!r}")


def bytes_setter(kernel: Any) -> Callable[[int, bytes], None]:
    """`set_arg` takes 15 µs to find out that a value is no buffer or sampler, and this 0.1 µs."""
    setter: Callable[[int, bytes], None] = kernel._set_arg_buf
    return setter


class KernelArguments:
    def kernel(self) -> cl.Kernel:
        raise NotImplementedError

    @staticmethod
    def num_arguments_per_tensor(ndim: int) -> int:
        """How many arguments `add_tensor_argument` sets for a tensor of 1 to 4 axes."""
        if not 1 <= as_integer("ndim", ndim) <= MAX_TENSOR_AXES:
            raise ValueError(f"a tensor must have 1 to {MAX_TENSOR_AXES} axes; got {ndim}")
        return 2 + 2 * ndim

    @staticmethod
    def gws_from_window(window: Window) -> tuple[int, ...]:
        """The global work size: the steps along each axis, fastest first.

        Axes beyond the third are folded into it.
        """
        _check_window(window)
        counts = [-(-n // step) for n, step in zip(window.shape, window.steps, strict=True)][::-1]
        return (*counts[:2], math.prod(counts[2:])) if len(counts) > 2 else tuple(counts) or (1,)

    def add_argument(self, idx: int, value: Any) -> int:
        """Set one argument, and return the next index.

        It may be a buffer, a `pyopencl.LocalMemory` or a NumPy scalar. A Python integer or float
        takes 64 bits, or 32 if that is what the kernel declares.
        """
        kernel = self.kernel()
        set_bytes = bytes_setter(kernel)
        if isinstance(value, np.generic):
            set_bytes(idx, value.tobytes())
            return idx + 1
        if not isinstance(value, int | float):
            kernel.set_arg(idx, value)
            return idx + 1
        try:
            set_bytes(idx, (np.int64 if isinstance(value, int) else np.float64)(value).tobytes())
        except cl.LogicError as error:
            if error.code != cl.status_code.INVALID_ARG_SIZE:
                raise
            if isinstance(value, int) and not -(2**31) <= value < 2**32:
                raise ValueError(f"argument {idx} has 32 bits, too few for {value}") from None
            narrow = np.uint32(value % 2**32) if isinstance(value, int) else np.float32(value)
            set_bytes(idx, narrow.tobytes())
        return idx + 1

    def add_tensor_argument(self, idx: int, tensor: Any, window: Window) -> int:
        """Set the arguments that locate a window of a device array, and return the next index.

        They are its buffer; a stride and a stride·step in bytes for each axis, fastest first; and
        the byte offset of the window's first element. The integers are `long`, or `int`.
        """
        if not hasattr(tensor, "base_data"):
            raise TypeError(f"tensor must be a pyopencl.array.Array; got {type(tensor).__name__}")
        _check_window(window)
        self.num_arguments_per_tensor(tensor.ndim)
        parts = window.slices
        if len(parts) != tensor.ndim or any(
            part.stop > length for part, length in zip(parts, tensor.shape, strict=True)
        ):
            raise ValueError(f"window must lie inside the shape {tensor.shape}; got {window!r}")
        idx = self.add_argument(idx, tensor.base_data)
        offset = tensor.offset
        for stride, step, part in zip(
            tensor.strides[::-1], window.steps[::-1], parts[::-1], strict=True
        ):
            idx = self.add_argument(idx, int(stride))
            idx = self.add_argument(idx, int(stride) * step)
            offset += part.start * stride
        return self.add_argument(idx, int(offset))
