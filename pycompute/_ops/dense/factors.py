"""The `alpha` and `beta` of products and solves."""

from pycompute._graph.tensors import RANGES, DType
from pycompute._ops.options import as_finite


def as_factor(name: str, value: object, dtype: DType) -> float:
    """Kernels hold it in the operands' type, where a larger one would be an infinity."""
    number = as_finite(name, value)
    if abs(number) > RANGES[dtype][1]:
        raise ValueError(f"{name} must fit the operands' dtype, {dtype}; got {number!r}")
    return number


def check_addend(name: str, addend: object, *, is_scaled: bool) -> None:
    if addend is None and is_scaled:
        raise ValueError(
            f"beta scales {name}, which is missing; to add to out, pass that array as {name} too"
        )


def as_beta(beta: object, name: str, addend: object, dtype: DType) -> float:
    if beta is None:
        return float(addend is not None)
    factor = as_factor("beta", beta, dtype)
    check_addend(name, addend, is_scaled=bool(factor))
    return factor
