from pycompute._ops.sparse.descriptor import DiagType, FillMode, MatrixDescriptor, MatrixType
from pycompute._ops.sparse.matrix import SparseMatrix
from pycompute._ops.sparse.products import spmm, spmv, spsv

__all__ = [
    "DiagType",
    "FillMode",
    "MatrixDescriptor",
    "MatrixType",
    "SparseMatrix",
    "spmm",
    "spmv",
    "spsv",
]
