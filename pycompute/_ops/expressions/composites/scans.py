"""Running sums and products."""

import operator
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import I64, U64
from pycompute._ops.expressions.composites import composite
from pycompute._ops.indexing.combining import COMBINED_DTYPES, Combination
from pycompute._pycompute import can_fuse, fused_step


def _scanned(function: Combination, a: Any, axis: Any = None, dtype: Any = None) -> Any:
    if dtype is None:
        dtype = {"b": I64, "i": I64, "u": U64}.get(a.dtype.kind, a.dtype)
    if np.dtype(dtype) not in COMBINED_DTYPES or not np.can_cast(a.dtype, dtype, "same_kind"):
        return None
    if not a.ndim or not a.size or isinstance(axis, bool) or not can_fuse((a,)):
        return None
    a, axis = (a.reshape(-1), 0) if axis is None else (a, operator.index(axis))
    if not -a.ndim <= axis < a.ndim:
        return None
    a = a.astype(dtype, copy=False)
    return fused_step("accumulate", (a,), (a, axis % a.ndim, int(function)))


composite("cumsum")(partial(_scanned, Combination.ADD))
composite("cumprod")(partial(_scanned, Combination.MULTIPLY))
