"""With `array.query-planning`, Dask's arrays are expressions. Graphs are made of the other kind."""

import math
from collections.abc import Callable
from typing import Any

import dask.array as da
from dask.array.core import Array
from dask.base import is_dask_collection
from dask.core import flatten

_new_array: Callable[..., Array] = Array
_flatten: Callable[..., Any] = flatten


def from_expression(value: Any) -> Any:
    """Anything but an expression array stays as it is."""
    kind = type(value)  # a Delayed has every attribute
    if not (is_dask_collection(value) and hasattr(kind, "expr") and hasattr(kind, "chunks")):
        return value
    lowered = value.optimize()
    name, *_ = next(_flatten(lowered.__dask_keys__()))
    return _new_array(dict(lowered.__dask_graph__()), name, lowered.chunks, meta=lowered._meta)


def as_configured(array: Array) -> Any:
    """The kind of array that `dask.array` makes, so that the two combine."""
    if da.Array is Array:
        return array
    if math.isnan(array.size):
        raise ValueError(
            "Dask cannot compute a list of unknown length under array.query-planning; give a limit"
            " such as max_regions"
        )
    from dask.array._array_expr._collection import from_graph

    rebuild: Callable[..., Any] = from_graph
    keys = list(_flatten(array.__dask_keys__()))
    return rebuild(dict(array.dask), array._meta, array.chunks, keys, "pycompute")
