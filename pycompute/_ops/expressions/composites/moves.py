"""Joining, flipping, shifting and padding."""

import operator
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import BOOL
from pycompute._ops.expressions.composites import composite
from pycompute._ops.nn.copies import concatenate as joined
from pycompute._pycompute import can_fuse, decline, fused_step

MOST_TURNS = 32  # of an array in its own border, each of which is a part to join


def _part(a: Any, axis: int, start: int | None, stop: int | None, step: int = 1) -> Any:
    return a[(slice(None),) * range(a.ndim)[axis] + (slice(start, stop, step),)]


def _can_join(arrays: Any) -> bool:
    return type(arrays) in (list, tuple) and can_fuse(tuple(arrays), only_if_pending=True)


@composite()
def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: Any = None) -> Any:
    if not _can_join(arrays):
        return None
    if axis is None:
        arrays, axis = [each.reshape(-1) for each in arrays], 0
    if dtype is None:
        dtype = np.result_type(*[each.dtype for each in arrays])
    elif not all(np.can_cast(each.dtype, dtype, "same_kind") for each in arrays):
        return None
    return joined([each.astype(dtype, copy=False) for each in arrays], axis=axis)


@composite()
def hstack(tup: Any) -> Any:
    return concatenate(tup, int(tup[0].ndim > 1)) if _can_join(tup) else None


def _stacked(tup: Any, axis: int, *new_axes: Any) -> Any:
    """`new_axes` has those that an array of one axis gains, and then one of two."""
    if not _can_join(tup):
        return None
    gains = dict(enumerate(new_axes, 1))
    return concatenate([np.expand_dims(each, gains.get(each.ndim, ())) for each in tup], axis)


@composite()
def vstack(tup: Any) -> Any:
    return _stacked(tup, 0, 0)


@composite()
def column_stack(tup: Any) -> Any:
    return _stacked(tup, 1, 1)


@composite()
def dstack(tup: Any) -> Any:
    return _stacked(tup, 2, (0, 2), 2)


@composite()
def flatten(a: Any) -> Any:
    return a.copy().reshape(-1) if can_fuse((a,), only_if_pending=True) else None


@composite()
def flipud(m: Any) -> Any:
    return m[::-1] if m.ndim else None


@composite()
def fliplr(m: Any) -> Any:
    return m[:, ::-1] if m.ndim > 1 else None


@composite()
def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 1 or not can_fuse((a,)):
        return None
    for _ in range(n):
        later, earlier = _part(a, axis, 1, None), _part(a, axis, None, -1)
        a = later != earlier if a.dtype == BOOL else later - earlier
    return a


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
        flat = roll(a.reshape(-1) if a.ndim > 1 else a, shift, 0)
        return flat if flat is None or a.ndim == 1 else flat.reshape(a.shape)
    pairs = [(shift, axis)] if type(shift) is type(axis) is int else np.broadcast(shift, axis)
    moves = [(operator.index(by), operator.index(along)) for by, along in pairs]
    for by, along in moves:
        seam = -by % a.shape[along]
        a = joined([_part(a, along, seam, None), _part(a, along, None, seam)], axis=along)
    return a if moves else None


def _repeated(a: Any, axis: int, edge: int, width: int, element: Any) -> Any:
    """The element, or else the array's edge, `width` times along an axis."""
    part = _part(a, axis, edge, edge + 1)
    if element is not None:
        part = fused_step("filled", (a,), (part, element))
    shape = (*a.shape[:axis], width, *a.shape[axis + 1 :])
    return part if width == 1 else fused_step("assigned", (a,), (part, a.dtype, shape, "no"))


def _cycled(forth: Any, back: Any, axis: int, width: int) -> list[Any]:
    """`width` elements along an axis, from the two arrays in turn."""
    turns, rest = divmod(width, forth.shape[axis])
    parts = [back if turn % 2 else forth for turn in range(turns + 1)]
    return [*parts[:-1], _part(parts[-1], axis, 0, rest)]


def _border(a: Any, axis: int, is_after: bool, width: int, mode: str, element: Any) -> list[Any]:
    """The parts that `pad` adds on one side."""
    length = a.shape[axis]
    if not width:
        return []
    if mode in ("constant", "edge") or length == 1:
        return [_repeated(a, axis, (length - 1) * is_after, width, element)]
    if mode == "wrap" and width <= length:
        return [_part(a, axis, 0, width) if is_after else _part(a, axis, -width, None)]
    # Walking outwards, either side is like the end of the array or of its mirror image.
    mirror = partial(_part, axis=axis, start=None, stop=None, step=-1)
    outwards, skipped = a if is_after else mirror(a), int(mode == "reflect")
    turns = outwards if mode == "wrap" else mirror(outwards), outwards
    first, second = (_part(each, axis, skipped, None) for each in turns)
    parts = _cycled(first, second, axis, width)
    return parts if is_after else [mirror(each) for each in reversed(parts)]


def _for_each_side(value: Any, ndim: int) -> list[Any]:
    return (
        [(value, value)] * ndim
        if type(value) is int
        else np.broadcast_to(value, (ndim, 2)).tolist()
    )


@composite()
def pad(array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    values = options.pop("constant_values", 0) if mode == "constant" else 0
    if options or mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        return None
    if not array.ndim or not array.size or not can_fuse((array,)):
        return None
    widths, sides = _for_each_side(pad_width, array.ndim), _for_each_side(values, array.ndim)
    if any(type(width) is not int or width < 0 for pair in widths for width in pair):
        return None
    turns = [max(pair) // length for pair, length in zip(widths, array.shape, strict=True)]
    if mode not in ("constant", "edge") and max(turns) > MOST_TURNS:
        return decline("the array is repeated too often")
    padded = array
    for axis, pair in enumerate(widths):
        elements = [
            np.array(each, array.dtype)[()] if mode == "constant" else None for each in sides[axis]
        ]
        before, after = (_border(padded, axis, bool(k), pair[k], mode, elements[k]) for k in (0, 1))
        if before or after:
            padded = joined([*before, padded, *after], axis=axis)
    return padded.copy() if padded is array else padded
