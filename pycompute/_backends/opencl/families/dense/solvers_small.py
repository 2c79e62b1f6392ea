"""Factoring and solving in one launch: in registers, or by teams in local memory."""

from typing import Any

import pyopencl as cl

from pycompute._backends.opencl.families.dense.solvers_systems import Action, Systems
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F32, I32, DType

LARGEST_TEAM_ORDER = 64
MOST_TEAM_SIDES = 32
FEWEST_TEAM_SIDES = 4  # that must find room beside a matrix
RESERVED_BYTES = 256  # of local memory, for drivers and alignment


def _local_bytes(job: Job) -> int:
    return job.device.local_bytes - RESERVED_BYTES


def fits_registers(job: Job, order: int, dtype: DType) -> bool:
    if job.target is GPUTarget.NVIDIA:
        return 0 < order <= (12 if dtype == F32 else 8)
    return 0 < order <= (4 if job.on_cpu or dtype != F32 else 6)


def _chunks(systems: Systems, most_lanes: int) -> tuple[int, int]:
    """How many right-hand sides go together, and how many such chunks there are."""
    sides = max(systems.sides, 1)  # a status is due even without any
    chunks = -(-sides // most_lanes)
    return -(-sides // chunks), chunks


def _in_registers(job: Job, name: str, systems: Systems) -> None:
    order, dtype = systems.order, systems.x.dtype
    room = _local_bytes(job) // ((order * order | 1) * dtype.itemsize)
    sizes = [(job.group_up_to(min(wanted, room)),) for wanted in (64, 128, 32, 256)]
    (items,) = job.choose("items", sizes[0], sizes)
    lanes, chunks = _chunks(systems, items) if name == "solve" else (1, 1)
    groups = -(-systems.matrices // (items // lanes)) * chunks
    job.launch(
        "dense/solver_registers.cl",
        name,
        systems.arguments() + [lanes, chunks] * (name == "solve"),
        (groups * items,),
        (items,),
        T=dtype,
        ORDER=order,
        ITEMS=items,
        EXCHANGES=name == "solve" or Action.EXCHANGE in systems.actions,
    )


def _quads(order: int) -> int:
    return -(-order // 4) | 1


def _team_bytes(order: int, lanes: int, dtype: DType) -> int:
    return max(order, 1) * ((4 * _quads(order) + lanes) * dtype.itemsize + I32.itemsize)


def fits_a_team(job: Job, order: int, dtype: DType) -> bool:
    needed = _team_bytes(order, FEWEST_TEAM_SIDES, dtype)
    return order <= LARGEST_TEAM_ORDER and needed <= _local_bytes(job)


def in_teams(job: Job, name: str, systems: Systems) -> None:
    """Launch `lu`, `cholesky` or `solve`. The shape of a team changes no result."""
    order, dtype = systems.order, systems.x.dtype
    rows, lanes, chunks = max(order, 1), 0, 1
    sizes = [(job.group_up_to(wanted),) for wanted in (128, 64, 32, 256)]
    is_narrow = order > 48 and (name != "solve" or systems.sides == 1)
    (items,) = job.choose("team_items", sizes[is_narrow], sizes)
    if name == "solve":
        room = (_local_bytes(job) - _team_bytes(order, 0, dtype)) // (rows * dtype.itemsize)
        lanes, chunks = _chunks(systems, min(MOST_TEAM_SIDES, items, room))
    members = min(rows, items // max(lanes, 1)) * max(lanes, 1)
    teams = min(items // members, _local_bytes(job) // _team_bytes(order, lanes, dtype))

    def for_each_row(size: int) -> Any:
        return cl.LocalMemory(teams * rows * size)

    squares, exchanges = (
        for_each_row(4 * _quads(order) * dtype.itemsize),
        for_each_row(I32.itemsize),
    )
    args = [*systems.arguments(), squares, exchanges, _quads(order), teams, members]
    if name == "solve":
        args += [for_each_row(lanes * dtype.itemsize), lanes, chunks]
    groups = -(-systems.matrices // teams) * chunks
    job.launch("dense/solver_teams.cl", name, args, (groups * items,), (items,), T=dtype)


def factor_small(job: Job, systems: Systems) -> None:
    """LU if the actions exchange rows, and otherwise Cholesky."""
    if fits_registers(job, systems.order, systems.x.dtype):
        _in_registers(job, "factor", systems)
    else:
        in_teams(job, "lu" if Action.EXCHANGE in systems.actions else "cholesky", systems)


def solve_small(job: Job, systems: Systems) -> None:
    if fits_registers(job, systems.order, systems.x.dtype):
        _in_registers(job, "solve", systems)
    else:
        in_teams(job, "solve", systems)
