"""Taking one channel out of a plane, and putting planes together."""

from collections.abc import Sequence
from typing import Any

from pycompute._graph.tensors import Tensor
from pycompute._ops.color.formats import Arrangement, Format
from pycompute._ops.color.planes import Frame, one_plane, plane, planes_node


def extract(tensor: Tensor, frame: Frame, channels: int, channel: int) -> Tensor:
    """`frame` has one plane, in which `channels` are interleaved."""
    target = one_plane(frame.size, tensor.dtype.itemsize)
    return planes_node(
        "channel_extract", [tensor], frame, target, channels=channels, channel=channel
    )[0]


def interleaved(tensors: Sequence[Tensor], frame: Frame) -> Tensor:
    count = len(frame.planes)
    target = one_plane((*frame.size, count), tensors[0].dtype.itemsize)
    return planes_node("channel_combine", tensors, frame, target, channels=count, channel=0)[0]


def with_channel_axis(result: Any) -> Any:
    """A batch of planes needs one, or the next operation would take it for one image."""
    if type(result) is not Tensor or result.ndim != 2:
        return result
    return interleaved([result], one_plane(result.shape, result.dtype.itemsize))


def extract_yuv(tensors: Sequence[Tensor], frame: Frame, format: Format, index: int) -> Tensor:
    """Y, U or V at its own resolution."""
    holder, channels, channel = index, 1, 0
    if format.arrangement == Arrangement.PACKED_422:
        holder, channels = 0, 4 if index else 2
        channel = [0, 1, 3][index] ^ format.swapped
    elif format.arrangement == Arrangement.SEMIPLANAR_420 and index:
        holder, channels, channel = 1, 2, (index - 1) ^ format.swapped
    size = format.chroma_size(frame.size) if index else frame.size
    whole = frame.planes[holder]
    tensor = tensors[whole.operand]
    alone = plane(2 * channels * tensor.dtype.itemsize, storage=whole.storage, first=whole.first)
    return extract(tensor, Frame(size, [tensor.shape], [alone]), channels, channel)
