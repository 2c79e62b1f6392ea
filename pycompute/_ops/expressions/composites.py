"""NumPy's functions and methods that come down to other steps on traced arrays.

Each has NumPy's own parameters. One that returns None, or raises as it would for a mistake, leaves
the call to NumPy.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pycompute._graph.tensors import BOOL, F32, F64, U8, U16
from pycompute._ops.dense.product import gemm
from pycompute._ops.elementwise.lookup import lookup
from pycompute._ops.nn.copies import concatenate as joined
from pycompute._pycompute import can_fuse, fused_reduction, fused_step, numpy_functions

Composite = Callable[..., Any]

# On an array that has its values, NumPy's own loops for these are as quick, or can stop early.
SEARCHES = ("any", "all", "count_nonzero", "argmin", "argmax")
NEUTRAL_ELEMENTS = {"sum": False, "mean": False, "any": False, "all": True}


def composite(*names: str) -> Callable[[Composite], Composite]:
    def register(function: Composite) -> Composite:
        numpy_functions.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


def _reduced(name: str, a: Any, axis: Any = None, *, where: Any = True, **options: Any) -> Any:
    if where is True:
        is_fused = can_fuse((a,), only_if_pending=name in SEARCHES)
        return fused_reduction(name, a, axis, options) if is_fused else None
    if name not in NEUTRAL_ELEMENTS or not can_fuse((a, where)) or where.dtype != BOOL:
        return None
    if np.broadcast_shapes(a.shape, where.shape) != a.shape:
        return None
    kept = np.where(where, a, NEUTRAL_ELEMENTS[name])
    if name != "mean":
        return getattr(kept, name)(axis, **options)
    if a.dtype not in (F32, F64) or "dtype" in options:
        return None
    count = (where & np.ones_like(a, BOOL)).sum(axis, **options)
    return (kept.sum(axis, **options) / count).astype(a.dtype)


for _name in (*SEARCHES, "sum", "mean", "var", "std", "min", "max"):
    composite(_name)(partial(_reduced, _name))
composite("amin")(partial(_reduced, "min"))
composite("amax")(partial(_reduced, "max"))


@composite()
def astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return x if not copy and x.dtype == dtype else fused_step("astype", (x,), (x, dtype))


@composite()
def copy(a: Any) -> Any:
    return astype(a, a.dtype)


@composite()
def where(condition: Any, x: Any, y: Any, /) -> Any:
    return fused_step("where", (condition, x, y), (condition, x, y))


@composite()
def clip(a: Any, min: Any = None, max: Any = None) -> Any:
    return fused_step("clip", (a, min, max), (a, min, max))


@composite("round", "around")
def rounded(a: Any) -> Any:
    return np.rint(a) if a.dtype.kind == "f" else None


@composite()
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    if not isinstance(fill_value, int | float | np.number | np.bool_):
        return None
    element = np.array(fill_value, a.dtype if dtype is None else dtype)[()]
    return fused_step("filled", (a,), (a, element))


@composite()
def zeros_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 0, dtype)


@composite()
def ones_like(a: Any, dtype: Any = None) -> Any:
    return full_like(a, 1, dtype)


@composite()
def empty_like(prototype: Any, dtype: Any = None) -> Any:
    is_fused = can_fuse((prototype,), only_if_pending=True)
    return zeros_like(prototype, dtype) if is_fused else None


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


@composite()
def take(a: Any, indices: Any, axis: int | None = None) -> Any:
    """From a table in which no index can be out of range."""
    if getattr(indices, "dtype", None) not in (U8, U16) or not indices.ndim:
        return None
    is_full = np.ndim(a) in (1, 2) and len(a) == 256**indices.dtype.itemsize
    is_by_entry = axis == 0 or (axis is None and a.ndim == 1)
    return lookup(indices, a) if is_full and is_by_entry and can_fuse((a, indices)) else None


@composite()
def indexed(a: Any, index: Any) -> Any:
    return take(a, index, 0)


@composite()
def matmul(a: Any, b: Any, /) -> Any:
    """A product of arrays that have their values is NumPy's: there is nothing to fuse it with."""
    if not can_fuse((a, b), only_if_pending=True) or not a.ndim or not b.ndim:
        return None
    dtype = np.result_type(a.dtype, b.dtype)
    if dtype not in (F32, F64):
        return None
    if a.ndim == b.ndim == 1:
        return (a * b).sum() if a.shape == b.shape else None
    a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
    product = gemm(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    return product[..., 0, :] if a.ndim == 1 else product[..., 0] if b.ndim == 1 else product


@composite()
def dot(a: Any, b: Any) -> Any:
    return matmul(a, b) if np.ndim(b) < 3 else None


@composite()
def outer(a: Any, b: Any) -> Any:
    if np.ndim(a) != 1 or np.ndim(b) != 1:
        return None
    column = np.expand_dims(a, 1)
    return fused_step("ufunc", (column, b), ("multiply", column, b))
