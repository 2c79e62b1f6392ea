"""Factorisations and solvers. The order of the matrices chooses among the regimes."""

import numpy as np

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
    solve_small,
)
from pycompute._backends.opencl.families.dense.solvers_systems import (
    Action,
    Systems,
    as_columns,
    batches,
)
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I32

BOTH_TRIANGLES = Action.LOWER | Action.UPPER | Action.CHECK
WITH_LU = BOTH_TRIANGLES | Action.EXCHANGE | Action.UNIT_LOWER
WITH_TRANSPOSED_LU = BOTH_TRIANGLES | Action.UNIT_UPPER | Action.UNDO


def _factor(job: Job, systems: Systems) -> None:
    is_small = fits_a_team(job, systems.order, systems.x.dtype)
    (factor_small if is_small else factor_blocked)(job, systems)


def _solve(job: Job, systems: Systems) -> None:
    is_small = fits_a_team(job, systems.order, systems.x.dtype)
    (solve_small if is_small else solve_blocked)(job, systems)


@launcher("lu")
def lu(job: Job) -> None:
    actions = Action.EXCHANGE | Action.CHECK | Action.REPORT
    for a, factors, pivots, status in batches(job):
        _factor(job, Systems(a, a, factors, actions, pivots, status))


@launcher("cholesky")
def cholesky(job: Job) -> None:
    actions = Action.CLEAR_UPPER | Action.CHECK | Action.REPORT
    for *squares, status in batches(job):
        a, factor = (each.transposed() if job.attributes["upper"] else each for each in squares)
        _factor(job, Systems(a, a, factor, actions, status=status))


def _lu_in_scratch(job: Job, a: ArrayRef) -> tuple[ArrayRef, ArrayRef]:
    """The factors and the pivots. A failure leaves 0 or NaN on the diagonal."""
    pivots = job.scratch(a.shape[:2], I32)
    if not fits_a_team(job, a.shape[1], a.dtype):
        return unchecked_lu(job, a, pivots), pivots
    factors = job.scratch(a.shape, a.dtype)
    factor_small(job, Systems(a, a, factors, Action.EXCHANGE, pivots))
    return factors, pivots


def _factor_and_solve(job: Job, a: ArrayRef, b: ArrayRef, x: ArrayRef, status: ArrayRef) -> None:
    """A shared matrix is factored once."""
    systems = Systems(a, b, x, WITH_LU | Action.REPORT, status=status)
    is_shared = systems.matrices > 1 and not a.strides[0]
    would_repeat = systems.order > 0 and (is_shared or systems.sides > MOST_TEAM_SIDES)
    if fits_registers(job, systems.order, a.dtype) or (
        fits_a_team(job, systems.order, a.dtype) and not would_repeat
    ):
        solve_small(job, systems._replace(actions=systems.actions | Action.FACTOR))
        return
    factors, pivots = _lu_in_scratch(job, a if a.strides[0] else a[:1])
    factors, pivots = factors.broadcast_to(a.shape), pivots.broadcast_to(a.shape[:2])
    _solve(job, systems._replace(a=factors, pivots=pivots))


@launcher("solve")
def solve(job: Job) -> None:
    for a, b, x, status in batches(job):
        _factor_and_solve(job, a, as_columns(b), as_columns(x), status)


@launcher("inv")
def inv(job: Job) -> None:
    """Each row of the identity is a part of one line, which has a 1 in its middle."""
    for a, x, status in batches(job):
        order, size = a.shape[1], a.dtype.itemsize
        line = job.table(np.eye(1, 2 * order + 1, order, a.dtype))
        identity = line.laid_out(a.shape, (0, -size, size), moved=order * size)
        _factor_and_solve(job, a, identity, x, status)


@launcher("det")
def det(job: Job) -> None:
    for a, result in batches(job):
        args, size = [a, *_lu_in_scratch(job, a), result, *a.shape[:2]], a.shape[:1]
        job.launch(
            "dense/determinant.cl", "determinant", args, size, (64,), any_group=True, T=a.dtype
        )


@launcher("solve_lu")
def solve_lu(job: Job) -> None:
    transpose = job.attributes["transpose"]
    actions = WITH_TRANSPOSED_LU if transpose else WITH_LU
    for factors, b, pivots, x in batches(job):
        a = factors.transposed() if transpose else factors
        _solve(job, Systems(a, as_columns(b), as_columns(x), actions, pivots))


@launcher("solve_cholesky")
def solve_cholesky(job: Job) -> None:
    for factor, b, x in batches(job):
        a = factor.transposed() if job.attributes["upper"] else factor
        _solve(job, Systems(a, as_columns(b), as_columns(x), BOTH_TRIANGLES | Action.MIRROR))


@launcher("solve_triangular")
def solve_triangular(job: Job) -> None:
    """x@a = b is aᵀ@xᵀ = bᵀ."""
    right = job.attributes["right"]
    transpose = job.attributes["transpose"] != right
    actions = Action.UPPER if job.attributes["upper"] != transpose else Action.LOWER
    actions |= Action.UNIT_LOWER | Action.UNIT_UPPER if job.attributes["unit"] else Action.CHECK
    for triangle, *sides in batches(job):
        a = triangle.transposed() if transpose else triangle
        b, x = (as_columns(each, turned=right) for each in sides)
        _solve(job, Systems(a, b, x, actions, alpha=job.attributes["alpha"]))
