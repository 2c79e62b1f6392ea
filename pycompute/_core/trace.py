"""Calling a planner on stand-ins for the caller's arrays."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from pycompute._core.tensor import Tensor, TensorInfo, check_array_count, refuse_unlimited, stand_in
from pycompute._pycompute import Operand, call_tracing

MAX_NESTING = 32


class Trace:
    """One call of a planner. `operands` are the arrays in the arguments, in order.

    With `validating`, a `TensorInfo` stands for an array.
    """

    def __init__(
        self,
        planner: Callable[..., Any],
        names: Sequence[str],
        args: Sequence[object],
        options: dict[str, object],
        out: object,
        operands: Sequence[Operand],
        *,
        takes_out: bool,
        validating: bool = False,
    ) -> None:
        check_array_count(len(operands))
        self._operands = deque(operands)
        self._validating = validating
        self._lists: dict[int, tuple[str, bool]] = {}  # by id: its name, and if it holds arrays
        self.inputs: list[Tensor] = []
        traced_args = [self._trace(name, value) for name, value in zip(names, args, strict=False)]
        traced_args += args[len(names) :]
        traced_options = {name: self._trace(name, value) for name, value in options.items()}
        input_count = len(self.inputs)
        self._out = None if out is None else self._trace("out", out)
        self.given_outputs = self.inputs[input_count:]
        del self.inputs[input_count:]
        if out is not None and takes_out:
            traced_options["out"] = self._out
        try:
            self.result = call_tracing(True, planner, traced_args, traced_options)
        finally:
            # Tensors and launches form cycles, which must not keep the caller's arrays alive.
            for tensor in (*self.inputs, *self.given_outputs):
                tensor.source = None
        self.outputs = list(flatten(self.result))
        single = isinstance(self.result, Tensor)
        self.output_names = ["out" if single else f"out[{i}]" for i in range(len(self.outputs))]
        self.assemble = None if single else _assembler(shape_of(self.result))
        if out is not None:
            self._check_out()

    def _trace(self, name: str, value: Any, depth: int = 0) -> object:
        if self._operands and value is self._operands[0].source:
            self.inputs.append(stand_in(name, self._operands.popleft()))
            return self.inputs[-1]
        if self._validating and isinstance(value, TensorInfo):
            self.inputs.append(Tensor(value.shape, value.dtype, name))
            return self.inputs[-1]
        if not isinstance(value, list | tuple) or depth >= MAX_NESTING:
            return value
        before = len(self.inputs)
        if not set(map(type, value)) <= {int, float}:
            items = [self._trace(f"{name}[{i}]", item, depth + 1) for i, item in enumerate(value)]
            value = like(type(value), items)
        self._lists[id(value)] = name, len(self.inputs) > before
        return value

    def _check_out(self) -> None:
        refuse_unlimited(self.outputs)
        given = list(_leaves(self._out))
        if len(given) != len(self.outputs):
            count = len(self.outputs)
            expected = "one array" if count == 1 else f"a tuple of {count} arrays"
            raise ValueError(f"out must be {expected}; got {len(given)}")
        for name, array, result in zip(self.output_names, given, self.outputs, strict=True):
            if not isinstance(array, Tensor):
                raise TypeError(f"{name} must be an array; got {type(array).__name__}")
            if array.dtype != result.dtype:
                raise TypeError(f"{name} must have dtype {result.dtype}; got {array.dtype}")
            if array.shape != result.shape:
                raise ValueError(f"{name} must have shape {result.shape}; got {array.shape}")

    def copied_argument(self, captured: Sequence[Tensor]) -> str | None:
        """The name of an argument that is no array, and whose values went into the plan."""
        for tensor in captured:
            if id(tensor.copy_of) in self._lists:
                return self._lists[id(tensor.copy_of)][0]
        return None

    def is_reusable(self, captured: Sequence[Tensor]) -> bool:
        """False if the plan holds a copy of the caller's arrays, made from a list of them."""
        return not any(self._lists.get(id(tensor.copy_of), ("", False))[1] for tensor in captured)


def like(kind: type, items: list[Any]) -> Any:
    """A list, tuple or named tuple of the given kind."""
    return kind(*items) if hasattr(kind, "_fields") else items if kind is list else tuple(items)


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple) and value:
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def flatten(result: object) -> Iterator[Tensor]:
    for leaf in _leaves(result):
        if not isinstance(leaf, Tensor):
            raise TypeError(f"a pipeline must return the results of operations; got {leaf!r}")
        yield leaf


def shape_of(result: Any) -> Any:
    """The result's nesting, without its tensors."""
    if isinstance(result, Tensor):
        return None
    return like(type(result), [shape_of(item) for item in result])


def _assembler(nesting: Any) -> Callable[[Sequence[Any]], Any]:
    if isinstance(nesting, tuple) and not any(nesting):
        return partial(tuple.__new__, type(nesting))  # a flat result needs no Python code
    return partial(rebuild, nesting)


def rebuild(nesting: Any, values: Sequence[Any] | Iterator[Any]) -> Any:
    remaining = iter(values)
    if nesting is None:
        return next(remaining)
    return like(type(nesting), [rebuild(item, remaining) for item in nesting])
