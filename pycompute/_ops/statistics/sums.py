"""Counting and summing pixels."""

from __future__ import annotations

from typing import NamedTuple

from numpy.typing import DTypeLike

from pycompute._graph.nodes import Write, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import F64, I64, U8, U32, U64, Input, Output, Tensor
from pycompute._ops.images import as_basic_image
from pycompute._ops.options import as_varying_integer, as_within, result_dtype
from pycompute._ops.statistics.common import over_whole, require_pixels

MAX_BINS = 2**16
MAX_LEVEL = 2**31
MAX_PIXELS_IN_UINT32 = (2**32 - 1) // 255
MAX_AVERAGED_PIXELS = 2**48  # the squares of so many bytes fit 64 bits


class MeanStddev(NamedTuple):
    mean: Output
    stddev: Output


def _as_range(value: object) -> tuple[int, int]:
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"range must be two integers (low, high); got {value!r}")
    if len(value) != 2:
        raise ValueError(f"range must be two integers (low, high); got {value!r}")
    low, high = [as_varying_integer("each end of range", end) for end in value]
    if not -MAX_LEVEL <= low < high <= MAX_LEVEL:
        raise ValueError(f"range must have low < high, both within ±2**31; got {value!r}")
    return low, high


@operation
def histogram(
    src: Input, *, bins: int = 256, range: tuple[int, int] = (0, 256), out: Output = None
) -> Tensor:
    """int64 counts of a uint8 image's values, all channels together.

    With `range=(low, high)`, a value v in [low, high) counts in bin
    `(v - low) * bins // (high - low)`, and any other is left out.
    """
    image = as_basic_image("src", src, [U8])
    count = as_within("bins", bins, 1, MAX_BINS)
    low, high = _as_range(range)
    return over_whole(
        typed("histogram", U8), image, [Write((count,), I64)], 0.3, low=low, high=high
    )[0]


@operation
def integral(src: Input, *, dtype: DTypeLike | None = None, out: Output = None) -> Tensor:
    """Each channel's sum over `src[: y + 1, : x + 1]`, in an image of the same shape.

    float32 gives float64. uint8 gives uint32, or uint64 if it has enough pixels to overflow that:
    over 16,843,009. `dtype` picks either at any size, and uint32 sums are then modulo 2³².
    """
    image = as_basic_image("src", src)
    may_wrap = dtype is not None or image.height * image.width <= MAX_PIXELS_IN_UINT32
    accepted = (F64,) if image.dtype is not U8 else (U32, U64) if may_wrap else (U64,)
    sums = result_dtype(accepted, dtype, out)
    primitive = typed("integral", image.dtype)
    return over_whole(primitive, image, [image.result(sums)], 0.08)[0]


@operation
def mean_stddev(src: Input, *, out: Output = None) -> MeanStddev:
    """`(mean, stddev)` in float64: one for each channel, and 0-d for an `(H, W)` image.

    The deviation is the population's, as `numpy.std` gives by default.
    """
    image = as_basic_image("src", src)
    require_pixels(image)
    if image.height * image.width > MAX_AVERAGED_PIXELS:
        raise ValueError(f"src must have at most 2**48 pixels; got shape {image.tensor.shape}")
    writes = [Write(image.tensor.shape[2:], F64)] * 2
    return MeanStddev(*over_whole(typed("mean_stddev", image.dtype), image, writes, 0.025))
