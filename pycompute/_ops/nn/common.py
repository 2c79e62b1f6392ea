"""What the layers share: the checks of NHWC arrays, and the geometry of a sliding window."""

from collections.abc import Collection

from pycompute._graph.nodes import SAME, WHOLE, Attribute, Layout, Read, Write
from pycompute._graph.tensors import F32, DType, Shape, Tensor, as_tensor
from pycompute._ops.options import as_finite, as_pair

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


def read_pixels(tensor: Tensor) -> Read:
    """All of an array, whose last two axes are contiguous."""
    return Read(tensor, WHOLE, WHOLE, Layout.PIXELS)


def write_nhwc(shape: Shape, dtype: DType = F32) -> Write:
    return Write(shape, dtype, Layout.PIXELS)


def as_extents(name: str, value: object, least: int = 1) -> tuple[int, int]:
    down, across = pair = as_pair(name, value)
    if not (least <= down <= MAX_EXTENT and least <= across <= MAX_EXTENT):
        raise ValueError(f"{name} must be from {least} to the limit of {MAX_EXTENT}; got {value!r}")
    return pair


def as_padding(value: object) -> tuple[int, int, int, int]:
    """(top, left, bottom, right)."""
    if not isinstance(value, (list, tuple)) or len(value) == 2:
        before = after = as_extents("padding", value, 0)
    elif len(value) == 1:
        before = after = as_extents("padding", [*value, *value], 0)
    elif len(value) == 4:
        before, after = as_extents("padding", value[:2], 0), as_extents("padding", value[2:], 0)
    else:
        raise ValueError(
            f"padding must be an integer, (h, w) or (top, left, bottom, right); got {value!r}"
        )
    return before + after


class Geometry:
    """Output pixel y reads the rows y·stride - top + i·dilation, for i below the size."""

    __slots__ = ("dilation", "padding", "size", "stride")

    def __init__(self, size: object, stride: object, padding: object, dilation: object = 1) -> None:
        self.size, self.stride = as_extents("the size", size), as_extents("stride", stride)
        self.padding, self.dilation = as_padding(padding), as_extents("dilation", dilation)

    def output_size(self, shape: Shape) -> tuple[int, int]:
        """For an NHWC array."""
        top, left, bottom, right = self.padding
        down = top + shape[1] + bottom - (self.size[0] - 1) * self.dilation[0] - 1
        across = left + shape[2] + right - (self.size[1] - 1) * self.dilation[1] - 1
        if down < 0 or across < 0:
            raise ValueError(
                f"a window of {self.size} with dilation {self.dilation} does not fit (N, H, W, C) ="
                f" {shape} with padding {self.padding}"
            )
        return down // self.stride[0] + 1, across // self.stride[1] + 1

    @property
    def attributes(self) -> dict[str, Attribute]:
        """Those of `GEOMETRY_FIELDS` in C."""
        return {
            "size": self.size,
            "stride": self.stride,
            "padding": self.padding,
            "dilation": self.dilation,
        }
