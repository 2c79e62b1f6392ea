"""Splitting images into planes, and joining planes into images."""

from __future__ import annotations

from collections.abc import Sequence

from pycompute._graph.operation import operation
from pycompute._graph.tensors import U8, Input, Output, Tensor, as_tensor
from pycompute._ops.color.conversion import Picture, conversion_node
from pycompute._ops.color.extraction import extract, extract_yuv
from pycompute._ops.color.formats import (
    FORMATS,
    ColorFormat,
    Format,
    YuvPlanes,
    as_planes,
    as_source,
    separated,
)
from pycompute._ops.color.planes import Frame, layers, one_plane, plane, planes_node
from pycompute._ops.images import MAX_CHANNELS, PIXEL_TYPES, as_basic_image
from pycompute._pycompute import as_integer


def _as_yuv_format(value: object) -> Format:
    if isinstance(value, str) and value in FORMATS and FORMATS[value].is_yuv:
        return FORMATS[value]
    accepted = [name for name, format in FORMATS.items() if format.is_yuv]
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"format must be None or one of {', '.join(map(repr, accepted))}; got {value!r}")


def _as_channel(value: object, count: int, names: Sequence[str] = ()) -> int:
    if isinstance(value, str) and value in names:
        return names.index(value)
    if isinstance(value, str) and not names:
        raise TypeError(f"channel must be an integer, unless format is given; got {value!r}")
    if not isinstance(value, str) and 0 <= (index := as_integer("channel", value)) < count:
        return index
    named = "".join(f"{name!r}, " for name in names) + "or " * bool(names)
    raise ValueError(f"channel must be {named}from 0 to {count - 1}; got {value!r}")


@operation
def channel_extract(
    src: Input | Sequence[Input],
    channel: int | str,
    *,
    format: ColorFormat | str | None = None,
    out: Output = None,
) -> Tensor:
    """One channel of a uint8 or float32 `(H, W, C)` image, as `(H, W)`.

    With a YUV `format`, `src` is as for `color_convert`, and `channel` is `y`, `u` or `v`. Chroma
    keeps its own resolution.
    """
    if format is not None:
        yuv = _as_yuv_format(format)
        index = _as_channel(channel, 3, YuvPlanes._fields)
        return extract_yuv(*as_source("src", src, yuv), yuv, index)
    image = as_basic_image("src", src)
    frame = one_plane(image.tensor.shape, image.dtype.itemsize)
    return extract(image.tensor, frame, image.channels, _as_channel(channel, image.channels))


def _as_equal_planes(planes: object) -> tuple[list[Tensor], Frame]:
    if not isinstance(planes, (list, tuple)):
        stack = as_tensor("planes", planes, PIXEL_TYPES)
        if stack.ndim != 3 or not 1 <= len(stack) <= MAX_CHANNELS:
            raise ValueError(
                f"planes must be 1 to {MAX_CHANNELS} arrays of shape (H, W); got one of shape"
                f" {stack.shape}"
            )
        return [stack], layers(len(stack), (stack.shape[1], stack.shape[2]), stack.dtype.itemsize)
    if not 1 <= len(planes) <= MAX_CHANNELS:
        raise ValueError(f"planes must be 1 to {MAX_CHANNELS} arrays; got {len(planes)}")
    first = as_tensor("planes[0]", planes[0], PIXEL_TYPES, prefer=U8)
    if first.ndim != 2:
        raise ValueError(f"planes[0] must have shape (H, W); got {first.shape}")
    tensors = [first]
    for index, array in enumerate(planes[1:], 1):
        tensors.append(as_tensor(f"planes[{index}]", array, [first.dtype], prefer=first.dtype))
        if tensors[-1].shape != first.shape:
            raise ValueError(
                f"planes[{index}] must have shape {first.shape}, as planes[0] has;"
                f" got {tensors[-1].shape}"
            )
    each = [plane(2 * first.dtype.itemsize, operand=index) for index in range(len(tensors))]
    return tensors, Frame((first.shape[0], first.shape[1]), [first.shape] * len(tensors), each)


def _combine_yuv(planes: object, target: Format, out: object) -> Picture:
    if not isinstance(planes, (list, tuple)):
        raise TypeError(f"planes must be a sequence (y, u, v) for {target.name}; got {planes!r}")
    source = separated(target)
    return conversion_node(*as_planes("planes", planes, source), source, target, out)


@operation
def channel_combine(
    planes: Sequence[Input] | Input, *, format: ColorFormat | str | None = None, out: Output = None
) -> Picture:
    """1 to 4 uint8 or float32 planes, or one `(C, H, W)` array, as an `(H, W, C)` image.

    With a YUV `format`, the planes are `(y, u, v)`, each at its own resolution, and the result is
    as for `color_convert`.
    """
    if format is not None:
        return _combine_yuv(planes, _as_yuv_format(format), out)
    tensors, frame = _as_equal_planes(planes)
    count = len(frame.planes)
    target = one_plane((*frame.size, count), tensors[0].dtype.itemsize)
    return planes_node("channel_combine", tensors, frame, target, channels=count, channel=0)[0]
