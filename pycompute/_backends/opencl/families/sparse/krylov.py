"""The iterative solvers, as a fixed run of launches that the state on the device steers."""

from dataclasses import replace
from typing import Any

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.sparse import launchers
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._ops.sparse.krylov import FACTORED, Method

FILE = "sparse/krylov.cl"
MOST_GROUPS = 1024  # each leaves partial sums, which one group adds up
LONG_ROW = 512  # entries that one work-item may add up; a matrix with more is left to `spmm`

# These follow krylov_state.cl.
Z, P = 0, 3
RESIDUAL, BEGIN, CORRECT, COMBINE, WEIGH, TURN, FIRST_PRODUCT, FIRST_ADVANCE = range(8)
SECOND_PRODUCT, SECOND_ADVANCE, RESCALE, ORTHOGONALISE = range(8, 12)


class _Launches:
    def __init__(self, job: Job) -> None:
        self.job, self.method = job, job.attributes["method"]
        self.x, self.work, progress, scalars = job.outputs
        self.restart = job.attributes["restart"]
        self.is_factored = job.attributes["preconditioner"] == FACTORED
        self.width = job.folding_items
        self.groups = min(-(-self.x.size // self.width), MOST_GROUPS)
        lengths = np.diff(launchers.on_host(job.inputs[2]))
        self.long_rows = np.flatnonzero(lengths > LONG_ROW)
        self.has_long_rows = len(self.long_rows) > 0
        # Where `spmm` leaves a product, since it cannot be told to do nothing.
        self.product = job.scratch((self.x.size if self.has_long_rows else 1,), self.x.dtype)
        partials = job.scratch((2 * self.restart + 3, self.groups), self.x.dtype)
        self.args: list[Any] = [*job.inputs[3:5], self.x, self.work, progress, scalars, partials]
        self.args += [self.x.size, self.groups, self.method, job.attributes["preconditioner"]]
        self.args += [self.restart, job.attributes["exponents"][0]]

    def launch(self, name: str, args: list[Any], groups: int, rows: int = 1) -> None:
        defines: dict[str, Any] = launchers.types(self.x.dtype) | {
            "WIDTH": self.width,
            "LONG_ROW": LONG_ROW,
        }
        size = (groups * self.width, rows)
        self.job.launch(FILE, name, [*self.args, *args], size, (self.width, 1), **defines)

    def sweep(self, phase: int) -> None:
        self.launch("sweep", [phase], self.groups)

    def decide(self, phase: int) -> None:
        self.launch("decide", [phase], 1)

    def vector(self, index: int) -> ArrayRef:
        return self.work[index, : self.x.size]

    def inner_job(self, inputs: list[ArrayRef], out: ArrayRef, which: int, alpha: float) -> Job:
        conjugated = self.job.attributes["conjugated"][which]
        attributes = {"alpha": (alpha, 0), "beta": (0, 0), "conjugated": conjugated}
        window = (slice(0, out.size),)
        return replace(self.job, inputs=inputs, outputs=[out], attributes=attributes, window=window)

    def precondition(self) -> None:
        z = self.vector(Z)
        for which in range(1, 3 if self.is_factored else 1):
            inputs = [*self.job.inputs[1 + 5 * which : 6 + 5 * which], z]
            alpha = 2.0 ** self.job.attributes["exponents"][which]
            launchers.solve(self.inner_job(inputs, z, which, alpha))

    def multiply(self, phase: int, source: int) -> None:
        _, indices, pointers, _, _, values = self.job.inputs[:6]
        if self.has_long_rows:
            inputs = [values, indices, pointers, self.vector(source)]
            launchers.multiply(self.inner_job(inputs, self.product, 0, 1))
        matrix = [values, indices, pointers, self.job.attributes["conjugated"][0]]
        args = [phase, *matrix, source, self.product, int(self.has_long_rows)]
        self.launch("multiply", args, self.groups)
        if self.method == Method.GMRES:
            self.launch("project", [], self.groups, self.restart)
            self.launch("add_projections", [], 1, 2 * self.restart)
        self.decide(phase)

    def iterate(self) -> None:
        if self.method == Method.GMRES:
            self.sweep(RESCALE)
            self.precondition()
            self.multiply(FIRST_PRODUCT, Z)
            self.sweep_and_decide(ORTHOGONALISE)
        elif self.method == Method.CG:
            if self.is_factored:
                self.precondition()
                self.sweep_and_decide(WEIGH)
            self.sweep(TURN)
            self.multiply(FIRST_PRODUCT, P)
            self.sweep_and_decide(FIRST_ADVANCE)
        else:
            self.sweep(TURN)
            for phases in (FIRST_PRODUCT, FIRST_ADVANCE), (SECOND_PRODUCT, SECOND_ADVANCE):
                self.precondition()
                self.multiply(phases[0], Z)
                self.sweep_and_decide(phases[1])

    def sweep_and_decide(self, phase: int) -> None:
        self.sweep(phase)
        self.decide(phase)

    def check(self) -> None:
        if self.method == Method.GMRES:
            self.decide(COMBINE)
            self.sweep(COMBINE)
            self.precondition()
        self.sweep(CORRECT)
        matrix = [*self.job.inputs[:3], self.job.attributes["conjugated"][0]]
        if self.has_long_rows:
            rows = self.job.table(self.long_rows)
            self.launch("find_long_residuals", [*matrix, rows], len(self.long_rows))
        self.launch("find_residual", matrix, self.groups)
        self.decide(RESIDUAL)
        self.sweep_and_decide(BEGIN)


@launcher("krylov")
def krylov(job: Job) -> None:
    """Some iterations, and then the check that follows a cycle if one has ended."""
    made, launches = _Launches(job), job.recipe.launches
    if steps := job.attributes["steps"]:
        first = len(launches)
        made.iterate()
        launches += launches[first:] * (steps - 1)
    made.check()
