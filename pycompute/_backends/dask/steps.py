"""A call at its full size, as the built-in operations and views that it comes down to.

Workers repeat those steps on their parts, and never see a pipeline's function. So it need not
pickle, and whatever it derives from shapes holds for the whole arrays.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array, from_array
from dask.base import is_dask_collection

from pycompute._backends.dask.expressions import from_expression
from pycompute._graph.nodes import Read, local
from pycompute._graph.operation import Operation
from pycompute._graph.pipeline import Pipeline
from pycompute._graph.tensors import Shape, Tensor, TensorInfo
from pycompute._ops.batches import IMAGE_AXES
from pycompute._ops.elementwise.lookup import lookup
from pycompute._ops.expressions.elementwise import assigned
from pycompute._ops.filters.gaussian import gaussian_pyramid, pyramid_down
from pycompute._ops.tone.counts import equalize_histogram, equalizing_table
from pycompute._pycompute import MAX_NESTING, View, is_device_array, leaves, like

Options = dict[str, Any]

_from_array: Callable[..., Array] = from_array


class Reads(NamedTuple):
    """What Dask needs to know of a node."""

    reads: Sequence[Read]
    outputs: Sequence[Tensor]


@dataclass(eq=False)
class Step:
    """A call of a built-in operation, or the taking of a view, with tensors for its arrays."""

    function: Callable[..., Any]
    args: Sequence[Any]
    options: Options
    inputs: list[Tensor]
    outputs: list[Tensor]
    nodes: list[Reads]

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


def _replace_arguments(
    change: Callable[[str, Any], Any], op: Operation[...], args: Sequence[Any], options: Options
) -> tuple[tuple[Any, ...], Options]:
    names = [*op._positional_names(len(args)), *["an input"] * len(args)]
    changed = [replace(change, *each, 1) for each in zip(args, names, strict=False)]
    return tuple(changed), replace(change, options)


def add_axes(array: Any, count: int) -> Any:
    return array[(..., *[None] * count)]


def assign_part(x: Any, dtype: Any, lengths: Sequence[int | None], casting: str) -> Any:
    """`assigned`, with None for each length that is that of this part of `x`."""
    shape = [x.shape[k] if n is None else n for k, n in enumerate(lengths, -len(lengths))]
    return assigned(x, dtype, tuple(shape), casting)


def _for_any_part(op: Operation[...], args: Sequence[Any]) -> tuple[Any, Sequence[Any]]:
    """The function and the arguments for workers, to whom the whole shape means nothing."""
    if op is not assigned:
        return op, args
    x, dtype, shape, casting = args
    own = (*[None] * (len(shape) - x.ndim), *x.shape)
    lengths = [None if n == given else n for n, given in zip(shape, own, strict=True)]
    return assign_part, (x, dtype, lengths, casting)


def _without_empty_chunks(array: Any) -> Any:
    """Dask loses elements if it steps backwards over one."""
    chunks = tuple(tuple(filter(None, each)) for each in array.chunks)
    return array.rechunk(chunks) if array.size else array


def reshaped(array: Array, shape: Shape) -> Any:
    if not array.size:
        return _from_array(np.empty(shape, array.dtype), -1)
    usable = _without_empty_chunks(array)
    try:
        return usable.reshape(shape)
    except NotImplementedError:  # Dask only merges axes or splits them
        return usable.reshape(-1).reshape(shape)


def take_view(array: Array, view: View) -> Any:
    """Dask's own slicing, which moves data between chunks where it must."""
    if view.reshapes:
        return reshaped(array, view.shape)
    array = _without_empty_chunks(array)
    if view.dtype is not None:
        array = array.map_blocks(methodcaller("view", view.dtype), dtype=view.dtype)
    index: list[int | slice] = list(view.starts)
    for axis, step, length in zip(view.axes, view.steps, view.shape, strict=True):
        if axis is not None:
            stop = view.starts[axis] + step * length
            index[axis] = slice(view.starts[axis], stop if stop >= 0 else None, step)
    kept = [axis for axis in view.axes if axis is not None]
    part: Any = array[tuple(index)]
    turned = part.transpose([sorted(kept).index(axis) for axis in kept]) if kept else part
    widened = turned[tuple(None if axis is None else slice(None) for axis in view.axes)]
    return widened[tuple(slice(length) for length in view.shape)]


def _expanded_pyramid(src: Any, levels: int, **border: Any) -> tuple[Any, ...]:
    """As one step, it would need a halo that doubles with each level."""
    first, *others = gaussian_pyramid.validate(src, levels, **border)
    images = [np.asarray(src, first.dtype) if isinstance(src, list | tuple) else src]
    for _ in others:
        images.append(pyramid_down(images[-1], **border))
    return tuple(images)


def _expanded_equalization(x: Any) -> Any:
    """Each plane's table is a statistic, and looking it up is local."""
    result = equalize_histogram.validate(x)
    x = np.asarray(x, result.dtype) if isinstance(x, list | tuple) else x
    if not x.size:
        return x
    if x.ndim < IMAGE_AXES:
        return lookup(x, equalizing_table(x))
    if x.ndim == IMAGE_AXES:
        return np.stack([_expanded_equalization(x[..., c]) for c in range(x.shape[-1])], -1)
    return np.stack([_expanded_equalization(x[index]) for index in range(len(x))])


EXPANSIONS: dict[object, Callable[..., Any]] = {
    gaussian_pyramid: _expanded_pyramid,
    equalize_histogram: _expanded_equalization,
}


class Lazy(TensorInfo):
    """Stands for a Dask array while the call is recorded."""

    def __init__(self, array: Array) -> None:
        super().__init__(array.shape, array.dtype)
        vars(self)["array"] = array


def _described(name: str, value: Any) -> Any:
    value = from_expression(value)
    if isinstance(value, Array):
        if np.isnan(value.shape).any():
            raise ValueError(
                f"{name} has shape {value.shape}, with unknown chunk sizes; call its"
                " compute_chunk_sizes() first"
            )
        return Lazy(value)
    if is_dask_collection(value):
        kind = type(value).__name__
        raise TypeError(f"{name} must be a Dask array or be in memory; got a lazy {kind}")
    if is_device_array(value):
        raise TypeError(f"{name} must be a Dask array or be on the host; it is on a device")
    return value


@dataclass(frozen=True)
class Mark:
    """Stands for one of a step's arrays, until the graph has a tensor for it."""

    position: int


class Steps:
    """`sources` has the array, lazy or not, behind each tensor that no step makes."""

    def __init__(self, op: Operation[...], args: Sequence[Any], options: Options) -> None:
        self._calls: list[tuple[Operation[...], Sequence[Any], Options]] = []
        recorded = op if isinstance(op, Pipeline) else Pipeline(op)
        self.result, sources, steps = recorded._record(
            self, *_replace_arguments(_described, op, args, options)
        )
        self.outputs: list[Tensor] = leaves(self.result)
        self.sources = {
            tensor: vars(source)["array"] if isinstance(source, Lazy) else source
            for tensor, source in sources.items()
        }
        for tensor, source in self.sources.items():
            if tensor.on_device:
                _described(tensor.name, source)
        self.makers: dict[Tensor, Step] = {}
        for call, step in zip(self._calls, steps, strict=True):
            self._add_call(*call, *step)
        for tensor in self.outputs:
            self._add_view(tensor)

    def expansion_of(self, op: Operation[...]) -> Callable[..., Any] | None:
        return EXPANSIONS.get(op)

    def mark(self, position: int) -> Mark:
        return Mark(position)

    def note_step(self, op: Operation[...], args: Sequence[Any], options: Options) -> None:
        self._calls.append((op, args, options))

    def _add_call(
        self,
        op: Operation[...],
        args: Sequence[Any],
        options: Options,
        operands: list[Tensor],
        outputs: list[Tensor],
        nodes: list[Any],
        captured: list[Tensor],
    ) -> None:
        # The definition made arrays of some lists, which may need cutting.
        own = zip(captured, operands[len(operands) - len(captured) :], strict=True)
        lists = {original.copy_of: tensor for original, tensor in own}
        inputs = []

        def as_input(name: str, value: Any) -> Any:
            tensor = operands[value.position] if isinstance(value, Mark) else lists.get(name)
            if tensor is None:
                return value
            self._add_view(tensor)
            inputs.append(tensor)
            return tensor

        args, options = _replace_arguments(as_input, op, args, options)
        reads = [Reads(node.reads, node.outputs) for node in nodes]
        step = Step(*_for_any_part(op, args), options, inputs, outputs, reads)
        self.makers |= dict.fromkeys(outputs, step)

    def _add_view(self, tensor: Tensor) -> None:
        base, view = tensor.base, tensor.view
        if base is None or view is None or tensor in self.makers:
            return
        self._add_view(base)
        added = tensor.ndim - base.ndim
        axes = (*range(base.ndim), *[None] * added)
        is_whole = tensor.shape == (*base.shape, *[1] * added) and set(view.steps) <= {0, 1}
        if is_whole and not view.reshapes and view.dtype is None and view.axes == axes:
            nodes = [Reads([local(Read(base), range(base.ndim))], [tensor])]
            self.makers[tensor] = Step(add_axes, (base, added), {}, [base], [tensor], nodes)
        else:
            self.makers[tensor] = Step(take_view, (base, view), {}, [base], [tensor], [])
