"""What a shape never seen adds to a call. Each operation's arguments come from its test case."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pycompute as pc
from benchmarks.cases.pipelines import edges
from benchmarks.floors.floor import Pair, floor
from benchmarks.images import photo

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from cases import CASES, Case, Draw
from support.arrays import arrays_in

BOUND = 40
SHAPES = 48
WARMING = 3  # the first calls also pay for what an operation does once in a process
EDGE_STEPS = 4

# Some cases cap their sizes, so it takes many to find enough shapes.
SIZES = np.random.default_rng(0).permutation(list(itertools.product(range(2, 41), repeat=2)))[:400]


class SameOptions(Draw):
    def choice(self, options: Any) -> Any:
        return options[0]


def first_and_later(calls: Iterable[Callable[[], Any]]) -> Pair:
    """Medians over the shapes, since a first call cannot be repeated."""

    def microseconds(call: Callable[[], Any]) -> float:
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e6

    times = [[microseconds(call) for _ in range(3)] for call in list(calls)][WARMING:]
    added = statistics.median(first - later for first, _, later in times)
    later = statistics.median(later for _, _, later in times)
    return Pair(later + added, later)


def differently_shaped(case: Case) -> Iterator[Callable[[], Any]]:
    """The case's first call at each size, unless its arrays have the shapes of an earlier one."""
    seen = set()
    for size in SIZES.tolist():
        call = next(case.calls(SameOptions(*size)))
        arrays = arrays_in(call.args, np.ndarray | pc.SparseMatrix)
        if (shapes := tuple(each.shape for each in arrays)) not in seen:
            seen.add(shapes)
            yield partial(case.operation, *call.args, **call.options)


def operation(case: Case) -> Pair:
    return first_and_later(itertools.islice(differently_shaped(case), SHAPES))


for name in sorted(pc.operations()):
    floor("shapes", name, "small", "a seen one", "µs more", BOUND, case=CASES[name])(operation)


@floor("pipelines", "a shape never seen, each step", "small", "a seen one", "µs more", BOUND)
def pipeline() -> Pair:
    mask = pc.pipeline(edges)
    whole = first_and_later(partial(mask, photo(size)) for size in SIZES[:SHAPES].tolist())
    return Pair(whole.ours / EDGE_STEPS, whole.other / EDGE_STEPS)
