"""Running an operation on each matrix of a batch in turn, where it would sum over them all."""

from collections.abc import Sequence
from typing import Any

from pycompute._graph.tensors import Shape
from pycompute._ops.options import BorderSize
from pycompute._pycompute import Kernel, Window


class EachMatrix(Kernel):
    """One kernel for each matrix, whose result has the given shape."""

    def __init__(self, kernels: Sequence[Kernel], shape: Shape) -> None:
        lengths = len(kernels), *shape
        self._kernels = kernels
        self._window = Window(*((0, n) for n in lengths), steps=[max(n, 1) for n in lengths])

    def run(self, window: Window | None = None, queue: Any = None) -> Any:
        if window is not None and window != self._window:
            raise ValueError(
                f"window must be the whole {self._window!r}, since the kernel is not"
                f" parallelisable; got {window!r}"
            )
        event = None
        for kernel in self._kernels:  # they share their outputs' events, so each awaits the last
            event = kernel.run(None, queue)
        return event

    def window(self) -> Window:
        return self._window

    def is_parallelisable(self) -> bool:
        return False

    def border_size(self) -> BorderSize:
        return BorderSize(0, 0, 0, 0)
