"""Factorisations and solvers. The order of the matrices chooses among the regimes."""

from collections.abc import Iterator

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.solvers_blocked import (
    factor_blocked,
    solve_blocked,
    unchecked_lu,
)
from pycompute._backends.opencl.families.dense.solvers_small import (
    MOST_TEAM_SIDES,
    factor_small,
    fits_a_team,
    fits_registers,
    in_teams,
    solve_small,
)
from pycompute._backends.opencl.families.dense.solvers_systems import Action, Systems
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I32

BOTH_TRIANGLES = Action.LOWER | Action.UPPER | Action.CHECK
WITH_LU = BOTH_TRIANGLES | Action.EXCHANGE | Action.UNIT_LOWER
WITH_TRANSPOSED_LU = BOTH_TRIANGLES | Action.UNIT_UPPER | Action.UNDO


def _batches(job: Job) -> Iterator[list[ArrayRef]]:
    """The window's part of the inputs and the outputs, with one batch axis."""
    leading = job.attributes["batch_axes"]
    batch = job.outputs[0].shape[:leading]
    views = [
        view.broadcast_to(batch + view.shape[view.ndim - axes :])[job.window[:leading]]
        for view, axes in zip([*job.inputs, *job.outputs], job.attributes["axes"], strict=True)
    ]
    return in_few_axes(views, leading, 1)


def _as_columns(sides: ArrayRef, *, turned: bool = False) -> ArrayRef:
    if sides.ndim == 2:
        return sides.with_last_axis(sides.dtype.itemsize)
    return sides.transposed() if turned else sides


def _factor(job: Job, systems: Systems) -> None:
    is_small = fits_a_team(job, systems.order, systems.x.dtype)
    (factor_small if is_small else factor_blocked)(job, systems)


def _solve(job: Job, systems: Systems) -> None:
    is_small = fits_a_team(job, systems.order, systems.x.dtype)
    (solve_small if is_small else solve_blocked)(job, systems)


@launcher("lu")
def lu(job: Job) -> None:
    actions = Action.EXCHANGE | Action.CHECK | Action.REPORT
    for a, factors, pivots, status in _batches(job):
        _factor(job, Systems(a, a, factors, actions, pivots, status))


@launcher("cholesky")
def cholesky(job: Job) -> None:
    actions = Action.CLEAR_UPPER | Action.CHECK | Action.REPORT
    for *squares, status in _batches(job):
        a, factor = (each.transposed() if job.attributes["upper"] else each for each in squares)
        _factor(job, Systems(a, a, factor, actions, status=status))


def _factored_first(job: Job, systems: Systems) -> Systems:
    """The same systems with their LU in scratch memory. A shared matrix is factored once."""
    a = systems.a if systems.a.strides[0] else systems.a[:1]
    pivots = job.scratch(a.shape[:2], I32)
    if fits_a_team(job, systems.order, a.dtype):
        factors = job.scratch(a.shape, a.dtype)
        in_teams(job, "lu", Systems(a, a, factors, Action.EXCHANGE, pivots))
    else:
        factors = unchecked_lu(job, a, pivots)
    shape = systems.a.shape
    return systems._replace(a=factors.broadcast_to(shape), pivots=pivots.broadcast_to(shape[:2]))


@launcher("solve")
def solve(job: Job) -> None:
    for a, b, x, status in _batches(job):
        systems = Systems(a, _as_columns(b), _as_columns(x), WITH_LU | Action.REPORT, status=status)
        is_shared = systems.matrices > 1 and not a.strides[0]
        would_repeat = systems.order > 0 and (is_shared or systems.sides > MOST_TEAM_SIDES)
        if fits_registers(job, systems.order, a.dtype) or (
            fits_a_team(job, systems.order, a.dtype) and not would_repeat
        ):
            solve_small(job, systems._replace(actions=systems.actions | Action.FACTOR))
        else:
            _solve(job, _factored_first(job, systems))


@launcher("solve_lu")
def solve_lu(job: Job) -> None:
    transpose = job.attributes["transpose"]
    actions = WITH_TRANSPOSED_LU if transpose else WITH_LU
    for factors, b, pivots, x in _batches(job):
        a = factors.transposed() if transpose else factors
        _solve(job, Systems(a, _as_columns(b), _as_columns(x), actions, pivots))


@launcher("solve_cholesky")
def solve_cholesky(job: Job) -> None:
    for factor, b, x in _batches(job):
        a = factor.transposed() if job.attributes["upper"] else factor
        _solve(job, Systems(a, _as_columns(b), _as_columns(x), BOTH_TRIANGLES | Action.MIRROR))


@launcher("solve_triangular")
def solve_triangular(job: Job) -> None:
    """x@a = b is aᵀ@xᵀ = bᵀ."""
    right = job.attributes["right"]
    transpose = job.attributes["transpose"] != right
    actions = Action.UPPER if job.attributes["upper"] != transpose else Action.LOWER
    actions |= Action.UNIT_LOWER | Action.UNIT_UPPER if job.attributes["unit"] else Action.CHECK
    for triangle, *sides in _batches(job):
        a = triangle.transposed() if transpose else triangle
        b, x = (_as_columns(each, turned=right) for each in sides)
        _solve(job, Systems(a, b, x, actions, alpha=job.attributes["alpha"]))
