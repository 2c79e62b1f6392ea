"""Gathers and scatters. An index may count from the end; one out of range is an `IndexError`."""

import math
from typing import Literal, TypeAlias

import numpy as np

from pycompute._graph.tensors import BOOL, I64, Shape
from pycompute._ops.indexing.combining import Combination
from pycompute._symbols.indexing import flat_places, scatter, scatter_mean
from pycompute._symbols.moves import along
from pycompute._symbols.reductions import as_axes
from pycompute._symbols.symbol import Array, Symbol, as_symbol
from pycompute.onnx._operators.registry import Attributes, DTypes, translates
from pycompute.onnx._operators.shapes import LONGEST_RANGE

Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min", "mean"]
COMBINATIONS = dict(zip(("add", "mul", "max", "min", "none"), Combination, strict=True))


def _take(table: Array, places: Array) -> Array:
    return np.take(as_symbol(table) if type(places) is Symbol else table, places, 0)


def _entries(x: Array, axes: int) -> Array:
    """With this many leading axes as one."""
    return x.reshape(math.prod(x.shape[:axes]), math.prod(x.shape[axes:]))


def _places_along(shape: Shape, indices: Array, axis: int) -> Array:
    (axis,) = as_axes(axis, len(shape))
    if indices.ndim != len(shape):
        raise ValueError("the indices must have as many axes as the data")
    return flat_places(
        shape, [indices if at == axis else None for at in range(len(shape))], indices.shape
    )


def _places_of_tuples(shape: Shape, indices: Array, batch_axes: int = 0) -> Array:
    grid, count = indices.shape[:-1], indices.shape[-1]
    is_batch = 0 <= batch_axes <= len(grid) and grid[:batch_axes] == shape[:batch_axes]
    if not is_batch or batch_axes + count > len(shape):
        raise ValueError("the indices do not fit the data's axes")
    columns = [None] * batch_axes + [indices[..., at] for at in range(count)]
    return flat_places(shape[: len(columns)], columns, grid)


@translates("GatherElements", on_host=True)
def gather_elements(x: Array, indices: Array, *, axis: int = 0) -> Array:
    return _take(x.reshape(x.size), _places_along(x.shape, indices, axis))


@translates("GatherND", on_host=True)
def gather_nd(x: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    if not indices.ndim:
        raise ValueError("the indices must have an axis")
    places, axes = _places_of_tuples(x.shape, indices, batch_dims), batch_dims + indices.shape[-1]
    return _take(_entries(x, axes), places).reshape(places.shape + x.shape[axes:])


def _scattered(x: Array, axes: int, places: Array, updates: Array, reduction: Reduction) -> Array:
    """The places count entries, which have all but the leading `axes`."""
    if updates.shape != places.shape + x.shape[axes:]:
        raise ValueError(f"the updates must have shape {places.shape + x.shape[axes:]}")
    given = _entries(x, axes), places.reshape(places.size), _entries(updates, places.ndim)
    made = scatter_mean(*given) if reduction == "mean" else scatter(*given, COMBINATIONS[reduction])
    return made.reshape(x.shape)


def _mean_of_booleans(dtypes: DTypes, attributes: Attributes) -> str | None:
    return (
        "with the mean of bool" if attributes["reduction"] == "mean" and dtypes[0] is BOOL else None
    )


@translates("ScatterElements", "Scatter", check=_mean_of_booleans)
def scatter_elements(
    x: Symbol, indices: Array, updates: Array, *, axis: int = 0, reduction: Reduction = "none"
) -> Array:
    return _scattered(x, x.ndim, _places_along(x.shape, indices, axis), updates, reduction)


@translates("ScatterND", check=_mean_of_booleans)
def scatter_nd(
    x: Symbol, indices: Array, updates: Array, *, reduction: Reduction = "none"
) -> Array:
    if not indices.ndim:
        raise ValueError("the indices must have an axis")
    return _scattered(x, indices.shape[-1], _places_of_tuples(x.shape, indices), updates, reduction)


@translates("TensorScatter")
def tensor_scatter(
    cache: Symbol,
    update: Array,
    starts: Array = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Array:
    (axis,) = as_axes(axis, cache.ndim)
    grid, length = update.shape[: axis + 1], cache.shape[axis]
    starts = np.zeros(len(cache), I64) if starts is None else starts
    is_fitting = (
        update.ndim == cache.ndim and grid[:axis] == cache.shape[:axis] and grid[axis] <= length
    )
    if not axis or not is_fitting or starts.shape != (len(cache),):
        raise ValueError("the update or the indices do not fit the cache")
    starts = starts.reshape(len(cache), *[1] * axis)
    if mode == "circular":
        index = (starts % max(length, 1) + np.arange(grid[axis])) % max(length, 1)
    else:
        index = np.where((starts < 0) | (starts > length), length, starts) + np.arange(grid[axis])
    places = flat_places(cache.shape[: axis + 1], [*[None] * axis, index], grid)
    return _scattered(cache, axis + 1, places, update, "none")


@translates("ReverseSequence")
def reverse_sequence(
    x: Symbol, lengths: Array, *, batch_axis: Literal[0, 1] = 1, time_axis: Literal[0, 1] = 0
) -> Array:
    if x.ndim < 2 or batch_axis == time_axis or lengths.shape != (x.shape[batch_axis],):
        raise ValueError(
            "it needs an axis of time, one of sequences, and a length for each of those"
        )
    steps = x.shape[time_axis]
    times, ends = np.expand_dims(np.arange(steps), batch_axis), np.expand_dims(lengths, time_axis)
    index = np.where(times < ends, ends - 1 - times, np.where(ends < 0, steps, times))
    places = flat_places(x.shape[:2], [None, index] if time_axis else [index, None], x.shape[:2])
    return _take(_entries(x, 2), places).reshape(x.shape)


@translates("OneHot", by_value=(1,), result=lambda dtypes, _: dtypes[2])
def one_hot(indices: Symbol, depth: Array, values: Array, *, axis: int = -1) -> Array:
    """An index out of range gives no hot element."""
    (axis,), count = as_axes(axis, indices.ndim + 1), int(depth.item())
    if not 0 < count <= LONGEST_RANGE or values.shape != (2,):
        raise ValueError(f"it needs a depth from 1 to {LONGEST_RANGE}, and two values")
    if not indices.size:
        return np.empty((*indices.shape[:axis], count, *indices.shape[axis:]), values.dtype)
    index = (np.minimum(indices, count) if indices.dtype == np.uint64 else indices).astype(I64)
    index = np.where(index < 0, index + count, index)[along(axis, None)]
    classes = np.arange(count).reshape(-1, *[1] * (indices.ndim - axis))
    return np.where(index == classes, values[1:], values[:1])
