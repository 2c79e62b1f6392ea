"""Users' own operations."""

import inspect
from collections.abc import Callable

from pycompute._graph.operation import Operation


def pipeline(function: Callable[..., object]) -> Operation[...]:
    """Make one operation of a function that calls operations and returns their results.

    The function runs once for each set of shapes, dtypes and other arguments, on traced arrays
    that have a `shape` and a `dtype` but no values. The operation gives the same bytes as the
    steps would, and hands results on in strips that stay in the cache.
    """
    if isinstance(function, Operation):
        return function
    if not callable(function):
        raise TypeError(f"pipeline takes a function; got {function!r}")
    if "out" in inspect.signature(function).parameters:
        raise TypeError("a pipeline gets its out= by itself; the function must return its results")
    return Operation(function)
