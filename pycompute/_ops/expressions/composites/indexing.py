"""Arrays as indices."""

import operator
from typing import Any

import numpy as np

from pycompute._graph.tensors import BOOL, U8, U16, U64
from pycompute._ops.elementwise.lookup import lookup
from pycompute._ops.expressions.composites import composite, number_now
from pycompute._ops.expressions.indexing import holds_any_index
from pycompute._pycompute import can_fuse, decline, fused_step, is_computed, step_now, values_of

LEAST_RESULT = 1 << 14  # elements; NumPy is done with fewer before a step has started


def _checked_mode(indices: Any, length: int) -> str:
    """A call looks at the indices first, so that a bad one raises at the user's line."""
    if holds_any_index(length, indices):
        return "checked"
    values = values_of(indices)
    if values is None:
        return "raise"
    if number_now("any_outside", values, length):
        raise IndexError(f"an index is out of bounds for an axis with size {length}")
    return "checked"


def _taken(a: Any, indices: Any, axis: int, mode: str) -> Any:
    length = a.shape[axis]
    if indices.dtype.kind not in "iu" or not indices.ndim or not a.size or not indices.size:
        return None
    size = a.size // length * indices.size
    if size < LEAST_RESULT and is_computed(a) and is_computed(indices):
        return decline("its arrays are small")
    # Nothing broadcasts here, so this tells how much there is to do.
    operands = np.ndarray(size, BOOL, b"0", strides=(0,)), a, indices
    if not can_fuse(operands):
        return None
    is_full = indices.dtype in (U8, U16) and length == 256**indices.dtype.itemsize
    if is_full and not axis and a.ndim <= 2:
        return lookup(indices, a)
    # A check of its own would read more than the result, which is all that fusing could save.
    is_small = size * a.itemsize <= indices.nbytes
    if is_small and mode == "raise" and is_computed(a) and is_computed(values_of(indices)):
        return step_now("take", a, indices, axis, mode)
    chosen = _checked_mode(indices, length) if mode == "raise" else mode
    return fused_step("take", operands, (a, indices, axis, chosen))


@composite()
def take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    if mode not in ("raise", "clip", "wrap") or indices.dtype == U64 or isinstance(axis, bool):
        return None
    if axis is None:
        return _taken(a if a.ndim == 1 else a.reshape(-1), indices, 0, mode)
    axis = operator.index(axis)
    return _taken(a, indices, axis % a.ndim, mode) if -a.ndim <= axis < a.ndim else None


def _masked(a: Any, mask: Any) -> Any:
    """The result's length depends on values, so only a call on host arrays can make it."""
    if not mask.ndim or a.shape[: mask.ndim] != mask.shape or a.size < LEAST_RESULT:
        return None
    if not can_fuse((a, mask)):
        return None
    values, flags = values_of(a), values_of(mask)
    if not is_computed(values) or not is_computed(flags):
        return None
    if not values.flags.c_contiguous:
        return decline("the array has gaps")
    starts = step_now("mask_starts", flags)
    return step_now("compress", values, flags, starts, int(starts[-1]))


@composite()
def indexed(a: Any, index: Any) -> Any:
    """`a[index]`."""
    if index.dtype == BOOL:
        return _masked(a, index)
    return _taken(a, index, 0, "raise") if a.ndim else None
