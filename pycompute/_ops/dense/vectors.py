"""Operations that fold each row or column of an array into one number."""

from pycompute._ops.dense.gemv import gemv
from pycompute._ops.dense.reduction import ReduceOp, reduce

__all__ = ["ReduceOp", "gemv", "reduce"]
