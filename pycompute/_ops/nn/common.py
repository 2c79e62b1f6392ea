"""What the layers share: the checks of NHWC arrays, and the geometry of a sliding window."""

from collections.abc import Collection
from typing import NamedTuple

from pycompute._graph.nodes import SAME, WHOLE, Attribute, Layout, Read, Write
from pycompute._graph.tensors import F32, DType, Shape, Tensor, as_tensor
from pycompute._ops.images import as_pair
from pycompute._ops.options import BorderSize, as_finite
from pycompute._pycompute import as_integer

MAX_EXTENT = 1 << 20  # of a size, stride, dilation or padding
FLOAT32_END = 2.0**128 - 2.0**103  # the least number that rounds to an infinity


def as_float32(name: str, value: object) -> float:
    """A number that the kernels narrow, and that must not become an infinity there."""
    number = as_finite(name, value)
    if abs(number) >= FLOAT32_END:
        raise ValueError(f"{name} must be within the range of float32; got {number!r}")
    return number


def as_nhwc(name: str, value: object, dtypes: Collection[DType] = (F32,)) -> Tensor:
    tensor = as_tensor(name, value, dtypes, prefer=F32)
    if tensor.ndim != 4:
        raise ValueError(f"{name} must have shape (N, H, W, C), channels last; got {tensor.shape}")
    return tensor


def as_shaped(name: str, value: object, shape: Shape, why: str, dtype: DType = F32) -> Tensor:
    """`why` says where the shape comes from, as in "one for each output channel"."""
    tensor = as_tensor(name, value, (dtype,), prefer=dtype)
    if tensor.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, {why}; got {tensor.shape}")
    return tensor


def mismatch(x: Tensor, weights: Tensor, layout: str) -> ValueError:
    return ValueError(
        f"the channels of x of shape {x.shape} and weights of shape {weights.shape} do not match;"
        f" x must be (N, H, W, C), channels last, and weights {layout}"
    )


def read_nhwc(tensor: Tensor) -> Read:
    """Images and rows may lie anywhere, but a row's pixels are contiguous."""
    return Read(tensor, SAME, WHOLE, Layout.PIXELS)


def write_nhwc(shape: Shape, dtype: DType = F32) -> Write:
    return Write(shape, dtype, Layout.PIXELS)


def as_extents(name: str, value: object, least: int = 1) -> tuple[int, int]:
    pair = as_pair(name, value)
    if not least <= min(pair) <= max(pair) <= MAX_EXTENT:
        raise ValueError(f"{name} must be from {least} to the limit of {MAX_EXTENT}; got {value!r}")
    return pair


def as_padding(value: object) -> BorderSize:
    sides = list(value) if isinstance(value, list | tuple) else [value]
    if len(sides) not in (1, 2, 4):
        raise ValueError(
            f"padding must be an integer, (h, w) or (top, left, bottom, right); got {value!r}"
        )
    widths = [as_integer("padding", side) for side in sides] * (4 // len(sides))
    return BorderSize(*as_extents("padding", widths[:2], 0), *as_extents("padding", widths[2:], 0))


class Geometry(NamedTuple):
    """Output pixel y reads the rows y·stride - top + i·dilation, for i below the size."""

    size: tuple[int, int]
    stride: tuple[int, int]
    padding: BorderSize
    dilation: tuple[int, int]

    @classmethod
    def of(cls, size: object, stride: object, padding: object, dilation: object = 1) -> "Geometry":
        pairs = as_extents("the size", size), as_extents("stride", stride)
        return cls(*pairs, as_padding(padding), as_extents("dilation", dilation))

    def slack(self, shape: Shape) -> tuple[int, int]:
        """How far the window can slide down and across an NHWC array with its padding."""
        down, across = (
            shape[1 + axis]
            + sum(self.padding[axis::2])
            - (self.size[axis] - 1) * self.dilation[axis]
            - 1
            for axis in range(2)
        )
        if min(down, across) < 0:
            raise ValueError(
                f"a window of {self.size} with dilation {self.dilation} does not fit (N, H, W, C) ="
                f" {shape} with padding {tuple(self.padding)}"
            )
        return down, across

    def output_size(self, shape: Shape) -> tuple[int, int]:
        down, across = self.slack(shape)
        return down // self.stride[0] + 1, across // self.stride[1] + 1

    @property
    def params(self) -> dict[str, Attribute]:
        """Those of csrc/nn/geometry.h."""
        return self._asdict() | {"padding": tuple(self.padding)}
