"""What a worker runs on each tile: some steps, as one pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.base import tokenize

from pycompute._backends.dask.steps import Step, replace
from pycompute._graph.operation import Operation
from pycompute._graph.pipeline import Pipeline
from pycompute._graph.tensors import Tensor
from pycompute._process.forks import fork_safe_cached_property
from pycompute._pycompute import leaves


@dataclass(frozen=True)
class Slot:
    index: int

    def __dask_tokenize__(self) -> object:
        return "slot", self.index


class TileTask:
    """A function from the parts of `inputs` to those of `outputs`. `fixed` arrays go with it."""

    def __init__(
        self,
        steps: Sequence[Step],
        inputs: Sequence[Tensor],
        fixed: dict[Tensor, Any],
        outputs: Sequence[Tensor],
    ) -> None:
        tensors = [*inputs, *fixed, *(tensor for step in steps for tensor in step.outputs)]
        slots = {tensor: Slot(index) for index, tensor in enumerate(tensors)}

        def as_slot(name: str, value: Any) -> Any:
            return slots[value] if isinstance(value, Tensor) else value

        self._calls = [
            (step.function, replace(as_slot, step.args), replace(as_slot, step.options))
            for step in steps
        ]
        self._fixed = list(fixed.values())
        self._outputs = [slots[tensor].index for tensor in outputs]
        calls = [(function.__name__, *arguments) for function, *arguments in self._calls]
        self._token = tokenize(calls, [np.asarray(each) for each in self._fixed], self._outputs)

    def run(self, *parts: Any) -> Any:
        return self._pipeline(*parts, *self._fixed)

    @fork_safe_cached_property
    def _pipeline(self) -> Operation[...]:
        return Pipeline(self._replay)

    def _replay(self, *arrays: Any) -> tuple[Any, ...]:
        values = list(arrays)

        def as_value(name: str, value: Any) -> Any:
            return values[value.index] if isinstance(value, Slot) else value

        for function, args, options in self._calls:
            values += leaves(function(*replace(as_value, args), **replace(as_value, options)))
        return tuple(values[index] for index in self._outputs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pipeline"}

    def __dask_tokenize__(self) -> object:
        return self._token
