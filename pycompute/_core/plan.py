"""A plan: the passes of an operation for given shapes and options, for any back end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pycompute._core.graph import Parameter, Span
from pycompute._core.options import BorderSize
from pycompute._core.tensor import DType, Shape


class Slot(NamedTuple):
    """An array that passes refer to by its index."""

    name: str
    shape: Shape
    dtype: DType
    constant: bool
    layout: int
    offset: int  # of a temporary, in the memory of a run


class Pass(NamedTuple):
    kernel: str
    params: dict[str, Parameter]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    reach: tuple[tuple[Span, Span], ...]
    steps: Shape
    cost: float
    forks: bool
    in_strips: bool  # its outputs are handed on inside its stage, and never exist whole


@dataclass(frozen=True, eq=False, repr=False)  # each generated method adds to the import time
class Plan:
    """Its slots are the captured arrays, the inputs, the outputs, and then the temporaries."""

    passes: tuple[Pass, ...]
    empty_passes: tuple[Pass, ...]  # they have nothing to write, and are never run
    stages: tuple[range, ...]  # of passes; those of one stage are fused
    slots: tuple[Slot, ...]
    captured: tuple[object, ...]
    outputs: tuple[Slot, ...]
    operand_count: int
    temporary_bytes: int
    in_place: frozenset[tuple[int, int]]  # pairs of an input and an output that may be one view
    parallelisable: bool
    shared_axes: int
    steps: Shape
    border_size: BorderSize
    assemble: Callable[[Sequence[Any]], Any] | None  # the result from the outputs, unless just one
    lists: tuple[tuple[int, int], ...]  # pairs of outputs: a list, and the total of its rows
    unlimited: str | None  # the option that leaves a list without a limit, as only a call may
    copied_argument: str | None  # a list among the caller's inputs, whose values are in the plan
    guards: tuple[Callable[[], None], ...]  # each may refuse a run, before anything is written
    reusable: bool
    on_device: bool
