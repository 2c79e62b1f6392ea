"""bool and float16 are only stored: arithmetic on them is done in a wider type."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec

from pycompute._graph.expressions import Expression
from pycompute._graph.tensors import BOOL, F16, F32, U8, DType, Tensor
from pycompute._ops.expressions.values import computed, value_of

P = ParamSpec("P")

WORKING_TYPES = {BOOL: U8, F16: F32}


def cast(x: Tensor, dtype: DType) -> Tensor:
    """As NumPy's `astype`."""
    return x if x.dtype == dtype else computed(value_of(Expression(), x, dtype), x.shape)


def takes_stored_types(definition: Callable[P, Tensor]) -> Callable[P, Tensor]:
    """Widens float16 to float32 and rounds the result back. A bool counts as 0 or 1."""

    @functools.wraps(definition)
    def define(*args: Any, **options: Any) -> Tensor:
        given = [*args, *[value for name, value in options.items() if name != "out"]]
        dtypes = {each.dtype for each in given if type(each) is Tensor and each.ndim} - {BOOL}
        beside = next(iter(dtypes), U8)
        wider = {BOOL: WORKING_TYPES.get(beside, beside), F16: F32}

        def widened(value: Any) -> Any:
            is_stored = type(value) is Tensor and value.dtype in wider
            return cast(value, wider[value.dtype]) if is_stored else value

        is_half = dtypes == {F16}
        if is_half and options.get("dtype") is not None and options["dtype"] == F16:
            del options["dtype"]
        named = {name: each if name == "out" else widened(each) for name, each in options.items()}
        result = definition(*map(widened, args), **named)
        return cast(result, F16) if is_half and result.dtype == F32 else result

    return define
