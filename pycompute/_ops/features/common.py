"""What the feature operations share: gray images, and lists of points."""

from typing import NamedTuple

import numpy as np

from pycompute._graph.nodes import Layout, Read, Write, node
from pycompute._graph.tensors import F32, I64, U8, DType, Output, Tensor, as_tensor
from pycompute._ops.images import Image
from pycompute._pycompute import as_integer

MAX_SIDE = 2**24  # float32 holds each coordinate exactly
MAX_SPARE_ROWS = 2**24  # a longer list is accepted only for an image that could fill it


class Points(NamedTuple):
    """A list. Its first `min(total, capacity)` rows are valid, and the rest zero."""

    points: Output
    scores: Output
    total: Output


def as_gray(name: str, value: object) -> Image:
    tensor = as_tensor(name, value, (U8,), prefer=U8)
    if tensor.ndim != 2:
        raise ValueError(
            f"{name} must have shape (H, W); got {tensor.shape}. color_convert makes gray images"
        )
    if max(tensor.shape) > MAX_SIDE:
        raise ValueError(f"{name} has shape {tensor.shape}; the most is {MAX_SIDE} on each side")
    return Image(tensor)


class Limit(NamedTuple):
    """The rows of a list, as the option `name` asks for them."""

    name: str
    capacity: int
    unlimited: bool  # the call cuts the list short, so its spare rows need not be written

    @classmethod
    def of(cls, name: str, value: object, possible: int) -> "Limit":
        """`possible` is the most points that the input can have."""
        if value is None:
            return cls(name, possible, True)
        capacity, most = as_integer(name, value), max(possible, MAX_SPARE_ROWS)
        if not 1 <= capacity <= most:
            raise ValueError(
                f"{name} must be None for no limit, or from 1 to {most}; got {value!r}"
            )
        return cls(name, capacity, False)

    @property
    def writes(self) -> list[Write]:
        return [Write((self.capacity, 2), F32), Write((self.capacity,), F32), Write((), I64)]

    def as_list(self, points: Tensor, scores: Tensor, total: Tensor) -> Points:
        for rows in (points, scores):
            rows.total, rows.unlimited = total, self.name if self.unlimited else None
        return Points(points, scores, total)


def _least_rank_over(level: float, dtype: DType) -> int:
    """A float's rank is its bits, with the sign as a sign. A byte is its own."""
    if dtype == U8:
        return int(level) + 1
    with np.errstate(over="ignore"):
        nearest = np.float32(level)
    bits = int(abs(nearest).view(np.int32))
    return (-bits if nearest < 0 else bits) + (float(nearest) <= level)


def list_above(scores: Tensor, level: float, limit: Limit, *, step: int = 1) -> Points:
    """The places of a uint8 or float32 map whose values are over a level, in raster order.

    A full list keeps the strongest, and the first among equals. Places are `step` pixels apart.
    A uint8 map holds each score plus one.
    """
    outputs = node(
        "list_above",
        [Read(scores, layout=Layout.ROWS)],
        limit.writes,
        cost=scores.nbytes * 0.06,
        cuts=None,
        forks=True,
        least=_least_rank_over(level, scores.dtype),
        step=step,
        unlimited=limit.unlimited,
    )
    return limit.as_list(*outputs)
