"""Reductions, and the places of extremes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import F64, I64, RANGES
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array
from pycompute.onnx._operators.registry import Flag, Ints, translates
from pycompute.onnx._types import ALL, NUMBERS


def _sum(x: Array, **options: Any) -> Array:
    return x.sum(dtype=x.dtype, **options)


def _mean(x: Array, **options: Any) -> Array:
    if not x.size:  # NumPy would warn
        return np.zeros(x.shape).sum(**options) / (0.0 if x.dtype.kind == "f" else 1)
    return x.mean(**options)


def _extreme(name: str, x: Array, **options: Any) -> Array:
    if x.size:
        return getattr(x, name)(**options)
    bounds = (-math.inf, math.inf) if x.dtype.kind == "f" else RANGES[x.dtype]
    return getattr(np.empty(x.shape, x.dtype), name)(initial=bounds[name == "min"], **options)


def _real(x: Array) -> Array:
    return x if x.dtype.kind == "f" else x.astype(F64)


def _log_sum_exp(x: Array, axis: Ints, keepdims: bool) -> Array:
    largest = _extreme("max", _real(x), axis=axis, keepdims=True)
    shift = np.where(np.isfinite(largest), largest, 0)
    result = np.log(np.exp(x - shift).sum(axis, keepdims=True)) + shift
    return result if keepdims else result.squeeze(axis)


REDUCTIONS: dict[str, Callable[..., Array]] = {
    "Sum": _sum,
    "Mean": _mean,
    "Max": partial(_extreme, "max"),
    "Min": partial(_extreme, "min"),
    "Prod": lambda x, **options: x.prod(dtype=x.dtype, **options),
    "SumSquare": lambda x, **options: _sum(x * x, **options),
    "L1": lambda x, **options: _sum(abs(x), **options),
    "L2": lambda x, **options: np.sqrt(_sum(np.square(_real(x)), **options)),
    "LogSum": lambda x, **options: np.log(_sum(_real(x), **options)),
    "LogSumExp": _log_sum_exp,
}


def _reduce(
    reduction: Callable[..., Array],
    x: Array,
    given_axes: Array = None,
    *,
    axes: Ints = (),
    keepdims: Flag = 1,
    noop_with_empty_axes: Flag = 0,
) -> Array:
    """The axes were an attribute before opset 18, or 13 for a sum."""
    listed = axes if given_axes is None else tuple(given_axes.ravel().tolist())
    along = as_axes(listed or None, x.ndim) if listed or not noop_with_empty_axes else ()
    return reduction(x, axis=along, keepdims=bool(keepdims)).astype(x.dtype)


def _place(
    name: str, x: Array, *, axis: int = 0, keepdims: Flag = 1, select_last_index: Flag = 0
) -> Array:
    if not select_last_index:
        return getattr(x, name)(axis, keepdims=bool(keepdims))
    return x.shape[axis] - 1 - getattr(np.flip(x, axis), name)(axis, keepdims=bool(keepdims))


for _name, _reduction in REDUCTIONS.items():
    _types = ALL if _name in ("Max", "Min") else NUMBERS
    translates(f"Reduce{_name}", types=_types, by_value=(1,), on_host=True)(
        partial(_reduce, _reduction)
    )
for _name in ("ArgMax", "ArgMin"):
    translates(_name, types=NUMBERS, result=I64, on_host=True)(partial(_place, _name.lower()))
