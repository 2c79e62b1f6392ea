"""Running sums and products."""

from functools import partial

from pycompute._ops.indexing.combining import Combination
from pycompute._symbols.indexing import scan
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array, Symbol
from pycompute.onnx._operators.registry import Flag, translates
from pycompute.onnx._types import NUMBERS


def _running(
    function: Combination, x: Symbol, given_axis: Array, *, exclusive: Flag = 0, reverse: Flag = 0
) -> Array:
    (axis,) = as_axes(given_axis.item(), x.ndim)
    return scan(x, axis, function, exclusive=bool(exclusive), reverse=bool(reverse))


translates("CumSum", types=NUMBERS, by_value=(1,))(partial(_running, Combination.ADD))
translates("CumProd", types=NUMBERS, by_value=(1,))(partial(_running, Combination.MULTIPLY))
