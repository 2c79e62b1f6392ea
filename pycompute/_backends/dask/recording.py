"""Tracing a call at its full size, as the built-in operations that it comes down to.

Workers repeat those steps on their parts, and never see a pipeline's function. So it need not
pickle, and whatever it derives from shapes holds for the whole arrays.
"""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.array.core import Array
from dask.base import is_dask_collection

from pycompute._graph.nodes import Launch
from pycompute._graph.operation import Operation, operations, recorder
from pycompute._core.schedule import launches_behind
from pycompute._graph.tensors import Tensor, TensorInfo, stand_in
from pycompute._core.trace import MAX_NESTING, flatten, like
from pycompute._ops.filters import gaussian_pyramid, pyramid_down
from pycompute._pycompute import call_tracing, find_arrays
from pycompute._backends.dask.expressions import from_expression

Options = dict[str, Any]


@dataclass(eq=False)
class Step:
    """A call of a built-in operation, with tensors for its arrays."""

    function: Callable[..., Any]
    args: Sequence[Any]
    options: Options
    inputs: list[Tensor]
    outputs: list[Tensor]
    launches: list[Launch]

    @property
    def name(self) -> str:
        return self.function.__name__


def replace(change: Callable[[str, Any], Any], value: Any, name: str = "", depth: int = 0) -> Any:
    """A copy of nested arguments, with `change` applied to each sequence and each item."""
    if isinstance(value, dict) and not depth:
        return {key: replace(change, item, key, 1) for key, item in value.items()}
    value = change(name, value)
    if isinstance(value, list | tuple) and depth < MAX_NESTING:
        items = [replace(change, item, f"{name}[{i}]", depth + 1) for i, item in enumerate(value)]
        return like(type(value), items)
    return value


def add_axes(tensor: Tensor, count: int) -> Tensor:
    return tensor[(..., *[None] * count)]


def _traced(
    record: Callable[..., Any] | None, function: Callable[..., Any], args: Any, options: Options
) -> Any:
    context = copy_context()  # so that not even an interrupt leaves the recorder set
    context.run(recorder.set, record)
    return context.run(call_tracing, True, function, args, options)


class Recording:
    """`sources` has the array, lazy or not, behind each tensor that no step makes."""

    def __init__(self, op: Operation[...], args: Sequence[Any], options: Options) -> None:
        self.sources: dict[Tensor, Any] = {}
        self.makers: dict[Tensor, Step] = {}
        self._built_in = set(operations().values())
        names = [*op._positional_names(len(args)), *["an input"] * len(args)]
        args = [replace(self._stand_in, *each, 1) for each in zip(args, names, strict=False)]
        options = replace(self._stand_in, options)
        self.result = _traced(self.call, self.call, (op, args, options), {})
        self.outputs = list(flatten(self.result))
        for tensor in self.outputs:
            self._adopt("the result", tensor)

    def call(self, op: Operation[...], args: Sequence[Any], options: Options) -> Any:
        if op not in self._built_in:
            return op._planner(*args, **options)
        args, options = replace(self._adopt, tuple(args)), replace(self._adopt, options)
        result = _traced(None, op._planner, args, options)  # what it calls is part of its step
        if op is not gaussian_pyramid:
            self._record(op, args, options, list(flatten(result)))
            return result
        # As one step, it would need a halo that doubles with each level.
        border = {name: value for name, value in options.items() if name not in ("src", "levels")}
        levels = [self._adopt("src", result[0])]
        for _ in result[1:]:
            levels.append(self.call(pyramid_down, levels[-1:], border))
        return tuple(levels)

    def _record(
        self, function: Callable[..., Any], args: Any, options: Options, outputs: list[Tensor]
    ) -> None:
        launches = launches_behind(outputs)
        reads = (read.tensor for each in launches for read in each.reads)
        lists = {id(each.copy_of): each for each in reads if each.copy_of is not None}
        inputs = []

        def as_input(name: str, value: Any) -> Any:
            if id(value) in lists:  # the planner made an array of it, which may need cutting
                value = self._adopt(name, lists[id(value)])
            if isinstance(value, Tensor):
                inputs.append(value)
            return value

        args, options = replace(as_input, args), replace(as_input, options)
        step = Step(function, args, options, inputs, outputs, launches)
        for tensor in outputs:
            if tensor.producer:
                self.makers[tensor], tensor.producer = step, None  # later planners stop here

    def _stand_in(self, name: str, value: Any) -> Any:
        value = from_expression(value)
        if isinstance(value, Array):
            if np.isnan(value.shape).any():
                raise ValueError(
                    f"{name} has shape {value.shape}, with unknown chunk sizes; call its"
                    " compute_chunk_sizes() first"
                )
            info = TensorInfo(value.shape, value.dtype)
            tensor = Tensor(info.shape, info.dtype, name)
        elif is_dask_collection(value):
            kind = type(value).__name__
            raise TypeError(f"{name} must be a Dask array or be in memory; got a lazy {kind}")
        elif isinstance(value, list | tuple) or not (found := find_arrays(value)):
            return value
        elif found[0].device_array is not None:
            raise TypeError(f"{name} must be a Dask array or be on the host; it is on a device")
        else:
            tensor = stand_in(name, found[0])
        self.sources[tensor] = value
        return tensor

    def _adopt(self, name: str, value: Any) -> Any:
        """Account for what a pipeline got from outside, or by indexing."""
        if not isinstance(value, Tensor):
            is_option = isinstance(value, np.ndarray) and not value.ndim
            return value if is_option else self._stand_in("an array", value)
        if value in self.sources or value in self.makers:
            return value
        if value.captured:
            self.sources[value] = value.source
        elif value.producer and value.producer.kernel == "copy":
            source = self._adopt(name, value.producer.reads[0].tensor)
            self._record(add_axes, (source, value.ndim - source.ndim), {}, [value])
        return value
