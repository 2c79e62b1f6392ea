"""Filtering with the caller's own taps."""

from __future__ import annotations

from numpy.typing import DTypeLike

from pycompute._graph.operation import operation
from pycompute._graph.tensors import F16, F32, I16, U8, Input, Output, Tensor, as_tensor
from pycompute._ops.filters.stencil import apply_stencil, as_size
from pycompute._ops.images import as_basic_image, as_border
from pycompute._ops.options import RoundingPolicy, as_choice, as_finite, code_of, result_dtype
from pycompute._pycompute import DTYPES

TAP_TYPES = [dtype for dtype in DTYPES if dtype.kind != "c" and dtype != F16]


@operation
def filter2d(
    src: Input,
    taps: Input,
    *,
    divisor: float = 1,
    rounding: str = "nearest_even",
    dtype: DTypeLike | None = None,
    border: str | None = None,
    border_value: float | None = None,
    out: Output = None,
) -> Tensor:
    """The correlation with a rectangle of taps, anchored at `size // 2`, over `divisor`.

    Integer taps on uint8 are exact; float taps or pixels are summed in float32. A uint8 image may
    also give int16 or float32. Integer results are rounded by `rounding`, and saturate. A pixel
    under a tap of 0 does not count, even if it is NaN.
    """
    image, weights = as_basic_image("src", src), as_tensor("taps", taps, TAP_TYPES)
    if weights.ndim != 2:
        raise ValueError(f"taps must have shape (height, width); got {weights.shape}")
    size = as_size(weights.shape, odd=False, name="each side of taps")
    attributes = as_border(border, border_value, image.dtype)
    attributes["divisor"] = as_finite("divisor", divisor)
    if not attributes["divisor"]:
        raise ValueError("divisor must be a number other than 0; got 0")
    result = result_dtype((U8, I16, F32) if image.dtype is U8 else (F32,), dtype, out)
    policy = as_choice("rounding", rounding, RoundingPolicy)
    if result is F32 and policy != "nearest_even":
        raise ValueError(f"rounding={policy.value!r} is only for integer results; got float32")
    attributes["rounding"] = code_of(policy)
    return apply_stencil(
        "filter2d", image, size, attributes, taps=[weights], results=[result], work=weights.size + 4
    )[0]
