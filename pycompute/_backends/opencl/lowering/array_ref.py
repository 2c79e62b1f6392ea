"""Device arrays as launchers see them: offsets and strides in a buffer that is named later."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._graph.tensors import DType, Shape

MAX_ALIGNMENT = 64


class BufferSlot(int):
    """Stands for the buffer of an operand, by its index, until a run."""


SCRATCH = BufferSlot(-1)


def dense_strides(shape: Shape, dtype: DType) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))


@dataclass(frozen=True)
class ArrayRef:
    """Its attributes are named as a `pyopencl.array.Array`'s. Strides count bytes."""

    base_data: Any  # a `BufferSlot`, an `Upload`, or a `ByValue` with numbers that vary
    offset: int
    shape: Shape
    strides: Shape
    dtype: DType
    base_alignment: int = MAX_ALIGNMENT  # what the address of the buffer's start divides by
    values: np.ndarray[Any, Any] | None = None  # if they are known and fixed
    is_by_value: bool = False  # see `or_number`

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def alignment(self) -> int:
        """The power of two, in bytes, that the start of each row along the last axis divides by."""
        outer = zip(self.strides[:-1], self.shape, strict=False)
        steps = [stride for stride, length in outer if length > 1]
        return math.gcd(self.base_alignment, self.offset, *steps)

    @property
    def numbers(self) -> tuple[Any, ...] | None:
        """Its elements in order, unless only the device knows them. Not for a part of an array."""
        if isinstance(self.base_data, ByValue):
            return self.base_data.numbers
        return None if self.values is None else tuple(self.values.ravel().tolist())

    def or_number(self) -> "ArrayRef":
        """For a kernel that reads it by ELEMENT_OR_NUMBER: one varying number needs no memory."""
        is_number = isinstance(self.base_data, ByValue) and len(self.base_data.numbers) == 1
        return dataclasses.replace(self, is_by_value=is_number)

    def laid_out(
        self,
        shape: Sequence[int],
        strides: Sequence[int],
        *,
        moved: int = 0,
        dtype: DType | None = None,
    ) -> "ArrayRef":
        """Any other view of the same memory, starting `moved` bytes further on."""
        return dataclasses.replace(
            self,
            offset=self.offset + moved,
            shape=tuple(shape),
            strides=tuple(strides),
            dtype=self.dtype if dtype is None else dtype,
            values=None,
        )

    def __getitem__(self, index: int | slice | tuple[int | slice, ...]) -> "ArrayRef":
        """Integers and slices for the leading axes."""
        parts = index if isinstance(index, tuple) else (index,)
        shape, strides, moved = [], [], 0
        for axis, (length, stride) in enumerate(zip(self.shape, self.strides, strict=True)):
            kept = range(length)[parts[axis]] if axis < len(parts) else range(length)
            if isinstance(kept, int):
                moved += kept * stride
            else:
                moved += kept.start * stride
                shape.append(len(kept))
                strides.append(kept.step * stride)
        return self.laid_out(shape, strides, moved=moved)

    def permuted(self, order: Sequence[int]) -> "ArrayRef":
        return self.laid_out([self.shape[i] for i in order], [self.strides[i] for i in order])

    def transposed(self) -> "ArrayRef":
        """With the last two axes exchanged."""
        return self.permuted([*range(self.ndim - 2), -1, -2])

    def moved_last(self, axis: int) -> "ArrayRef":
        return self.permuted([*range(axis), *range(axis + 1, self.ndim), axis])

    def with_last_axis(self, stride: int = 0) -> "ArrayRef":
        """With one more axis, of length 1."""
        return self.laid_out((*self.shape, 1), (*self.strides, stride))

    def broadcast_to(self, shape: Shape) -> "ArrayRef":
        own = [s if n != 1 else 0 for n, s in zip(self.shape, self.strides, strict=True)]
        return self.laid_out(shape, [0] * (len(shape) - self.ndim) + own)
