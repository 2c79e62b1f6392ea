"""Sums and extremes along one axis."""

from __future__ import annotations

from enum import StrEnum

from pycompute._graph.nodes import (
    NANOSECONDS_PER_BYTE,
    SAME,
    WHOLE,
    Layout,
    Read,
    Write,
    local,
    node,
    typed,
)
from pycompute._graph.operation import operation, public
from pycompute._graph.tensors import I64, Input, Output, Tensor
from pycompute._ops.dense.common import as_reals
from pycompute._ops.options import as_choice, code_of
from pycompute._pycompute import as_integer

# The kernel shares out longer lines itself, since the best cut depends on their strides.
LONGEST_UNFORKED = 128
NANOSECONDS_PER_RESULT = 0.4


@public
class ReduceOp(StrEnum):
    """What `reduce` makes of the values along an axis."""

    SUM = "sum"
    SUM_SQUARES = "sum_squares"
    MEAN = "mean"
    MIN = "min"
    MAX = "max"
    ARGMIN = "argmin"
    ARGMAX = "argmax"


SUMS = (ReduceOp.SUM, ReduceOp.SUM_SQUARES, ReduceOp.MEAN)
PLACES = (ReduceOp.ARGMIN, ReduceOp.ARGMAX)


def as_axis(axis: object, x: Tensor) -> int:
    if isinstance(axis, bool):
        raise TypeError(f"axis must be an integer; got {axis!r}")
    along = as_integer("axis", axis)
    if not x.ndim:
        raise ValueError("x must have at least one axis; got shape ()")
    if not -x.ndim <= along < x.ndim:
        raise ValueError(
            f"axis must be from {-x.ndim} to {x.ndim - 1} for x of shape {x.shape}; got {axis}"
        )
    return along % x.ndim


@operation
def reduce(x: Input, op: ReduceOp | str, *, axis: int = -1, out: Output = None) -> Tensor:
    """The `sum`, `sum_squares`, `mean`, `min`, `max`, `argmin` or `argmax` along an axis.

    `x` is float32 or float64, and the result drops the axis. The error of a sum does not grow with
    the axis's length. NaN propagates; `argmin` and `argmax` give the first extreme or the first
    NaN, as int64. An empty axis has the sum 0, the mean NaN, and no extremes.
    """
    (source,) = as_reals(x=x)
    op, axis = as_choice("op", op, ReduceOp), as_axis(axis, source)
    length, shape = source.shape[axis], source.shape[:axis] + source.shape[axis + 1 :]
    if not length and op not in SUMS:
        raise ValueError(
            f"x must have at least one element along axis {axis} for {op.value!r};"
            f" got shape {source.shape}"
        )
    rows, columns = SAME if axis > 0 else WHOLE, SAME if axis > 1 else WHOLE
    kept = *range(axis), None, *range(axis, len(shape))
    readings = 2 if op in PLACES else 1
    return node(
        typed("reduce", source.dtype),
        [
            local(
                Read(source, rows, columns, Layout.ROWS_OR_COLUMNS if shape else Layout.ROWS), kept
            )
        ],
        [Write(shape, I64 if op in PLACES else source.dtype)],
        cost=readings * source.nbytes * NANOSECONDS_PER_BYTE
        + source.size / max(length, 1) * NANOSECONDS_PER_RESULT,
        cuts=(1,) * len(shape),
        forks=length > LONGEST_UNFORKED,
        op=code_of(op),
        axis=axis,
    )[0]
