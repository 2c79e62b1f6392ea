"""Factoring and solving large matrices in scratch memory, with most of the work in products."""

from pycompute._backends.opencl.families.dense.gemm import add_product
from pycompute._backends.opencl.families.dense.solvers_small import in_teams
from pycompute._backends.opencl.families.dense.solvers_systems import Action, Systems
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F32, I32

LEAF = 32  # the order of the diagonal blocks, which are not split around a product
GROUP = 128
MOST_ROW_LANES = 256
NOTHING = Action(0)


def _scratch_like(job: Job, view: ArrayRef) -> ArrayRef:
    """Rows start at whole quads, unless they are shorter than one."""
    matrices, rows, columns = view.shape
    pitch = -(-columns // 4) * 4 if columns > 4 else columns
    return job.scratch((matrices, rows, pitch), view.dtype)[:, :, :columns]


def _move_rows(job: Job, systems: Systems) -> None:
    # Each work-item follows the pivots for itself, so few of them should share a row.
    follows = systems.actions & (Action.EXCHANGE | Action.UNDO)
    lanes = min(systems.sides, 32 if follows else max(32, min(systems.sides // 8, MOST_ROW_LANES)))
    job.launch(
        "dense/solver_moves.cl",
        "move_rows",
        [*systems.arguments(), lanes],
        (systems.matrices * systems.order * lanes,),
        (GROUP,),
        any_group=True,
        T=systems.x.dtype,
    )


def _check(job: Job, systems: Systems) -> None:
    items = job.group_up_to(GROUP)
    size = (systems.matrices * items,)
    job.launch(
        "dense/solver_moves.cl", "check", systems.arguments(), size, (items,), T=systems.x.dtype
    )


def _zero_lost_pivot(job: Job, factors: ArrayRef, *, symmetric: bool) -> None:
    matrices, order, _ = factors.shape
    items = job.group_up_to(32 if job.on_cpu else 128 if order <= 128 else 512)
    args = [factors, job.scratch((matrices, 4 * order), factors.dtype), order, int(symmetric)]
    size, file = (matrices * items,), "dense/solver_moves.cl"
    job.launch(file, "zero_lost_pivot", args, size, (items,), T=factors.dtype)


def _working_copy(job: Job, a: ArrayRef) -> ArrayRef:
    work = _scratch_like(job, a)
    _move_rows(job, Systems(a, a, work, NOTHING))
    return work


def _subtract_product(job: Job, a: ArrayRef, b: ArrayRef, out: ArrayRef) -> None:
    add_product(job, a, b, out, addend=out, alpha=-1.0)


def _middle(start: int, stop: int) -> int:
    return start + -(-(stop - start) // (2 * LEAF)) * LEAF


def _substitute(job: Job, a: ArrayRef, x: ArrayRef, actions: Action) -> None:
    """In place, with the triangle that the actions name."""
    matrices, order, sides = x.shape
    if order > LEAF:
        halves = slice(_middle(0, order)), slice(_middle(0, order), order)
        early, late = halves[::-1] if Action.UPPER in actions else halves
        _substitute(job, a[:, early, early], x[:, early], actions)
        _subtract_product(job, a[:, late, early], x[:, early], x[:, late])
        _substitute(job, a[:, late, late], x[:, late], actions)
        return
    if Action.UPPER in actions:  # read backwards, it is a lower one
        a, x = a[:, ::-1, ::-1], x[:, ::-1]
    items = job.group_up_to(GROUP if sides > GROUP else GROUP // 2)
    chunks = -(-sides // items)
    job.launch(
        "dense/solver_leaf.cl",
        "substitute",
        [*Systems(a, x, x, actions).arguments(), chunks],
        (matrices * chunks * items,),
        (items,),
        T=x.dtype,
        LEAF=LEAF,
        ITEMS=items,
    )


def unchecked_lu(job: Job, a: ArrayRef, pivots: ArrayRef) -> ArrayRef:
    """The factors, in scratch memory. A failure leaves 0 or NaN on their diagonal."""
    work, (matrices, order, _) = _working_copy(job, a), a.shape
    panel = 32 if job.target is GPUTarget.NVIDIA and a.dtype == F32 else 16
    wanted = 32 if job.on_cpu else 64 if order <= 128 else 256 if order <= 512 else 512
    sizes = [(job.group_up_to(each),) for each in (wanted, 128, 256, 512)]
    (items,), across = job.choose("panel_items", sizes[0], sizes), job.group_up_to(64)
    turned = job.scratch((matrices, panel, -(-order // 32) * 32), a.dtype)

    def launch(name: str, args: list[ArrayRef | int], groups: int, group: int) -> None:
        size, file = (matrices * groups * group,), "dense/solver_panels.cl"
        job.launch(
            file, name, [work, pivots, *args], size, (group,), T=a.dtype, PANEL=panel, ITEMS=items
        )

    for start in range(0, order, panel):
        stop = min(start + panel, order)
        chunks = -(-(order - stop + start) // across)
        launch("factor_panel", [turned, order, start], 1, items)
        launch("apply_panel", [order, start, chunks], chunks, across)
        own, rest = slice(start, stop), slice(stop, order)
        _subtract_product(job, work[:, rest, own], work[:, own, rest], work[:, rest, rest])
    _zero_lost_pivot(job, work, symmetric=False)
    return work


def _cholesky_columns(job: Job, work: ArrayRef, start: int, stop: int) -> None:
    """What lies above the diagonal is changed too, but never reaches what lies below."""
    if stop - start <= LEAF:
        corner, below = work[:, start:stop, start:stop], work[:, stop:, start:stop].transposed()
        in_teams(job, "cholesky", Systems(corner, corner, corner, NOTHING))
        _substitute(job, corner, below, Action.LOWER)
        return
    middle = _middle(start, stop)
    _cholesky_columns(job, work, start, middle)
    done = work[:, middle:, start:middle]
    _subtract_product(
        job, done, done[:, : stop - middle].transposed(), work[:, middle:, middle:stop]
    )
    _cholesky_columns(job, work, middle, stop)


def factor_blocked(job: Job, systems: Systems) -> None:
    """LU if there are pivots, and otherwise Cholesky."""
    if systems.pivots is None:
        work, checks = _working_copy(job, systems.a), Action.CHECK
        _cholesky_columns(job, work, 0, systems.order)
        _zero_lost_pivot(job, work, symmetric=True)
    else:
        work, checks = unchecked_lu(job, systems.a, systems.pivots), Action.CHECK | Action.FACTOR
    _check(job, systems._replace(a=work, actions=checks))
    _move_rows(job, systems._replace(b=work, actions=systems.actions & ~Action.EXCHANGE))


def solve_blocked(job: Job, systems: Systems) -> None:
    """With matrices that are factored already."""
    a, actions = systems.a, systems.actions
    systems = systems._replace(status=systems.status or job.scratch((systems.matrices,), I32))
    _check(job, systems)
    if not systems.sides:
        return
    work = _scratch_like(job, systems.x)
    _move_rows(job, systems._replace(x=work, actions=actions & Action.EXCHANGE))
    if Action.LOWER in actions:
        _substitute(job, a, work, actions & (Action.LOWER | Action.UNIT_LOWER))
    if Action.UPPER in actions:
        upper = a.transposed() if Action.MIRROR in actions else a
        _substitute(job, upper, work, actions & (Action.UPPER | Action.UNIT_UPPER))
    _move_rows(job, systems._replace(b=work, actions=actions & Action.UNDO | Action.CHECK, alpha=1))
