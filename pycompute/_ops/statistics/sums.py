"""Counting and summing pixels."""

from __future__ import annotations

from typing import NamedTuple

from numpy.typing import DTypeLike

from pycompute._graph.nodes import Write, typed
from pycompute._graph.operation import operation
from pycompute._graph.tensors import (
    BOOL,
    F64,
    I16,
    I64,
    RANGES,
    U32,
    U64,
    DType,
    Input,
    Output,
    Tensor,
)
from pycompute._ops.batches import batched
from pycompute._ops.images import Image, as_image
from pycompute._ops.options import as_finite, as_varying_integer, as_within, result_dtype
from pycompute._ops.statistics.common import COUNTED_TYPES, over_whole, require_pixels

MAX_BINS = 2**16
MAX_LEVEL = 2**31
MAX_FLOAT_LEVEL = 1e300  # a span times the bins stays finite
MAX_AVERAGED_PIXELS = 2**48  # the exact sums of so many fit their integers


class MeanStddev(NamedTuple):
    mean: Output
    stddev: Output


def _whole_range(dtype: DType, bins: int) -> tuple[int, int]:
    if dtype.kind == "f":
        raise TypeError(
            f"range must be given for {dtype}, as (low, high); high itself is not counted"
        )
    return (
        (0, max(bins, 2)) if dtype is BOOL else (int(RANGES[dtype][0]), int(RANGES[dtype][1]) + 1)
    )


def _as_range(value: object, dtype: DType) -> tuple[float, float]:
    is_float = dtype.kind == "f"
    if not isinstance(value, (list, tuple)) or len(value) != 2:
        error = ValueError if isinstance(value, (list, tuple)) else TypeError
        ends = "numbers" if is_float else "integers"
        raise error(f"range must be two {ends} (low, high); got {value!r}")
    as_end = as_finite if is_float else as_varying_integer
    low, high = [as_end("each end of range", end) for end in value]
    most, in_words = (MAX_FLOAT_LEVEL, "1e300") if is_float else (MAX_LEVEL, "2**31")
    if not -most <= low < high <= most:
        raise ValueError(f"range must have low < high, both within ±{in_words}; got {value!r}")
    return low, high


def count_in_bins(image: Image, bins: int, low: float, high: float) -> Tensor:
    primitive = typed("histogram", image.dtype)
    return over_whole(primitive, image, [Write((bins,), I64)], 0.3, low=low, high=high)[0]


@operation
@batched("src")
def histogram(
    src: Input, *, bins: int = 256, range: tuple[float, float] | None = None, out: Output = None
) -> Tensor:
    """int64 counts of an image's values, all channels together.

    With `range=(low, high)`, a value v in [low, high) counts in bin
    `(v - low) * bins // (high - low)`, and any other is left out. Floats need a range. For integers
    it is by default all of their type, and False and True count in the first two bins.
    """
    image = as_image("src", src, COUNTED_TYPES)
    count = as_within("bins", bins, 1, MAX_BINS)
    span = _whole_range(image.dtype, count) if range is None else _as_range(range, image.dtype)
    return count_in_bins(image, count, *span)


def _sum_types(image: Image, may_wrap: bool) -> tuple[DType, ...]:
    if image.dtype.kind == "f":
        return (F64,)
    if image.dtype.itemsize > 1:
        return (I64 if image.dtype is I16 else U64,)
    fits = image.height * image.width * RANGES[image.dtype][1] <= RANGES[U32][1]
    return (U32, U64) if fits or may_wrap else (U64,)


@operation
@batched("src")
def integral(src: Input, *, dtype: DTypeLike | None = None, out: Output = None) -> Tensor:
    """Each channel's sum over `src[: y + 1, : x + 1]`, in an image of the same shape.

    Floats give float64, int16 gives int64, and uint16 gives uint64. uint8 and bool give uint32, or
    uint64 if they have enough pixels to overflow that: over 16,843,009 for uint8. `dtype` picks
    either at any size, and uint32 sums are then modulo 2³².
    """
    image = as_image("src", src, COUNTED_TYPES)
    sums = result_dtype(_sum_types(image, dtype is not None), dtype, out)
    return over_whole(typed("integral", image.dtype), image, [image.result(sums)], 0.08)[0]


@operation
@batched("src")
def mean_stddev(src: Input, *, out: Output = None) -> MeanStddev:
    """`(mean, stddev)` in float64: one for each channel, and 0-d for an `(H, W)` image.

    The deviation is the population's, as `numpy.std` gives by default.
    """
    image = as_image("src", src, COUNTED_TYPES)
    require_pixels(image)
    if image.height * image.width > MAX_AVERAGED_PIXELS:
        raise ValueError(f"src must have at most 2**48 pixels; got shape {image.tensor.shape}")
    writes = [Write(image.tensor.shape[2:], F64)] * 2
    return MeanStddev(*over_whole(typed("mean_stddev", image.dtype), image, writes, 0.025))
