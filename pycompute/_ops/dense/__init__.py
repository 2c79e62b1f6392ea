from pycompute._ops.dense.product import gemm

__all__ = ["gemm"]
