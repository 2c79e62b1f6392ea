"""A batch of linear systems, as all the kernels of the factorisations and solvers take it."""

from collections.abc import Iterator
from enum import IntFlag, auto
from typing import Any, NamedTuple

from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I64


class Action(IntFlag):
    """What a kernel does. The first five happen in this order. solver_actions.cl has the same."""

    FACTOR = auto()  # `a` by LU, instead of reading pivots
    EXCHANGE = auto()  # rows, as the pivots say
    LOWER = auto()  # substitution with that triangle
    UPPER = auto()
    UNDO = auto()  # the exchanges
    UNIT_LOWER = auto()  # its diagonal is taken as ones
    UNIT_UPPER = auto()
    MIRROR = auto()  # the upper triangle is the lower one's transpose
    CHECK = auto()  # 0 or NaN on the diagonal spoils the result
    REPORT = auto()  # write the status
    WIDE_PIVOTS = auto()
    CLEAR_UPPER = auto()  # of the result


class Systems(NamedTuple):
    """Views with one batch axis. A factorisation has `a` as `b` too, and factors as `x`."""

    a: ArrayRef
    b: ArrayRef
    x: ArrayRef
    actions: Action
    pivots: ArrayRef | None = None
    status: ArrayRef | None = None
    alpha: float = 1

    @property
    def matrices(self) -> int:
        return self.x.shape[0]

    @property
    def order(self) -> int:
        return self.x.shape[1]

    @property
    def sides(self) -> int:
        return self.x.shape[2]

    def arguments(self) -> list[Any]:
        """For `SYSTEMS`. Any view can stand for one that the actions do not use."""
        pivots = self.pivots or self.a.laid_out((1, 1), (0, 0))
        status = self.status or self.a.laid_out((1,), (0,))
        actions = int(self.actions) | Action.WIDE_PIVOTS.value * (pivots.dtype == I64)
        alpha = scalar(self.alpha, self.x.dtype)
        return [self.a, self.b, self.x, pivots, status, *self.x.shape, actions, alpha]


def batches(job: Job) -> Iterator[list[ArrayRef]]:
    """The window's part of the inputs and the outputs, with one batch axis."""
    leading = job.attributes["batch_axes"]
    batch = job.outputs[0].shape[:leading]
    views = [
        view.broadcast_to(batch + view.shape[view.ndim - axes :])[job.window[:leading]]
        for view, axes in zip([*job.inputs, *job.outputs], job.attributes["axes"], strict=True)
    ]
    return in_few_axes(views, leading, 1)


def as_columns(sides: ArrayRef, *, turned: bool = False) -> ArrayRef:
    if sides.ndim == 2:
        return sides.with_last_axis(sides.dtype.itemsize)
    return sides.transposed() if turned else sides
