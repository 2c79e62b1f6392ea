from pycompute._ops.sparse.descriptor import DiagType, FillMode, MatrixDescriptor, MatrixType
from pycompute._ops.sparse.incomplete import ic0, ilu0
from pycompute._ops.sparse.matrix import SparseMatrix
from pycompute._ops.sparse.products import spmm, spmv, spsv

__all__ = [
    "DiagType",
    "FillMode",
    "MatrixDescriptor",
    "MatrixType",
    "SparseMatrix",
    "ic0",
    "ilu0",
    "spmm",
    "spmv",
    "spsv",
]
