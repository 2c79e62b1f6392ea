"""Joining, rolling and padding."""

import operator
from functools import partial
from typing import Any

import numpy as np

from pycompute._ops.expressions.composites import composite
from pycompute._ops.nn.copies import concatenate as joined
from pycompute._pycompute import can_fuse


def _part(a: Any, axis: int, start: int | None, stop: int | None, step: int = 1) -> Any:
    return a[(*[slice(None)] * range(a.ndim)[axis], slice(start, stop, step))]


@composite()
def concatenate(arrays: Any, /, axis: int = 0) -> Any:
    if type(arrays) not in (list, tuple) or not can_fuse(tuple(arrays), only_if_pending=True):
        return None
    dtype = np.result_type(*[each.dtype for each in arrays])
    return joined([each.astype(dtype, copy=False) for each in arrays], axis=axis)


@composite()
def stack(arrays: Any, axis: int = 0) -> Any:
    if type(arrays) not in (list, tuple) or len({np.shape(each) for each in arrays}) != 1:
        return None
    return concatenate([np.expand_dims(each, operator.index(axis)) for each in arrays], axis)


@composite()
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not can_fuse((a,)) or not a.size:
        return None
    if axis is None:
        return (
            np.roll(a.reshape(-1), shift, 0).reshape(a.shape) if a.ndim > 1 else roll(a, shift, 0)
        )
    moves = [(operator.index(by), operator.index(along)) for by, along in np.broadcast(shift, axis)]
    for by, along in moves:
        seam = -by % a.shape[along]
        a = joined([_part(a, along, seam, None), _part(a, along, None, seam)], axis=along)
    return a if moves else None


def _borders(a: Any, axis: int, before: int, after: int, mode: str, value: Any) -> list[Any]:
    """The array, between the parts that `pad` adds on one axis."""
    part, length = partial(_part, a, axis), a.shape[axis]
    if mode == "constant":
        return [np.full_like(part(0, before), value), a, np.full_like(part(0, after), value)]
    if mode == "edge":
        return [*[part(0, 1)] * before, a, *[part(-1, None)] * after]
    if mode == "wrap":
        return [part(length - before, None), a, part(0, after)]
    skipped = int(mode == "reflect")
    mirrored = partial(_part, part(None, None, -1), axis)
    start = length - skipped
    return [mirrored(start - before, start), a, mirrored(skipped, skipped + after)]


@composite()
def pad(array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    value = options.pop("constant_values", 0) if mode == "constant" else 0
    if options or mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        return None
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    if widths.dtype.kind != "i" or not ((widths >= 0) & (array.shape > widths.T).T).all():
        return None
    if np.ndim(value) or not array.ndim or not can_fuse((array,), only_if_pending=True):
        return None
    element = np.array(value, array.dtype)[()]
    for axis, (before, after) in enumerate(widths.tolist()):
        array = joined(_borders(array, axis, before, after, mode, element), axis=axis)
    return array
