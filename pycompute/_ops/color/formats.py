"""The pixel formats: their shapes, their planes, and the checks of both."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from pycompute._graph.operation import public
from pycompute._graph.tensors import I16, U8, DType, Shape, Tensor, as_tensor
from pycompute._ops.color.planes import Frame, Storage, layers, one_plane, plane
from pycompute._ops.images import PIXEL_TYPES


@public
class ColorFormat(StrEnum):
    """How the pixels of an image are laid out, and what their channels mean."""

    GRAY = "gray"
    RGB = "rgb"
    BGR = "bgr"
    RGBA = "rgba"
    BGRA = "bgra"
    NV12 = "nv12"
    NV21 = "nv21"
    I420 = "i420"
    YUYV = "yuyv"
    UYVY = "uyvy"
    YUV444 = "yuv444"
    HSV = "hsv"
    LAB = "lab"


class Model:
    """What the channels mean."""

    GRAY = "gray"
    RGB = "rgb"
    YUV = "yuv"
    HSV = "hsv"
    LAB = "lab"


class Arrangement:
    """What the kernel has a reader for."""

    GRAY = 0
    PACKED_RGB = 1
    PACKED_RGBA = 2
    PLANAR_444 = 3
    PACKED_422 = 4
    PLANAR_422 = 5
    PLANAR_420 = 6
    SEMIPLANAR_420 = 7


class YuvPlanes(NamedTuple):
    y: Tensor
    u: Tensor
    v: Tensor


class Nv12Planes(NamedTuple):
    y: Tensor
    uv: Tensor


class Nv21Planes(NamedTuple):
    y: Tensor
    vu: Tensor


@dataclass(eq=False, slots=True)
class Format:
    name: str
    model: str
    arrangement: int
    shape: str  # as one array
    pixel: Shape = ()  # the axis after (H, W), if the channels are interleaved
    swapped: bool = False
    planes: type[YuvPlanes | Nv12Planes | Nv21Planes] | None = None
    is_yuv: bool = field(init=False)
    channels: int = field(init=False)
    dtypes: tuple[DType, ...] = field(init=False)
    column_step: int = field(init=False)  # how many columns share their chroma
    row_step: int = field(init=False)

    def __post_init__(self) -> None:
        self.is_yuv = self.model == Model.YUV
        self.channels = 3 if self.is_yuv else math.prod(self.pixel)
        self.column_step = 2 if self.arrangement >= Arrangement.PACKED_422 else 1
        self.row_step = 2 if self.arrangement >= Arrangement.PLANAR_420 else 1
        self.dtypes = (U8,) if self.column_step == 2 else PIXEL_TYPES
        if self.model not in (Model.GRAY, Model.RGB):
            self.dtypes = tuple(each for each in self.dtypes if each is not I16)

    def chroma_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return -(-size[0] // self.row_step), -(-size[1] // self.column_step)

    def fits_one_array(self, size: tuple[int, int]) -> bool:
        return not (size[0] % self.row_step or size[1] % self.column_step)


@functools.cache
def luma_alone(format: Format) -> Format:
    """The first plane of a planar YUV format."""
    return replace(format, arrangement=Arrangement.GRAY)


@functools.cache
def separated(format: Format) -> Format:
    """A YUV format with a plane each for Y, U and V."""
    planar = {
        Arrangement.PACKED_422: Arrangement.PLANAR_422,
        Arrangement.SEMIPLANAR_420: Arrangement.PLANAR_420,
    }.get(format.arrangement, format.arrangement)
    return replace(format, arrangement=planar, swapped=False, planes=YuvPlanes)


_STACKED = "(H·3/2, W)"
FORMATS = {
    each.name: each
    for each in [
        Format("gray", Model.GRAY, Arrangement.GRAY, "(H, W)"),
        Format("rgb", Model.RGB, Arrangement.PACKED_RGB, "(H, W, 3)", (3,)),
        Format("bgr", Model.RGB, Arrangement.PACKED_RGB, "(H, W, 3)", (3,), swapped=True),
        Format("rgba", Model.RGB, Arrangement.PACKED_RGBA, "(H, W, 4)", (4,)),
        Format("bgra", Model.RGB, Arrangement.PACKED_RGBA, "(H, W, 4)", (4,), swapped=True),
        Format("nv12", Model.YUV, Arrangement.SEMIPLANAR_420, _STACKED, planes=Nv12Planes),
        Format(
            "nv21", Model.YUV, Arrangement.SEMIPLANAR_420, _STACKED, swapped=True, planes=Nv21Planes
        ),
        Format("i420", Model.YUV, Arrangement.PLANAR_420, _STACKED, planes=YuvPlanes),
        Format("yuyv", Model.YUV, Arrangement.PACKED_422, "(H, W, 2)", (2,)),
        Format("uyvy", Model.YUV, Arrangement.PACKED_422, "(H, W, 2)", (2,), swapped=True),
        Format("yuv444", Model.YUV, Arrangement.PLANAR_444, "(3, H, W)", planes=YuvPlanes),
        Format("hsv", Model.HSV, Arrangement.PACKED_RGB, "(H, W, 3)", (3,)),
        Format("lab", Model.LAB, Arrangement.PACKED_RGB, "(H, W, 3)", (3,)),
    ]
}


def check_size(name: str, size: Shape, format: Format) -> None:
    """4:2:0 in separate planes may have any size."""
    height, width = size
    if format.row_step == 1 and width % format.column_step:
        raise ValueError(
            f"{name} must have an even width for {format.name}; got {height} rows of {width} pixels"
        )


def in_one_array(format: Format, size: tuple[int, int], itemsize: int) -> Frame:
    height, width = size
    if format.planes is None:
        return one_plane(size + format.pixel, itemsize)
    if format.arrangement == Arrangement.PLANAR_444:
        return layers(3, size, itemsize)
    chroma = [plane(2, True, first=height)]
    if format.arrangement == Arrangement.PLANAR_420:
        starts = 2 * height, 2 * height + height // 2
        chroma = [plane(1, True, storage=Storage.HALF_ROWS, first=start) for start in starts]
    return Frame(size, [(height * 3 // 2, width)], [plane(2), *chroma])


def in_planes(
    name: str, format: Format, size: tuple[int, int], itemsize: int, given: Sequence[object]
) -> Frame:
    """An array for each plane. Those that are `given` must match."""
    assert format.planes
    names = format.planes._fields
    if len(given) != len(names):
        raise ValueError(
            f"{name} must have the {len(names)} planes ({', '.join(names)}) for {format.name};"
            f" got {len(given)}"
        )
    height, width = format.chroma_size(size)
    chroma: list[Shape] = [(height, width)]
    if format.arrangement == Arrangement.SEMIPLANAR_420:
        chroma = [(height, width, 2), (height, 2 * width)]
    shapes: list[Shape] = []
    for index, array in enumerate(given):
        accepted = chroma if index else [size]
        shapes.append(getattr(array, "shape", accepted[0]))
        if shapes[-1] not in accepted:
            raise ValueError(
                f"{name}[{index}] must have shape {' or '.join(map(str, accepted))}, as the"
                f" {names[index]} plane of {format.name} at {size}; got {shapes[-1]}"
            )
    pair_bytes = 2 // format.column_step * len(names[1]) * itemsize
    planes = [plane(pair_bytes, format.row_step == 2, index) for index in range(1, len(names))]
    return Frame(size, shapes, [plane(2 * itemsize), *planes])


def as_planes(name: str, value: Sequence[object], format: Format) -> tuple[list[Tensor], Frame]:
    tensors: list[Tensor] = []
    for index, item in enumerate(value):
        dtypes = [tensors[0].dtype] if tensors else format.dtypes
        tensors.append(as_tensor(f"{name}[{index}]", item, dtypes, prefer=dtypes[0]))
    itemsize = tensors[0].dtype.itemsize if tensors else 1
    shape = tensors[0].shape if tensors else (0, 0)
    if len(shape) != 2:
        raise ValueError(f"{name}[0] must have shape (H, W), as the y plane; got {shape}")
    check_size(f"{name}[0]", shape, format)
    return tensors, in_planes(name, format, (shape[0], shape[1]), itemsize, tensors)


def _size_of(shape: Shape, format: Format) -> tuple[int, int] | None:
    if format.arrangement == Arrangement.PLANAR_444:
        return (shape[1], shape[2]) if len(shape) == 3 and shape[0] == 3 else None
    if format.planes:
        fits = len(shape) == 2 and shape[0] % 3 == 0 and shape[1] % 2 == 0
        return (shape[0] // 3 * 2, shape[1]) if fits else None
    fits = len(shape) >= 2 and shape[2:] in (format.pixel, format.pixel or (1,))
    return (shape[0], shape[1]) if fits else None


def as_source(name: str, value: Any, format: Format) -> tuple[list[Tensor], Frame]:
    """One array, or for a planar format a sequence of planes."""
    for item in value if format.planes and isinstance(value, (list, tuple)) else ():
        if getattr(item, "ndim", 0) > 1:
            return as_planes(name, value, format)
    prefer = U8 if isinstance(value, (list, tuple)) else None
    tensor = as_tensor(name, value, format.dtypes, prefer=prefer)
    size = _size_of(tensor.shape, format)
    if size is None:
        even = " with even H and W" if format.row_step == 2 else ""
        planes = f", or be the planes ({', '.join(format.planes._fields)})" if format.planes else ""
        raise ValueError(
            f"{name} must have shape {format.shape}{even} for {format.name}{planes};"
            f" got {tensor.shape}"
        )
    check_size(name, size, format)
    frame = in_one_array(format, size, tensor.dtype.itemsize)
    frame.shapes = [tensor.shape]
    return [tensor], frame


def as_target(out: object, format: Format, size: tuple[int, int], itemsize: int) -> Frame:
    """One array, unless `out` is a sequence of planes, or 4:2:0 has an odd side."""
    if format.planes and isinstance(out, (list, tuple)) and len(out) > 1:
        return in_planes("out", format, size, itemsize, out)
    if format.planes and not format.fits_one_array(size):
        return in_planes("out", format, size, itemsize, [None] * len(format.planes._fields))
    return in_one_array(format, size, itemsize)
