"""Ordering a listing into routines: chains of steps on a running value, and single instructions."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import product
from typing import NamedTuple

from pycompute._backends.cpu.expressions.listing import FIRST_NUMBER, FIRST_SLOT, Listing

FLOAT_PAIRS = [
    *product(("load", "add", "subtract"), ("add", "subtract", "multiply"), ("f32", "f64"))
]
INTEGER_PAIRS = [*product(("load", "add"), ("add",), ("u8", "u16", "u32", "u64"))]
# The step that does what two do.
PAIRS = {
    (
        "step_load" if first == "load" else f"step_{first}_{kind}",
        f"step_{second}_{kind}",
    ): f"step_{first}_{second}_{kind}"
    for first, second, kind in FLOAT_PAIRS + INTEGER_PAIRS
}


class Entry(NamedTuple):
    name: str
    made: int | None  # the value that it puts in memory
    read: list[int]  # the values that it takes from memory


class Routine(NamedTuple):
    lane: int
    entries: list[Entry]


def _groups(listing: Listing, uses: Counter[int]) -> Iterator[tuple[int, set[int]]]:
    """The lane and the values of each routine, from the last. Values are made as late as can be."""
    waiting = uses.copy()
    lanes = {FIRST_SLOT + k: function.lane for k, function in enumerate(listing.functions)}
    ready = [value for value in lanes if not waiting[value]]
    while ready:
        # Instructions go first, since what leads to them can then share a chain with the rest.
        chosen = min(ready, key=lambda value: (lanes[value] > 0, -value))
        lane, group = lanes[chosen], set()
        taken = [value for value in ready if lanes[value] == lane] if lane else [chosen]
        ready = [value for value in ready if value not in taken]
        while taken:
            group.add(value := taken.pop())
            for each in listing.arguments[value - FIRST_SLOT]:
                waiting[each] -= 1
                if each >= FIRST_SLOT and not waiting[each]:
                    (taken if lane and lanes[each] == lane else ready).append(each)
        yield lane, group


def _ordered(listing: Listing, group: set[int], uses: Counter[int]) -> list[int]:
    """A value that is used once comes right before its use if it can, and is then never stored."""
    weights: dict[int, int] = {}
    for value in sorted(group):
        weights[value] = 1 + sum([weights.get(k, 0) for k in listing.arguments[value - FIRST_SLOT]])
    order: dict[int, None] = {}

    def visit(value: int) -> None:
        if value not in order:
            inner = [each for each in listing.arguments[value - FIRST_SLOT] if each in group]
            for each in sorted(inner, key=lambda each: (uses[each] == 1, -weights[each])):
                visit(each)
            order[value] = None

    used = {each for value in group for each in listing.arguments[value - FIRST_SLOT]}
    # In the program's order, so that an array that is updated in place is written after its uses.
    for value in sorted(group - used, key=lambda each: max(listing.arguments[each - FIRST_SLOT])):
        visit(value)
    return list(order)


def _is_number(value: int) -> bool:
    return FIRST_NUMBER <= value < FIRST_SLOT


def _entries(listing: Listing, order: list[int]) -> list[Entry]:
    """With a store after every step, for now."""
    entries, running = [], -1
    for value in order:
        function, read = (
            listing.functions[value - FIRST_SLOT],
            [*listing.arguments[value - FIRST_SLOT]],
        )
        position = 0
        if not function.reads_memory:
            if running not in read:
                running = min(read, key=_is_number)
                entries.append(Entry("step_load", None, [running]))
            position = read.index(running)
            del read[position]
            if position == 2 and function.names[0] == function.names[1] and _is_number(read[1]):
                read.reverse()  # of two factors, only the first has a version for a number
        entries.append(
            Entry(function.names[position], value if function.writes_memory else None, read)
        )
        if not function.writes_memory:
            entries.append(Entry("step_store", running := value, []))
    return entries


def _shortened(entries: list[Entry], needed: Collection[int]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if kept and (pair := PAIRS.get((kept[-1].name, entry.name))):
            kept[-1] = Entry(pair, None, kept[-1].read + entry.read)
        elif entry.name != "step_store" or entry.made in needed:
            kept.append(entry)
    if kept[-1].name == "step_store":
        kept[-1] = kept[-1]._replace(name="step_last_store")
    return kept


def routines_of(listing: Listing, results: Collection[int]) -> list[Routine]:
    uses = Counter([each for arguments in listing.arguments for each in arguments])
    needed, routines = set(results), []
    for lane, group in _groups(listing, uses):
        entries = _entries(listing, _ordered(listing, group, uses) if len(group) > 1 else [*group])
        needed.update([each for entry in entries for each in entry.read])
        routines.append(Routine(lane, _shortened(entries, needed)))
    return routines[::-1]
