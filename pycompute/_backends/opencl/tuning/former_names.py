"""Stored choices keep applying when a primitive is renamed, or merged into another."""

from collections.abc import Mapping
from typing import TypeVar

Value = TypeVar("Value")

# From each `Job.tuning_name` that a release has stored choices under, to the present one.
PRESENT_NAMES: dict[str, str] = {
    **dict.fromkeys(("box_large_u8", "box_wide_u8"), "box_u8"),
    **dict.fromkeys(("gaussian3_u8", "gaussian5_u8"), "binomial_u8"),
    "gaussian_wide_u8": "gaussian_u8",
    "pyramid_gray_u8": "pyramid_u8",
    "pyramid_gray_f32": "pyramid_f32",
    **dict.fromkeys(("resize_half", "resize_nearest", "resize_weighted"), "resize"),
    **dict.fromkeys(("multiply_scaled_u8", "multiply_scaled_i16"), "multiply_f64"),
    "integral_wide_u8": "integral_u8",
    "gemm_small_f32": "gemm_f32",
    "gemm_small_f64": "gemm_f64",
    **{
        f"{solver}_{regime}_{dtype}": f"{solver}_{dtype}"
        for solver in ("lu", "cholesky", "solve", "solve_lu", "solve_cholesky", "solve_triangular")
        for regime in ("small", "blocked")
        for dtype in ("f32", "f64")
    },
}


def with_present_names(choices: Mapping[str, Value]) -> dict[str, Value]:
    """The keys are `<tuning name>.<choice>`. One that has the present name wins over a former."""
    renamed, present = {}, {}
    for key, value in choices.items():
        name, _, choice = key.partition(".")
        if name in PRESENT_NAMES:
            renamed[f"{PRESENT_NAMES[name]}.{choice}"] = value
        else:
            present[key] = value
    return renamed | present
