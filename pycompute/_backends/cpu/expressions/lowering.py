"""Giving an expression's values their registers, and the kernel its parameters."""

import functools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pycompute._backends.cpu.expressions.listing import (
    FIRST_NUMBER,
    FIRST_OUTPUT,
    FIRST_SLOT,
    Listing,
    typed,
)
from pycompute._backends.cpu.expressions.routines import Routine, routines_of
from pycompute._graph.expressions import Term
from pycompute._pycompute import Node, lowers

NO_REGISTER = 0xFFFF
TILE_BYTES, FIRST_CACHE_BYTES, LEAST_UNCACHED_BYTES = 4096, 32 << 10, 20 << 20


def _share_registers(
    lives: dict[int, tuple[int, int]], first: int, registers: dict[int, int]
) -> int:
    """Values whose lives do not meet take one register. Returns how many registers that needs."""
    ends: list[int] = []
    for value, (start, end) in lives.items():
        index = next((k for k, taken in enumerate(ends) if taken < start), len(ends))
        ends[index : index + 1] = [end]
        registers[value] = first + index
    return len(ends)


def _assign_registers(
    routines: Sequence[Routine], registers: dict[int, int], results: Collection[int]
) -> tuple[int, int]:
    """Fills in `registers`, and returns the numbers of slots and of spills."""
    made: dict[int, tuple[int, int]] = {}
    last = dict.fromkeys(results, (len(routines), 0))
    clock = 0
    for index, routine in enumerate(routines):
        for clock, entry in enumerate(routine.entries, clock + 1):  # noqa: B020
            last.update({each: (index, clock) for each in entry.read if each not in results})
            if entry.made is not None and entry.made not in registers:
                made[entry.made] = index, clock
    in_slots = {k: (at[0], last[k][0]) for k, at in made.items() if last[k][0] > at[0]}
    in_spills = {k: (at[1], last[k][1]) for k, at in made.items() if k not in in_slots}
    slots = _share_registers(in_slots, FIRST_SLOT, registers)
    return slots, _share_registers(in_spills, FIRST_SLOT + slots, registers)


def _packed(routines: Sequence[Routine], registers: dict[int, int]) -> tuple[int, ...]:
    packed = []
    for lane, entries in routines:
        for _, made, read in entries:
            values = NO_REGISTER if made is None else made, *read, NO_REGISTER, NO_REGISTER
            out, a, b = [registers.get(each, each) for each in values[:3]]
            packed.append(out | a << 16 | b << 32 | lane << 48)
        packed[-1] |= 1 << 56
    return tuple(packed)


def _tile_bytes(node: Node, routines: int, slots: int) -> int:
    """Short tiles keep all streams from memory moving at once, and long ones start fewer loops."""
    arrays = [*node.outputs, *[read.tensor for read in node.reads]]
    if routines <= 1:
        return TILE_BYTES
    if sum([each.nbytes for each in arrays]) > LEAST_UNCACHED_BYTES:
        return TILE_BYTES // 2
    return TILE_BYTES if (slots + len(arrays)) * TILE_BYTES < FIRST_CACHE_BYTES else TILE_BYTES // 2


class Code(NamedTuple):
    """What follows from the terms alone, whatever the shapes and the numbers."""

    parameters: dict[str, Any]
    numbers: list[int]  # their positions among the node's
    routines: int
    widest: int  # element, in bytes


@functools.lru_cache(256)
def _code(terms: tuple[Term, ...], results: tuple[int, ...], reduces: bool) -> Code:
    listing = Listing(terms, results)
    registers: dict[int, int] = {}
    made = []
    for index, position in enumerate(results):
        value = listing.value(position)
        is_given = FIRST_NUMBER <= value < FIRST_SLOT if reduces else value < FIRST_SLOT
        made.append(
            listing.copy(value, terms[position].dtype) if is_given or value in made else value
        )
        if not reduces:  # a result is made in its output
            registers[made[-1]] = FIRST_OUTPUT + index
    routines = routines_of(listing, made)
    slots, spills = _assign_registers(routines, registers, made)
    widest = max(
        [term.dtype.itemsize for term in terms] + [each.size for each in listing.functions]
    )
    entries = _packed(routines, registers)
    parameters = {
        "count": len(entries),
        "functions": tuple([entry.name for routine in routines for entry in routine.entries]),
        "entries": entries,
        "slots": slots,
        "spills": spills,
        "narrowest": min([routine.lane or 8 for routine in routines], default=8),
        "number_count": len(listing.numbers),
        "number_types": tuple(listing.number_types),
        "has_place": any(term.function == "place" for term in terms),
    }
    if reduces:
        parameters["result"] = registers.get(made[0], made[0])
    return Code(parameters, listing.numbers, len(routines), widest)


@lowers("expression")
def expression(node: Node) -> None:
    terms, numbers, results, shape, reduction = (
        node.attributes[name] for name in ("terms", "numbers", "results", "shape", "reduction")
    )
    code = _code(terms, results, reduction is not None)
    node.attributes = code.parameters | {
        "numbers": tuple([numbers[each] for each in code.numbers]),
        "tile": _tile_bytes(node, code.routines, code.parameters["slots"]) // code.widest,
        "ndim": len(shape),
        "shape": shape,
    }
    if reduction is None and len(results) == 1 and [term.function for term in terms] == ["input"]:
        node.attributes["only_copies"] = node.reads[0].tensor.shape == shape
    if reduction is not None:
        function = typed(reduction.function, node.outputs[0].dtype)
        node.attributes.update(
            reduced=sum([1 << axis for axis in reduction.axes]),
            keeps_axes=reduction.keeps_axes,
            combine=f"instruction_combine_{function}",
            fold=f"instruction_fold_{function}",
        )
