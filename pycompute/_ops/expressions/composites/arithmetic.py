"""Casts, choices, fills and products."""

import operator
from typing import Any

import numpy as np

from pycompute._graph.tensors import BOOL, F16, F32, F64
from pycompute._ops.dense.product import gemm
from pycompute._ops.expressions.composites import composite, number_now
from pycompute._pycompute import can_fuse, fused_step, is_computed, values_of

MOST_DECIMALS = 22  # whose power of ten is exact

# Measured: such a product is quicker than NumPy's even if nothing follows it.
DEEPEST_SHALLOW_PRODUCT, FEWEST_PRODUCT_COLUMNS, LEAST_PRODUCT_BYTES = 128, 16, 2 << 20


@composite()
def astype(
    x: Any, dtype: Any, order: str = "K", casting: Any = "unsafe", *, copy: bool = True
) -> Any:
    if order != "K" and not (order == "C" and copy and can_fuse((x,))):
        return None
    if casting != "unsafe" and not np.can_cast(x.dtype, dtype, casting):
        return None
    return x if not copy and x.dtype == dtype else fused_step("astype", (x,), (x, dtype))


@composite()
def copy(a: Any, order: str = "K") -> Any:
    """Not of a transposed array, which the method and the function lay out differently."""
    return astype(a, a.dtype, order) if can_fuse((a,)) else None


@composite()
def where(condition: Any, x: Any, y: Any, /) -> Any:
    return fused_step("where", (condition, x, y), (condition, x, y))


@composite()
def clip(a: Any, min: Any = None, max: Any = None, **named: Any) -> Any:
    if named:
        is_legal = named.keys() == {"a_min", "a_max"} and min is None and max is None
        return clip(a, named["a_min"], named["a_max"]) if is_legal else None
    return fused_step("clip", (a, min, max), (a, min, max))


@composite()
def signed_power(x: Any, y: Any, /) -> Any:
    """Once no exponent is negative, signed integers have the bits that unsigned ones have."""
    dtype = np.result_type(*[getattr(each, "dtype", each) for each in (x, y)])
    if dtype.kind != "i" or np.result_type(getattr(x, "dtype", x)) == BOOL or not can_fuse((x, y)):
        return None
    if np.isscalar(y):
        least: Any = y
    elif y.dtype.kind != "i" or not y.size:
        least = 0
    elif values_of(y) is None:
        return None
    else:
        least = number_now("reduction", "min", y)
    if least < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    unsigned = np.dtype(f"u{dtype.itemsize}")
    x, y = (np.array(each, dtype)[()] if np.isscalar(each) else each for each in (x, y))
    return np.power(x.astype(unsigned), y.astype(unsigned)).astype(dtype)


@composite("round", "around")
def rounded(a: Any, decimals: int = 0) -> Any:
    if a.dtype.kind != "f" or operator.index(decimals) == 0:
        return np.rint(a) if a.dtype.kind == "f" else None
    if a.dtype == F16 or abs(decimals) > MOST_DECIMALS or not can_fuse((a,)):
        return None
    scale = float(10 ** abs(int(decimals)))
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


@composite()
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    if not isinstance(fill_value, int | float | np.number | np.bool_):
        return None
    element = np.array(fill_value, a.dtype if dtype is None else dtype)[()]
    return fused_step("filled", (a,), (a, element))


@composite()
def zeros_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 0, dtype)


@composite()
def ones_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 1, dtype)


@composite()
def empty_like(prototype: Any, dtype: Any = None) -> Any:
    is_fused = can_fuse((prototype,), only_if_pending=True)
    return zeros_like(prototype, dtype) if is_fused else None


def _mostly_writes(a: Any, b: Any) -> bool:
    if getattr(a, "ndim", 0) < 2 or getattr(b, "ndim", 0) != 2:
        return False
    inner, columns = b.shape
    is_shallow = 0 < inner <= DEEPEST_SHALLOW_PRODUCT and columns >= FEWEST_PRODUCT_COLUMNS
    return bool(is_shallow and a.nbytes // inner * columns >= LEAST_PRODUCT_BYTES)


@composite()
def matmul(a: Any, b: Any, /) -> Any:
    """A product of arrays that have their values is NumPy's, unless an ending would pay."""
    if not can_fuse((a, b), only_if_pending=not _mostly_writes(a, b)) or not a.ndim or not b.ndim:
        return None
    dtype = np.result_type(a.dtype, b.dtype)
    if dtype not in (F32, F64):
        return None
    if a.ndim == b.ndim == 1:
        return (a * b).sum() if a.shape == b.shape else None
    if a.ndim == 2 and b.shape == a.shape[1:] and is_computed(b):  # the matrix is then not stored
        return (a * b).sum(1)
    a, b = (each if each.dtype == dtype else each.astype(dtype) for each in (a, b))
    product = gemm(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    return product[..., 0, :] if a.ndim == 1 else product[..., 0] if b.ndim == 1 else product


@composite()
def dot(a: Any, b: Any) -> Any:
    return matmul(a, b) if np.ndim(b) < 3 else None


@composite()
def outer(a: Any, b: Any) -> Any:
    if not a.ndim or not b.ndim:
        return None
    return ufunc_outer("multiply", *[x if x.ndim == 1 else x.reshape(-1) for x in (a, b)])


@composite()
def ufunc_outer(name: str, a: Any, b: Any) -> Any:
    if np.ndim(a) != 1 or np.ndim(b) != 1:
        return None
    column = np.expand_dims(a, 1)
    return fused_step("ufunc", (column, b), (name, column, b))
