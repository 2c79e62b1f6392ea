"""Which products skip the GEMM driver."""

from pycompute._core.tensor import DType


def is_small(rows: int, inner: int, columns: int, dtype: DType) -> bool:
    return False
