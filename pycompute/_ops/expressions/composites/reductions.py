"""Reductions, with all of NumPy's options."""

import math
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import BOOL, F16, F32, F64
from pycompute._ops.expressions.composites import composite
from pycompute._ops.expressions.reductions import MOST_COUNTED_IN_FLOAT32
from pycompute._pycompute import can_fuse, fused_reduction, is_computed, step_now, values_of

# The parameters that may follow the axis by position.
PARAMETERS = {
    "sum": ("dtype", "out", "keepdims", "initial", "where"),
    "mean": ("dtype", "out", "keepdims"),
    **dict.fromkeys(("var", "std"), ("dtype", "out", "ddof", "keepdims")),
    **dict.fromkeys(("min", "max"), ("out", "keepdims", "initial", "where")),
    **dict.fromkeys(("any", "all", "count_nonzero", "argmin", "argmax"), ()),
}
OF_UFUNCS = {
    np.add: "sum",
    np.minimum: "min",
    np.maximum: "max",
    np.logical_or: "any",
    np.logical_and: "all",
}
TAKING_INITIAL = {"sum": np.add, "min": np.minimum, "max": np.maximum}
NEUTRAL_ELEMENTS = {"sum": False, "any": False, "all": True}
# On an array that has its values, NumPy's own loops for these are as quick, or can stop early.
SEARCHES = ("any", "all", "count_nonzero", "argmin", "argmax")
LARGEST_STORED_MASK = 8 << 20


def _spread_at_once(name: str, x: Any, ddof: float = 0) -> Any:
    """None for infinities and NaN, where two passes give what NumPy does."""
    if x.dtype not in (F32, F64) or not x.flags.c_contiguous or not ddof < x.size:
        return None
    scatter = float(step_now("scatter", x))
    if not 0 <= scatter <= np.finfo(x.dtype).max.item():
        return None
    variance = scatter / float(x.size - ddof)
    return x.dtype.type(math.sqrt(variance) if name == "std" else variance)


def _of_all_elements(name: str, a: Any, options: dict[str, Any]) -> Any:
    """In a call, this gives a number at once. Steps that it does not need go on waiting."""
    is_host_mask = isinstance(a, np.ndarray) and a.dtype == BOOL
    if name in ("any", "all") and is_host_mask and a.size <= LARGEST_STORED_MASK:
        values_of(a)  # a mask that is tested is often used next, and costs little to keep
    if not is_computed(a):
        return fused_reduction(name, a, None, options)
    if name in ("var", "std") and options.keys() <= {"ddof"}:
        spread = _spread_at_once(name, values_of(a), **options)
        if spread is not None:
            return spread
    result = step_now("reduction", name, a, None, **options)
    return None if result is None else result[()]


def _plain(name: str, a: Any, axis: Any, options: dict[str, Any]) -> Any:
    if not can_fuse((a,), only_if_pending=name in SEARCHES):
        return None
    if axis is None and "keepdims" not in options:
        return _of_all_elements(name, a, options)
    return fused_reduction(name, a, axis, options)


def _moment_where(
    name: str, a: Any, axis: Any, where: Any, dtype: Any = None, ddof: float = 0, **options: Any
) -> Any:
    result = np.dtype((a.dtype if a.dtype.kind == "f" else F64) if dtype is None else dtype)
    if result not in (F32, F64) and (name, result, dtype) != ("mean", F16, None):
        return None
    if ddof if name == "mean" else np.result_type(result, a.dtype) != result:
        return None
    summed, chosen = np.result_type(result, F32), where & np.ones_like(a, BOOL)
    divided = summed if a.size <= MOST_COUNTED_IN_FLOAT32 else F64

    def average(values: Any, ddof: float, **options: Any) -> Any:
        total = np.where(where, values, False).sum(axis, dtype=summed, **options)
        count = chosen.sum(axis, **options).astype(divided)
        return (total / np.maximum(count - float(ddof), 0)).astype(result)

    if name == "mean":
        return average(a, 0, **options)
    variance = average(np.square(a - average(a, 0, keepdims=True)), ddof, **options)
    return np.sqrt(variance) if name == "std" else variance


def _where(name: str, a: Any, axis: Any, where: Any, initial: Any, options: dict[str, Any]) -> Any:
    if not can_fuse((a, where)) or where.dtype != BOOL:
        return None
    if np.broadcast_shapes(a.shape, where.shape) != a.shape:
        return None
    if name in ("mean", "var", "std"):
        return _moment_where(name, a, axis, where, **options)
    if name not in NEUTRAL_ELEMENTS and initial is None:
        return None
    neutral = NEUTRAL_ELEMENTS[name] if name in NEUTRAL_ELEMENTS else np.array(initial, a.dtype)[()]
    return getattr(np.where(where, a, neutral), name)(axis, **options)


def _reduced(name: str, a: Any, axis: Any = None, *others: Any, **named: Any) -> Any:
    if not others and not named:
        return _plain(name, a, axis, named)
    options = dict(zip(PARAMETERS[name], others, strict=False))
    if len(options) < len(others) or options.keys() & named or options.pop("out", None) is not None:
        return None
    options |= named
    if "dtype" in PARAMETERS[name] and options.get("dtype") is None:
        options.pop("dtype", None)
    if options.get("keepdims") is False:
        del options["keepdims"]
    is_number = isinstance(options.get("initial"), int | float | np.number | np.bool_)
    if "initial" in options and not (is_number and name in TAKING_INITIAL):
        return None
    where, initial = options.pop("where", True), options.pop("initial", None)
    if where is True:
        result = _plain(name, a, axis, options)
    else:
        result = _where(name, a, axis, where, initial, options)
    if result is None or initial is None:
        return result
    return TAKING_INITIAL[name](np.array(initial, result.dtype)[()], result)


for _name in PARAMETERS:
    composite(_name)(partial(_reduced, _name))
composite("amin")(partial(_reduced, "min"))
composite("amax")(partial(_reduced, "max"))


@composite()
def reduce(ufunc: Any, array: Any, axis: Any = 0, **options: Any) -> Any:
    return _reduced(OF_UFUNCS[ufunc], array, axis, **options) if ufunc in OF_UFUNCS else None


@composite()
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    is_euclidean = (ord is None and (axis is None or axes <= 2)) or (ord, axes) in (
        (2, 1),
        ("fro", 2),
    )
    if not (is_euclidean or (axes == 1 and ord in (1, np.inf))) or not axes:
        return None
    if x.dtype == F16 or not x.size or not can_fuse((x,)):
        return None
    x = x if x.dtype.kind == "f" else x.astype(F64)
    if is_euclidean:
        return np.sqrt(np.square(x).sum(axis, keepdims=keepdims))
    return (np.sum if ord == 1 else np.max)(abs(x), axis, keepdims=keepdims)
