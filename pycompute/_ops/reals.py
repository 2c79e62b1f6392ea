"""Points, maps and matrices, which may have any real dtype."""

from pycompute._graph.expressions import Expression
from pycompute._graph.tensors import DType, Tensor
from pycompute._ops.expressions.values import computed, value_of
from pycompute._pycompute import DTYPES

REAL_TYPES = tuple(dtype for dtype in DTYPES if dtype.kind in "iuf")


def cast(tensor: Tensor, dtype: DType) -> Tensor:
    if tensor.dtype == dtype:
        return tensor
    return computed(value_of(Expression(), tensor, dtype), tensor.shape)
