"""QR and least squares, in scratch memory that is laid out for the teams of householder.cl."""

from typing import Any, NamedTuple

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.solvers_systems import as_columns, batches
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I32, DType

LONGEST_LONE_COLUMN = 64  # that one work-item takes
LONGEST_SHORT_COLUMN = 512  # that a small group takes
PANEL = 8  # columns that one team factors; all later ones have a team each
LONE_GROUP = 64


class Factors(NamedTuple):
    work: ArrayRef  # the scaled R, and the reflectors below it
    taus: ArrayRef
    shifts: ArrayRef  # the exponents of the columns' scales
    norms: ArrayRef  # of the scaled columns


class Teams:
    """Scratch and launches for matrices with this many rows."""

    def __init__(self, job: Job, rows: int, dtype: DType) -> None:
        self.job, self.dtype = job, dtype
        wanted = 32 if job.on_cpu or rows <= LONGEST_SHORT_COLUMN else 256
        self.items = 1 if rows <= LONGEST_LONE_COLUMN else job.group_up_to(wanted)

    def room(self, count: int, rows: int, columns: int) -> ArrayRef:
        """Neighbouring work-items touch neighbouring addresses."""
        if self.items == 1:
            return self.job.scratch((columns, rows, count), self.dtype).permuted((2, 1, 0))
        return self.job.scratch((count, columns, rows), self.dtype).transposed()

    def lists(self, count: int, length: int, dtype: DType) -> ArrayRef:
        return self.job.scratch((length, count), dtype).transposed()

    def launch(self, name: str, shape: tuple[int, ...], *args: Any) -> None:
        """With a team for each column of each matrix of this shape."""
        count, _, columns = shape
        group = self.job.group_up_to(LONE_GROUP) if self.items == 1 else self.items
        grid = (count * columns * self.items,), (group,)
        self.job.launch(
            "dense/householder.cl", name, [*shape, *args], *grid, T=self.dtype, ITEMS=self.items
        )

    def factor(self, a: ArrayRef) -> Factors:
        count, rows, columns = a.shape
        lists = (self.lists(count, columns, each) for each in (self.dtype, I32, self.dtype))
        factors, shorter = Factors(self.room(*a.shape), *lists), min(rows, columns)
        self.launch("load_columns", a.shape, *factors, a)
        for start in range(0, shorter, PANEL):
            stop = min(start + PANEL, shorter)
            self.launch("factor_panel", (count, rows, 1), *factors, start, stop)
            self.launch("apply_panel", (count, rows, columns - stop), *factors, start, stop)
        return factors


@launcher("qr")
def qr(job: Job) -> None:
    for a, q, r in batches(job):
        teams = Teams(job, a.shape[1], a.dtype)
        factors = teams.factor(a)
        teams.launch("write_r", r.shape, *factors, r)
        teams.launch("write_q", q.shape, *factors, teams.room(*q.shape), q)


@launcher("lstsq")
def lstsq(job: Job) -> None:
    """A shared matrix is factored once."""
    for a, b, x, status in batches(job):
        (count, rows, order), own = a.shape, a if a.strides[0] else a[:1]
        teams, matrices, sides = Teams(job, rows, a.dtype), own.shape[0], as_columns(b)
        factors, dependent = teams.factor(own), teams.lists(matrices, order, I32)
        teams.launch("examine", own.shape, *factors, teams.room(matrices, order, order), dependent)
        dependent, *shared = (
            each.broadcast_to((count, *each.shape[1:])) for each in (dependent, *factors)
        )
        teams.launch("report", (count, rows, 1), dependent, status, order)
        room = teams.room(*sides.shape)
        teams.launch("fit", sides.shape, *shared, sides, room, as_columns(x), status, order)
