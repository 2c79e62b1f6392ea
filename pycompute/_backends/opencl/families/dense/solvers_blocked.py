"""Factoring and solving large matrices in scratch memory, with most of the work in products."""

import pyopencl as cl

from pycompute._backends.opencl.families.dense.gemm import add_product
from pycompute._backends.opencl.families.dense.solvers_small import in_teams
from pycompute._backends.opencl.families.dense.solvers_systems import Action, Systems
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F32, I32, DType

LEAF = 32  # the order of the diagonal blocks, which are not split around a product
GROUP = 128
MOST_ROW_LANES = 256
NOTHING = Action(0)
# From this order on, a GPU waits mostly for launches, so each of them does more.
LEAST_LARGE_ORDER = 257
BAND, BANDS, BAND_ITEMS = 8, 16, 256  # rows, bands and work-items, as solver_bands.cl explains
STEP_PANEL, STEP_ITEMS = 32, 128
MOST_STEPPED_COLUMNS = 512  # wider updates are faster as products
HOLDING_ITEMS, HELD_BYTES = 512, 256  # of a panel of LU, in each work-item's registers


def _is_large(job: Job, order: int) -> bool:
    return order >= LEAST_LARGE_ORDER and not job.on_cpu and job.group_up_to(GROUP) == GROUP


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
    args = [factors, job.scratch((matrices, 4 * order), factors.dtype), order, int(symmetric)]
    file, dtype, items = "dense/solver_moves.cl", factors.dtype, job.group_up_to(GROUP)
    lanes = min(items, 1 if job.on_cpu else 4 if order <= 128 else 32)
    chunks, parts = -(-order // (items // lanes)), cl.LocalMemory(items * dtype.itemsize)
    for sweep in range(1 if symmetric else 3):
        more, size = [sweep, lanes, chunks, parts], (matrices * chunks * items,)
        job.launch(file, "measure_lines", args + more, size, (items,), T=dtype)
    # NVIDIA would refuse more, and every launch of the pass would then get smaller groups.
    items = job.group_up_to(32 if job.on_cpu else 128 if order <= 128 else 256)
    job.launch(file, "zero_lost_pivot", args, (matrices * items,), (items,), T=dtype)


def _working_copy(job: Job, a: ArrayRef) -> ArrayRef:
    work = _scratch_like(job, a)
    _move_rows(job, Systems(a, a, work, NOTHING))
    return work


def _subtract_product(job: Job, a: ArrayRef, b: ArrayRef, out: ArrayRef) -> None:
    add_product(job, a, b, out, addend=out, alpha=-1.0)


def _middle(start: int, stop: int, leaf: int = LEAF) -> int:
    return start + -(-(stop - start) // (2 * leaf)) * leaf


def _substitute(job: Job, a: ArrayRef, x: ArrayRef, actions: Action, leaf: int = LEAF) -> None:
    """In place, with the triangle that the actions name. One launch takes `leaf` rows."""
    matrices, order, sides = x.shape
    if order > leaf:
        middle = _middle(0, order, leaf)
        halves = slice(middle), slice(middle, order)
        early, late = halves[::-1] if Action.UPPER in actions else halves
        _substitute(job, a[:, early, early], x[:, early], actions, leaf)
        _subtract_product(job, a[:, late, early], x[:, early], x[:, late])
        _substitute(job, a[:, late, late], x[:, late], actions, leaf)
        return
    if Action.UPPER in actions:  # read backwards, it is a lower one
        a, x = a[:, ::-1, ::-1], x[:, ::-1]
    if leaf > LEAF:
        items = job.group_up_to(BAND_ITEMS)
        chunks = -(-sides // (items // BANDS))
        args, size = [*Systems(a, x, x, actions).arguments(), chunks], (matrices * chunks * items,)
        job.launch(
            "dense/solver_bands.cl",
            "substitute_bands",
            args,
            size,
            (items,),
            T=x.dtype,
            BAND=BAND,
            BANDS=BANDS,
            SIDES=items // BANDS,
        )
        return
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


def _held_panel(height: int, dtype: DType) -> dict[str, int] | None:
    """The defines of the widest panel that fits a group's registers."""
    for panel in (32, 16):
        rows = HELD_BYTES // (panel * dtype.itemsize)
        if height <= rows * HOLDING_ITEMS:
            return {"PANEL": panel, "ITEMS": HOLDING_ITEMS, "ROWS": rows}
    return None


def unchecked_lu(job: Job, a: ArrayRef, pivots: ArrayRef) -> ArrayRef:
    """The factors, in scratch memory. A failure leaves 0 or NaN on their diagonal."""
    work, (matrices, order, _) = _working_copy(job, a), a.shape
    panel = 32 if job.target is GPUTarget.NVIDIA and a.dtype == F32 else 16
    wanted = 32 if job.on_cpu else 64 if order <= 128 else 256 if order <= 512 else 512
    sizes = [(job.group_up_to(each),) for each in (wanted, 128, 256, 512)]
    (items,), across = job.choose("panel_items", sizes[0], sizes), job.group_up_to(64)
    may_hold = (
        _is_large(job, order)
        and job.group_up_to(HOLDING_ITEMS) == HOLDING_ITEMS
        and matrices <= job.device.units  # such a group has a compute unit to itself
        and job.prefers("held_panels", unless_tuned="panel_items")
    )
    turned = job.scratch((matrices, 32 if may_hold else panel, -(-order // 32) * 32), a.dtype)

    stop = 0
    while (start := stop) < order:
        held = _held_panel(order - start, a.dtype) if may_hold else None
        defines = held or {"PANEL": panel, "ITEMS": items}
        file = "dense/solver_held_panel.cl" if held else "dense/solver_panels.cl"
        stop = min(start + defines["PANEL"], order)
        chunks, factoring = (
            -(-(order - stop + start) // across),
            "factor_held_panel" if held else "factor_panel",
        )
        for name, args, groups, group in [
            (factoring, [work, pivots, turned, order, start], 1, defines["ITEMS"]),
            ("apply_panel", [work, pivots, order, start, chunks], chunks, across),
        ]:
            size = (matrices * groups * group,)
            job.launch(file, name, args, size, (group,), any_group=False, T=a.dtype, **defines)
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


def _cholesky_steps(job: Job, factor: ArrayRef, work: ArrayRef, start: int, stop: int) -> None:
    """As `_cholesky_columns`, but from `work` into `factor`."""
    matrices, order, _ = work.shape
    if stop - start > MOST_STEPPED_COLUMNS:
        middle = _middle(start, stop, STEP_PANEL)
        _cholesky_steps(job, factor, work, start, middle)
        done, rest = factor[:, middle:, start:middle], work[:, middle:, middle:stop]
        _subtract_product(job, done, done[:, : stop - middle].transposed(), rest)
        _cholesky_steps(job, factor, work, middle, stop)
        return
    for column in range(start, stop, STEP_PANEL):
        is_first = column == start
        chunks = -(-(order - column) // (STEP_ITEMS - STEP_PANEL))
        blocks = 1 if is_first else -(-(stop - column) // STEP_PANEL)
        job.launch(
            "dense/solver_cholesky.cl",
            "cholesky_step",
            [factor, order, column, int(is_first), chunks, blocks],
            (matrices * blocks * chunks * STEP_ITEMS,),
            (STEP_ITEMS,),
            T=work.dtype,
            PANEL=STEP_PANEL,
            ITEMS=STEP_ITEMS,
        )


def _unchecked_cholesky(job: Job, a: ArrayRef) -> ArrayRef:
    """The factor, in scratch memory. A failure leaves 0 or NaN on its diagonal."""
    matrices, order, _ = a.shape
    if _is_large(job, order) and job.prefers("steps", unless_tuned="team_items"):
        # Laid out as solver_cholesky.cl explains.
        rows = job.scratch((matrices, order, STEP_PANEL + order + -order % STEP_PANEL), a.dtype)
        factor, work = rows[:, :, :order], rows[:, :, STEP_PANEL : STEP_PANEL + order]
        _move_rows(job, Systems(a, a, work, NOTHING))
        _cholesky_steps(job, factor, work, 0, order)
    else:
        factor = _working_copy(job, a)
        _cholesky_columns(job, factor, 0, order)
    _zero_lost_pivot(job, factor, symmetric=True)
    return factor


def factor_blocked(job: Job, systems: Systems) -> None:
    """LU if there are pivots, and otherwise Cholesky."""
    if systems.pivots is None:
        work, checks = _unchecked_cholesky(job, systems.a), Action.CHECK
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
    leaf = BANDS * BAND if _is_large(job, systems.order) else LEAF
    if Action.LOWER in actions:
        _substitute(job, a, work, actions & (Action.LOWER | Action.UNIT_LOWER), leaf)
    if Action.UPPER in actions:
        upper = a.transposed() if Action.MIRROR in actions else a
        _substitute(job, upper, work, actions & (Action.UPPER | Action.UNIT_UPPER), leaf)
    _move_rows(job, systems._replace(b=work, actions=actions & Action.UNDO | Action.CHECK, alpha=1))
