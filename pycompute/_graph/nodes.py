"""How a planner describes work: it launches kernels on tensors, and gets tensors back."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntFlag
from typing import NamedTuple, TypeAlias

from pycompute._graph.tensors import DType, Shape, Tensor

Parameter: TypeAlias = float | tuple[float, ...]

NANOSECONDS_PER_BYTE = 0.014  # to read or write it, for estimating costs


class Layout(IntFlag):
    """What a kernel requires of an array, beyond alignment and native byte order."""

    ANY = 1
    ROWS_OR_BROADCAST = 1 | 2
    ROWS = 1 | 4
    PIXELS = 1 | 8
    ROWS_OR_COLUMNS = 1 | 16


class Span(NamedTuple):
    """Output index i reads `size` indices from `(i * step + offset) // per`."""

    size: int
    step: int = 1
    offset: int = 0
    per: int = 1


WHOLE = Span(0)
SAME = Span(1)


def following(own: Shape, result: Shape) -> tuple[Span, Span]:
    """The rows and columns that are read of axes that broadcast to those of the result."""
    aligned = own if len(own) == len(result) else ()
    spans = [
        SAME if length == whole else WHOLE for length, whole in zip(aligned, result, strict=False)
    ]
    rows, columns, *_ = *spans, WHOLE, WHOLE
    return rows, columns


class Read(NamedTuple):
    """An input of a launch, and which of its first two axes each output element needs."""

    tensor: Tensor
    rows: Span = WHOLE
    columns: Span = WHOLE
    layout: Layout = Layout.ROWS
    in_place: bool = False  # the first output may be the very same view
    axes: tuple[int | None, ...] | None = None  # with `granules`, what `reach.local` declares
    granules: Shape = ()


class Write(NamedTuple):
    """An output of a launch."""

    shape: Shape
    dtype: DType
    layout: Layout = Layout.ROWS


_serial_numbers = itertools.count()


@dataclass(eq=False, repr=False)
class Launch:
    kernel: str
    reads: Sequence[Read]
    writes: Sequence[Write]
    params: dict[str, Parameter]
    cost: float
    cuts: Shape | None
    forks: bool
    outputs: tuple[Tensor, ...] = ()
    serial: int = field(default_factory=_serial_numbers.__next__)

    @property
    def steps(self) -> Shape:
        """The granule of each axis of the first output."""
        cuts = self.cuts or ()
        shape = self.writes[0].shape
        return cuts + tuple(max(length, 1) for length in shape[len(cuts) :])


def launch(
    kernel: str,
    reads: Sequence[Read],
    writes: Sequence[Write],
    *,
    cost: float,
    cuts: Shape | None,
    forks: bool = False,
    **params: Parameter,
) -> tuple[Tensor, ...]:
    """Add a pass to the plan.

    `cost` estimates its nanoseconds on one core. `cuts` has a granule for each leading axis of the
    first output that a window may cut, and is None if the pass runs only whole. A kernel that
    `forks` uses the pool itself; the runtime cuts any other into windows.
    """
    step = Launch(kernel, reads, writes, params, cost, cuts, forks)
    step.outputs = tuple(Tensor(write.shape, write.dtype, producer=step) for write in writes)
    return step.outputs


def copy(tensor: Tensor, new_axes: int = 0, layout: Layout = Layout.ROWS) -> Tensor:
    """The same values in other memory, with `new_axes` more axes of length 1 at the end."""
    rows, columns = (SAME if axis < tensor.ndim else WHOLE for axis in range(2))
    write = Write(tensor.shape + (1,) * new_axes, tensor.dtype, layout)
    cost = 2 * tensor.nbytes * NANOSECONDS_PER_BYTE
    return launch(
        "copy",
        [Read(tensor, rows, columns, layout, axes=tuple(range(tensor.ndim)))],
        [write],
        cost=cost,
        cuts=(1,) * len(write.shape),
    )[0]


def typed(kernel: str, dtype: DType) -> str:
    """The name of a kernel's version for one dtype, such as `add_u8`."""
    return f"{kernel}_{dtype.kind}{dtype.itemsize * 8}"
