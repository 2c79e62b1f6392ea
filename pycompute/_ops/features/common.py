"""What the feature operations share: gray images, and lists of points."""

import struct
from typing import NamedTuple

from pycompute._graph.nodes import Read, Write, node
from pycompute._graph.tensors import F32, I64, U8, Output, Tensor, as_tensor
from pycompute._ops.images import Image
from pycompute._ops.lists import Limit
from pycompute._pycompute import computed, to_float32, to_int

MAX_SIDE = 2**24  # float32 holds each coordinate exactly
FLOAT, FLOAT_BITS = struct.Struct("f"), struct.Struct("i")


class Points(NamedTuple):
    """A list. Its first `min(total, capacity)` rows are valid, and the rest zero."""

    points: Output
    scores: Output
    total: Output


def as_gray(name: str, value: object) -> Image:
    tensor = as_tensor(name, value, (U8,), prefer=U8)
    if tensor.ndim < 2 or tensor.shape[2:] not in ((), (1,)):
        raise ValueError(
            f"{name} must have shape (H, W) or (H, W, 1); got {tensor.shape}."
            " color_convert makes gray images"
        )
    if max(tensor.shape) > MAX_SIDE:
        raise ValueError(f"{name} has shape {tensor.shape}; the most is {MAX_SIDE} on each side")
    return Image(tensor)


class PointLimit(Limit):
    """The limit of a list of points with scores."""

    __slots__ = ()

    @property
    def writes(self) -> list[Write]:
        return [Write((self.capacity, 2), F32), Write((self.capacity,), F32), Write((), I64)]

    def as_list(self, points: Tensor, scores: Tensor, total: Tensor) -> Points:
        self.mark((points, scores), total)
        return Points(points, scores, total)


def _least_float_rank_over(level: float) -> int:
    """A float32's rank is its bits, with the sign as a sign."""
    nearest = to_float32(level)
    bits: int = FLOAT_BITS.unpack(FLOAT.pack(abs(nearest)))[0]
    return (-bits if nearest < 0 else bits) + (nearest <= level)


def list_above(scores: Tensor, level: float, limit: PointLimit, *, step: int = 1) -> Points:
    """The places of a uint8 or float32 map whose values are over a level, in raster order.

    A full list keeps the strongest, and the first among equals. Places are `step` pixels apart.
    A uint8 map holds each score plus one.
    """
    outputs = node(
        "list_above",
        [Read(scores)],
        limit.writes,
        cost=scores.nbytes * 0.06,
        cuts=None,
        forks=True,
        least=to_int(level) + 1 if scores.dtype is U8 else computed(_least_float_rank_over, level),
        step=step,
        unlimited=limit.unlimited,
    )
    return limit.as_list(*outputs)
