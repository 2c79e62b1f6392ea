"""What the image definitions share: the checks of images, sizes and borders."""

import math
import numbers
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pycompute._graph.nodes import WHOLE, Attribute, Layout, Read, Span, Write
from pycompute._graph.tensors import F32, RANGES, U8, DType, Tensor, as_tensor
from pycompute._ops.options import BorderMode, as_choice, code_of, to_float
from pycompute._pycompute import as_integer

PIXEL_TYPES = (U8, F32)
MAX_CHANNELS = 4


class Image(NamedTuple):
    """An `(H, W)` or `(H, W, C)` tensor."""

    tensor: Tensor

    @property
    def height(self) -> int:
        return self.tensor.shape[0]

    @property
    def width(self) -> int:
        return self.tensor.shape[1]

    @property
    def channels(self) -> int:
        return self.tensor.shape[2] if self.tensor.ndim == 3 else 1

    @property
    def dtype(self) -> DType:
        return self.tensor.dtype

    @property
    def layout(self) -> Layout:
        return Layout.PIXELS if self.tensor.ndim == 3 else Layout.ROWS

    def read(self, rows: Span = WHOLE, columns: Span = WHOLE) -> Read:
        return Read(self.tensor, rows, columns, self.layout)

    def result(self, dtype: DType | None = None, size: tuple[int, int] | None = None) -> Write:
        """An output with the same channels, and by default the same dtype and size."""
        shape = (*(size or self.tensor.shape[:2]), *self.tensor.shape[2:])
        return Write(shape, self.dtype if dtype is None else dtype, self.layout)


def as_image(name: str, value: object, dtypes: Collection[DType] = PIXEL_TYPES) -> Image:
    tensor = as_tensor(name, value, dtypes, prefer=U8 if isinstance(value, list | tuple) else None)
    if tensor.ndim != 2 and not (tensor.ndim == 3 and 1 <= tensor.shape[2] <= MAX_CHANNELS):
        raise ValueError(
            f"{name} must have shape (H, W), or (H, W, C) with 1 to {MAX_CHANNELS} channels last;"
            f" got {tensor.shape}"
        )
    return Image(tensor)


def as_pair(name: str, value: object) -> tuple[int, int]:
    """An integer for both axes, or (height, width)."""
    if not isinstance(value, list | tuple):
        value = value, value
    if len(value) != 2:
        raise ValueError(f"{name} must be an integer or (height, width); got {value!r}")
    return as_integer(name, value[0]), as_integer(name, value[1])


def as_border_mode(border: object, border_value: object) -> BorderMode:
    """Without a `border`, a value means `constant`, and none `reflect101`."""
    if border is None:
        return BorderMode.REFLECT101 if border_value is None else BorderMode.CONSTANT
    mode = as_choice("border", border, BorderMode)
    if border_value is not None and mode != BorderMode.CONSTANT:
        raise ValueError(
            f"border_value is only for border='constant'; got it with border={mode.value!r}."
            " Leave one of them out"
        )
    return mode


def as_border_value(border_value: object, dtype: DType) -> float:
    if border_value is None:
        return 0.0
    if not isinstance(border_value, numbers.Real):
        raise TypeError(f"border_value must be one real number; got {border_value!r}")
    value = to_float(border_value)
    if dtype.kind in "biu":
        least, most = RANGES[dtype]
        if not (least <= value <= most and value.is_integer()):
            raise ValueError(
                f"border_value must be a whole number from {least} to {most} for {dtype};"
                f" got {border_value!r}"
            )
        return value
    if RANGES[dtype][1] < abs(value) and abs(border_value) != math.inf:
        with np.errstate(over="ignore"):
            if np.isinf(dtype.type(value)):  # a little more than the largest rounds to it
                raise ValueError(f"border_value must fit {dtype}; got {border_value!r}")
    return value


def as_border(border: object, border_value: object, dtype: DType) -> dict[str, Attribute]:
    """The kernel parameters `border` and `border_value`."""
    mode = as_border_mode(border, border_value)
    return {"border": code_of(mode), "border_value": as_border_value(border_value, dtype)}
