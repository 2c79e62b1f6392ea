"""Users' own operations."""

import sys
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any, overload

import numpy as np

from pycompute._graph.explain import explain
from pycompute._graph.operation import Operation
from pycompute._process.forks import fork_safe_cached_property
from pycompute._pycompute import PipelineBase, as_flag, device_side, is_device_array

PICKLED = "._pickled"


class Pipeline(PipelineBase, Operation[...]):
    """A function whose operations are recorded, and then run together."""

    def __init__(self, function: Callable[..., object], exact: bool = True) -> None:
        Operation.__init__(self, function)
        self._is_inexact = not exact

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else BoundPipeline(self, instance)

    def explain(self, *args: Any, **options: Any) -> str:
        """Call it on copies of the arrays, and tell which lines became which loops.

        The text also has each place where NumPy did the work, and why.
        """
        args = tuple(map(_copied, args))
        return explain(self._explain(args, {name: _copied(each) for name, each in options.items()}))

    def __reduce__(self) -> tuple[Any, ...]:
        if not isinstance(self._function, FunctionType):
            return Pipeline, (self._function, not self._is_inexact)
        return _unpickled, (self._pickled, not self._is_inexact)

    @fork_safe_cached_property
    def _pickled(self) -> FunctionType:
        """The function's own name leads to the pipeline, so pickle needs a copy under another.

        Pickle then stores that name, and cloudpickle the code wherever it would for the function.
        """
        given: Any = self._function
        copy = FunctionType(
            given.__code__, given.__globals__, None, given.__defaults__, given.__closure__
        )
        for name in ("__kwdefaults__", "__dict__", "__module__", "__doc__", "__name__"):
            setattr(copy, name, getattr(given, name))
        is_shadowed = _find(given.__module__, given.__qualname__) is self
        copy.__qualname__ = given.__qualname__ + PICKLED
        return copy if is_shadowed else given


class BoundPipeline(Pipeline):
    """A method that is a pipeline, with its instance. It is made at each use, so it is light."""

    def __init__(self, method: Pipeline, instance: object) -> None:
        PipelineBase.__init__(self, MethodType(method._function, instance), method)
        self.__dict__ = {**method.__dict__, "__self__": instance, "__wrapped__": self._function}
        self.__dict__.pop("_signature", None)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (vars(self)["__self__"], self.__name__)


def _copied(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_copied, value))
    if is_device_array(value):
        return device_side().snapshot(value)
    return value.copy("K") if isinstance(value, np.ndarray) else value


def _find(module: str, qualified_name: str) -> object:
    found: object = sys.modules.get(module)
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found


def _unpickled(function: FunctionType, exact: bool) -> Operation[...]:
    name = function.__qualname__.removesuffix(PICKLED)
    known = _find(function.__module__, name)
    if isinstance(known, Pipeline) and known._pickled is function:
        return known
    function.__qualname__ = name
    return Pipeline(function, exact)


@overload
def pipeline(function: Callable[..., object], *, exact: bool = True) -> Pipeline: ...
@overload
def pipeline(*, exact: bool) -> Callable[[Callable[..., object]], Pipeline]: ...
def pipeline(function: Any = ..., *, exact: bool = True) -> Any:
    """Make one operation of a function or a method that calls operations, or NumPy.

    The function runs at every call, and gives the answer that it would give without this. Its
    steps are recorded, and then run together in strips that stay in the cache. Whenever
    Python needs a value, what is recorded so far runs.

    `@pipeline(exact=False)` also merges the layers of a network, which rounds differently.
    """
    if function is ...:
        return partial(pipeline, exact=exact)
    if isinstance(function, Operation):
        return function
    if isinstance(function, staticmethod | classmethod):
        return type(function)(pipeline(function.__func__, exact=exact))
    if not callable(function):
        raise TypeError(f"pipeline takes a function; got {function!r}")
    return Pipeline(function, as_flag("exact", exact))
