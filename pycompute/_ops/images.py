"""What the image definitions share: the checks of images, sizes and borders."""

import math
from collections.abc import Collection

import numpy as np

from pycompute._graph.nodes import WHOLE, Layout, Read, Span, Write
from pycompute._graph.tensors import (
    F16,
    F32,
    F64,
    I16,
    RANGES,
    U8,
    U16,
    DType,
    Tensor,
    as_tensor,
    holds,
)
from pycompute._ops.options import BorderMode, as_choice, as_number, is_real, to_float
from pycompute._ops.reals import cast
from pycompute._pycompute import Number, literal

PIXEL_TYPES = (U8, U16, I16, F16, F32, F64)
REFLECT101, REPLICATE, CONSTANT, REFLECT, WRAP = BorderMode
MOST_CHANNELS = 2**24  # so that kernels can hold the bytes of a pixel in an int


class Image:
    """An `(H, W)` or `(H, W, C)` tensor."""

    __slots__ = ("channels", "dtype", "height", "layout", "tensor", "width")

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.dtype = tensor, tensor.dtype
        if tensor.ndim == 3:
            self.height, self.width, self.channels = tensor.shape
            self.layout = Layout.PIXELS
        else:
            self.height, self.width = tensor.shape
            self.channels, self.layout = 1, Layout.ROWS

    def read(self, rows: Span = WHOLE, columns: Span = WHOLE) -> Read:
        return Read(self.tensor, rows, columns, self.layout)

    def result(self, dtype: DType | None = None, size: tuple[int, int] | None = None) -> Write:
        """An output with the same channels, and by default the same dtype and size."""
        shape = self.tensor.shape if size is None else size + self.tensor.shape[2:]
        return Write(shape, self.dtype if dtype is None else dtype, self.layout)


def as_image(name: str, value: object, dtypes: Collection[DType] = PIXEL_TYPES) -> Image:
    tensor = as_tensor(name, value, dtypes, prefer=U8 if isinstance(value, (list, tuple)) else None)
    if tensor.ndim != 2 and not (tensor.ndim == 3 and tensor.shape[2]):
        raise ValueError(
            f"{name} must have shape (H, W), or (H, W, C) with channels last; got {tensor.shape}"
        )
    if tensor.ndim == 3 and tensor.shape[2] > MOST_CHANNELS:
        raise ValueError(f"{name} must have at most 2**24 channels; got shape {tensor.shape}")
    return Image(tensor)


def as_border_mode(border: object, border_value: object) -> BorderMode:
    """Without a `border`, a value means `constant`, and none `reflect101`."""
    if border is None:
        return REFLECT101 if border_value is None else CONSTANT
    mode = as_choice("border", border, BorderMode)
    if border_value is not None and mode is not CONSTANT:
        raise ValueError(
            f"border_value is only for border='constant'; got it with border={mode.value!r}."
            " Leave one of them out"
        )
    return mode


def as_border_value(border_value: object, dtype: DType) -> float:
    if border_value is None:
        return 0.0
    if not is_real(border_value):
        raise TypeError(f"border_value must be one real number; got {border_value!r}")
    value = to_float(border_value)
    if dtype.kind in "biu":
        if not holds(dtype, value):
            least, most = RANGES[dtype]
            raise ValueError(
                f"border_value must be a whole number from {least} to {most} for {dtype};"
                f" got {border_value!r}"
            )
        return value
    if RANGES[dtype][1] < abs(value) and border_value not in (math.inf, -math.inf):
        with np.errstate(over="ignore"):
            if np.isinf(dtype.type(value)):  # a little more than the largest rounds to it
                raise ValueError(f"border_value must fit {dtype}; got {border_value!r}")
    return value


def _border_element(value: object, dtype: DType) -> object:
    """Unlike an attribute, an array holds any 64-bit integer or complex number."""
    number = as_number(value)
    if dtype.kind in "iu" and isinstance(number, int):
        exact = holds(dtype, number)
    else:
        exact = isinstance(value, np.bool_) or (
            dtype.kind == "c" and isinstance(value, (complex, np.complexfloating))
        )
    return value if exact else as_border_value(value, dtype)


def as_border_pixel(border_value: object, image: Image) -> Tensor:
    """One pixel of the image's dtype, from a number or from one for each channel."""
    given = border_value if isinstance(border_value, (list, tuple)) else [border_value]
    if len(given) not in (1, image.channels):
        raise ValueError(
            f"border_value must be a number, or one for each of the {image.channels} channels;"
            f" got {len(given)}"
        )
    values = [_border_element(each, image.dtype) for each in given]
    values *= image.channels // len(values)
    if image.dtype == F16 and Number in map(type, values):  # which a literal would pin
        return cast(literal("border_value", values, F32), F16)
    return literal("border_value", values, image.dtype)
