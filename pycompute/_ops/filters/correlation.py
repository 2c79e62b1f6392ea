"""Filtering with the caller's own taps."""

from __future__ import annotations

from numpy.typing import DTypeLike

from pycompute._graph.operation import operation
from pycompute._graph.tensors import F16, F32, I16, U8, DType, Input, Output, Tensor, as_tensor
from pycompute._ops.batches import batched
from pycompute._ops.elementwise.stored_types import cast
from pycompute._ops.filters.stencil import BorderValue, apply_stencil, as_size, border_for
from pycompute._ops.images import as_image
from pycompute._ops.options import RoundingPolicy, as_choice, as_finite, code_of, result_dtype
from pycompute._pycompute import DTYPES

TAP_TYPES = [dtype for dtype in DTYPES if dtype.kind != "c"]


def _result_types(pixels: DType) -> tuple[DType, ...]:
    return (U8, I16, F32) if pixels is U8 else (pixels, F32) if pixels.itemsize == 2 else (pixels,)


@operation
@batched("src")
def filter2d(
    src: Input,
    taps: Input,
    *,
    divisor: float = 1,
    rounding: str = "nearest_even",
    dtype: DTypeLike | None = None,
    border: str | None = None,
    border_value: BorderValue = None,
    out: Output = None,
) -> Tensor:
    """The correlation with a rectangle of taps, anchored at `size // 2`, over `divisor`.

    Integer taps on integer pixels are exact; otherwise sums are in float32, or in float64 for such
    pixels. `dtype` may be float32 for narrower pixels, and int16 for uint8. Integer results are
    rounded by `rounding`, and saturate. A pixel under a tap of 0 does not count, even if it is NaN.
    """
    image, weights = as_image("src", src), as_tensor("taps", taps, TAP_TYPES)
    if weights.ndim != 2:
        raise ValueError(f"taps must have shape (height, width); got {weights.shape}")
    size = as_size(weights.shape, odd=False, name="each side of taps")
    outside, scale = border_for(image, border, border_value), as_finite("divisor", divisor)
    if not scale:
        raise ValueError("divisor must be a number other than 0; got 0")
    result = result_dtype(_result_types(image.dtype), dtype, out)
    policy = as_choice("rounding", rounding, RoundingPolicy)
    if result.kind == "f" and policy != "nearest_even":
        raise ValueError(f"rounding={policy.value!r} is only for integer results; got {result}")
    return apply_stencil(
        "filter2d",
        image,
        size,
        outside,
        taps=[cast(weights, F32) if weights.dtype == F16 else weights],
        results=[result],
        work=weights.size + 4,
        divisor=scale,
        rounding=code_of(policy),
    )[0]
