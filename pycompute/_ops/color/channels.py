"""Splitting images into planes, and joining planes into images."""

from __future__ import annotations

from collections.abc import Sequence

from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, SAME, Layout, Read, Write, local, node
from pycompute._graph.operation import operation
from pycompute._graph.tensors import U8, Input, Output, Shape, Tensor, as_tensor
from pycompute._ops.batches import batched
from pycompute._ops.color.conversion import Picture, conversion_node
from pycompute._ops.color.extraction import extract, extract_yuv, interleaved, with_channel_axis
from pycompute._ops.color.formats import (
    FORMATS,
    ColorFormat,
    Format,
    YuvPlanes,
    as_planes,
    as_source,
    separated,
)
from pycompute._ops.color.planes import MAX_PLANES, Frame, layers, one_plane, plane
from pycompute._ops.images import Image, as_image
from pycompute._ops.nn.copies import MAX_INPUTS
from pycompute._pycompute import DTYPES, as_integer, for_each_item

MOVED_TYPES = tuple(each for each in DTYPES if each.kind != "c")
ITEM_NANOSECONDS = 0.15  # to move one by itself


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
@batched("src", then=with_channel_axis)
def channel_extract(
    src: Input | Sequence[Input],
    channel: int | str,
    *,
    format: ColorFormat | str | None = None,
    out: Output = None,
) -> Tensor:
    """One channel of an `(H, W, C)` image, as `(H, W)`.

    With a YUV `format`, `src` is as for `color_convert`, and `channel` is `y`, `u` or `v`. Chroma
    keeps its own resolution.
    """
    if format is not None:
        yuv = _as_yuv_format(format)
        index = _as_channel(channel, 3, YuvPlanes._fields)
        return extract_yuv(*as_source("src", src, yuv), yuv, index)
    image = as_image("src", src, MOVED_TYPES)
    index = _as_channel(channel, image.channels)
    if image.channels > MAX_PLANES:
        reads = [local(image.read(SAME, SAME), (0, 1))]
        writes = [Write(image.tensor.shape[:2], image.dtype, Layout.ROWS)]
        cost = _cost(image.tensor) / MAX_PLANES
        return node("channel_pick", reads, writes, cost=cost, cuts=(1, 1), channel=index)[0]
    frame = one_plane(image.tensor.shape, image.dtype.itemsize)
    return extract(image.tensor, frame, image.channels, index)


def _without_channel_axis(tensor: Tensor) -> Shape:
    return tensor.shape[:-1] if tensor.ndim > 2 and tensor.shape[-1] == 1 else tensor.shape


def _as_equal_planes(planes: Sequence[object]) -> list[Tensor]:
    if not planes:
        raise ValueError("planes must hold at least one array; got none")
    tensors = [as_tensor("planes[0]", planes[0], MOVED_TYPES, prefer=U8)]
    first = tensors[0]
    if not 2 <= len(_without_channel_axis(first)) <= 3:
        raise ValueError(f"planes[0] must have shape (H, W); got {first.shape}")
    for index, array in enumerate(planes[1:], 1):
        tensors.append(as_tensor(f"planes[{index}]", array, [first.dtype], prefer=first.dtype))
        if _without_channel_axis(tensors[-1]) != _without_channel_axis(first):
            raise ValueError(
                f"planes[{index}] must have shape {first.shape}, as planes[0] has;"
                f" got {tensors[-1].shape}"
            )
    return tensors


def _cost(tensor: Tensor) -> float:
    return tensor.nbytes * 2 * NANOSECONDS_PER_BYTE + tensor.size * ITEM_NANOSECONDS


def _stacked(parts: Sequence[Tensor]) -> Tensor:
    """Any number of planes or images, with their channels side by side."""
    while len(parts) > MAX_INPUTS:
        parts = [_stacked(parts[i : i + MAX_INPUTS]) for i in range(0, len(parts), MAX_INPUTS)]
    images = list(map(Image, parts))
    shape = (*parts[0].shape[:2], sum(image.channels for image in images))
    return node(
        "channel_stack",
        [local(image.read(SAME, SAME), (0, 1)) for image in images],
        [Write(shape, parts[0].dtype, Layout.PIXELS)],
        cost=sum(map(_cost, parts)),
        cuts=(1, 1),
    )[0]


def _combine_planes(*tensors: Tensor) -> Tensor:
    if len(tensors) > MAX_PLANES:
        return _stacked(tensors)
    (height, width, *_), itemsize = tensors[0].shape, tensors[0].dtype.itemsize
    each = [plane(2 * itemsize, operand=index) for index in range(len(tensors))]
    return interleaved(tensors, Frame((height, width), [t.shape for t in tensors], each))


def _combine_layers(planes: object) -> Tensor:
    stack = as_tensor("planes", planes, MOVED_TYPES)
    if stack.ndim != 3 or not len(stack):
        raise ValueError(f"planes must be arrays of shape (H, W); got one of shape {stack.shape}")
    count, height, width = stack.shape
    if count <= MAX_PLANES:
        return interleaved([stack], layers(count, (height, width), stack.dtype.itemsize))
    reads, writes = [local(Read(stack), (None, 0, 1))], [Write((height, width, count), stack.dtype)]
    return node("permute", reads, writes, cost=_cost(stack), cuts=(1, 1), axes=(1, 2, 0))[0]


def _combine_yuv(planes: object, target: Format, out: object) -> Picture:
    if not isinstance(planes, (list, tuple)):
        raise TypeError(f"planes must be a sequence (y, u, v) for {target.name}; got {planes!r}")
    source = separated(target)
    return conversion_node(*as_planes("planes", planes, source), source, target, out)


@operation
@batched("planes")
def channel_combine(
    planes: Sequence[Input] | Input, *, format: ColorFormat | str | None = None, out: Output = None
) -> Picture:
    """Planes of one shape and dtype, or one `(C, H, W)` array, as an `(H, W, C)` image.

    Planes of shape `(N, H, W)`, or one `(N, C, H, W)` array, give a batch.

    With a YUV `format`, the planes are `(y, u, v)`, each at its own resolution, and the result is
    as for `color_convert`.
    """
    if format is not None:
        return _combine_yuv(planes, _as_yuv_format(format), out)
    if not isinstance(planes, (list, tuple)):
        return _combine_layers(planes)
    tensors = _as_equal_planes(planes)
    if len(_without_channel_axis(tensors[0])) == 3:
        batch: Tensor = for_each_item(_combine_planes, tensors)
        return batch
    return _combine_planes(*tensors)
