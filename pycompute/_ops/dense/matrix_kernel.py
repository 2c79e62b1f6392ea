"""Metal's `MPSMatrixBinaryKernel`: an operation on blocks of larger matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pycompute._graph.operation import Operation, public
from pycompute._graph.tensors import Shape
from pycompute._ops.dense.blocks import Blocks, Placement, block_axes
from pycompute._ops.options import BorderSize
from pycompute._pycompute import Kernel, OverlapError, Window, as_integer


def _as_indices(name: str, value: Any) -> Shape:
    entries = value if isinstance(value, list | tuple) or np.ndim(value) else (value,)
    indices = tuple(as_integer(f"each entry of {name}", entry) for entry in entries)
    if len(indices) not in (1, 2) or min(indices) < 0:
        raise ValueError(
            f"{name} must have one entry of 0 or more for each block axis; got {value!r}"
        )
    return indices


def _as_count(name: str, value: object) -> int:
    count = as_integer(name, value)
    if count < 0:
        raise ValueError(f"{name} must be 0 or more; got {count}")
    return count


class _Origin:
    """Where a block starts in its matrix: one entry for each block axis."""

    def __init__(self, role: int) -> None:
        self._role = role

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, kernel: "MatrixBinaryKernel", owner: type | None = None) -> Shape:
        if kernel is None:
            return self
        return kernel._placement.origins[self._role] or (0,) * kernel._axes[self._role]

    def __set__(self, kernel: "MatrixBinaryKernel", value: Sequence[int]) -> None:
        origins = list(kernel._placement.origins)
        origins[self._role] = _as_indices(self._name, value)
        kernel._placement = kernel._placement._replace(origins=tuple(origins))


@public
class MatrixBinaryKernel(Kernel):
    """A `Kernel` that applies an operation to blocks of larger matrices, over a range of a batch.

    The first two inputs are the primary and the secondary source, and the first output is the
    result. The shapes are the blocks' sizes without the batch axis, by default the whole matrix.
    The three origins, `batch_start` and `batch_size` may change between runs; a run raises
    `ValueError` if a block then does not fit, or overlaps the result's.
    """

    primary_source_matrix_origin = _Origin(0)
    secondary_source_matrix_origin = _Origin(1)
    result_matrix_origin = _Origin(2)

    def __init__(
        self,
        op: Operation[...],
        *,
        primary_shape: Sequence[int] | None = None,
        secondary_shape: Sequence[int] | None = None,
    ) -> None:
        super().__init__(op)
        shapes = {"primary_shape": primary_shape, "secondary_shape": secondary_shape}
        self._operation = op
        self._shapes = [
            None if shape is None else _as_indices(name, shape) for name, shape in shapes.items()
        ]
        self._axes = block_axes(op, len(self._shapes[1] or (0, 0)))
        self._placement = Placement()
        self._blocks: Blocks | None = None
        self._placed: tuple[Blocks, Placement, Kernel] | None = None

    @property
    def batch_start(self) -> int:
        """The first matrix of the batch range."""
        return self._placement.start

    @batch_start.setter
    def batch_start(self, value: int) -> None:
        self._placement = self._placement._replace(start=_as_count("batch_start", value))

    @property
    def batch_size(self) -> int | None:
        """The number of matrices in the batch range; None for all the rest."""
        return self._placement.size

    @batch_size.setter
    def batch_size(self, value: int | None) -> None:
        size = None if value is None else _as_count("batch_size", value)
        self._placement = self._placement._replace(size=size)

    def configure(self, *inputs: Any, out: Any = None, **options: Any) -> None:
        """Take the operation's own arguments, with whole matrices. A missing `out` is zeroed."""
        self._adopt(Blocks(self._operation, self._shapes, inputs, options, out))

    def bind(self, *inputs: Any, **named: Any) -> None:
        """Swap whole matrices, by position or name, for others of the same shapes and dtypes."""
        self._adopt(self._configured().swapped(inputs, named))

    def run(self, window: Window | None = None, queue: Any = None) -> Any:
        """Compute a window of the result's block, by default all of it.

        With device arrays it only enqueues, and returns the event.
        """
        self._configured().refuse_masks()
        return self._kernel().run(window, queue)

    @property
    def out(self) -> Any:
        """The whole result matrix, or a tuple that starts with it."""
        return self._configured().out

    def window(self) -> Window:
        """The batch range and the result's block, counted from zero."""
        return self._description().window()

    def is_parallelisable(self) -> bool:
        return self._description().is_parallelisable()

    def border_size(self) -> BorderSize:
        return self._description().border_size()

    def __repr__(self) -> str:
        state = "not configured" if self._blocks is None else self._placement
        return f"<MatrixBinaryKernel of {self._operation!r}, {state}>"

    @property
    def _on_device(self) -> Any:
        return self._description()._on_device

    def _adopt(self, blocks: Blocks) -> None:
        blocks.check()
        self._blocks, self._axes = blocks, blocks.axes

    def _configured(self) -> Blocks:
        if self._blocks is None:
            raise RuntimeError("the kernel is not configured; call configure() first")
        return self._blocks

    def _kernel(self) -> Kernel:
        blocks, placement, placed = self._configured(), self._placement, self._placed
        if placed is None or placed[0] is not blocks or placed[1] != placement:
            placed = self._placed = blocks, placement, blocks.kernel_at(placement)
        return placed[2]

    def _description(self) -> Kernel:
        """Overlap is a fault only once the kernel runs."""
        try:
            return self._kernel()
        except OverlapError:
            return self._configured().kernel_at(self._placement, own_result=True)
