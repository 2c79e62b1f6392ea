"""Which products skip the GEMM driver."""

from pycompute._graph.tensors import DType

# Measured: beyond these, the driver's packing repays its set-up.
LARGEST_ORDER = {4: 40, 8: 32}  # by the size of a number
LONGEST_THIN_SIDE = 128
MOST_THIN_TERMS = 4096


def is_small(rows: int, inner: int, columns: int, dtype: DType) -> bool:
    longest = max(rows, inner, columns)
    thin = longest <= LONGEST_THIN_SIDE and rows * inner * columns <= MOST_THIN_TERMS
    return thin or longest <= LARGEST_ORDER[dtype.itemsize]
