"""Which products skip the GEMM driver."""

from pycompute._core.tensor import DType

LARGEST_SMALL_ORDER = 32


def is_small(rows: int, inner: int, columns: int, dtype: DType) -> bool:
    return max(rows, inner, columns) <= LARGEST_SMALL_ORDER
