"""`concatenate`, and so NumPy's `stack`, `roll` and `pad`: the parts' chunks, one after another."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from dask.array.core import Array
from dask.base import tokenize

from pycompute._backends.dask.regions import Key, Tasks, gather, lazy_results, spans_of
from pycompute._backends.dask.steps import Step


def axis_of(step: Step) -> int:
    return operator.index(step.options.get("axis", -1)) % step.outputs[0].ndim


def run_join(step: Step, arrays: Sequence[Array]) -> list[Array]:
    """Along the other axes, it has the chunks of the part with the most."""
    axis, (result,) = axis_of(step), step.outputs
    parts = [each for each in arrays if each.shape[axis]] or arrays[:1]
    spans = [max((spans_of(each.chunks[k]) for each in parts), key=len) for k in range(result.ndim)]
    token = tokenize(axis, [(each.name, each.chunks) for each in parts])
    name = f"concatenate-{token}"
    tasks: Tasks = {}
    makers: dict[Key, Key] = {}
    along: list[tuple[int, int]] = []
    for number, part in enumerate(parts):
        spans[axis] = spans_of(part.chunks[axis])
        regions = gather(part, itertools.product(*spans), f"{number}-{token}", tasks)
        places = [range(len(each)) for each in spans]
        places[axis] = range(len(along), len(along) + len(spans[axis]))
        for place, region in zip(itertools.product(*places), regions.values(), strict=True):
            makers[place] = name, *place
            tasks[makers[place]] = _alone, tasks.pop(region)
        along += spans[axis]
    spans[axis] = along
    chunks = [tuple(stop - start for start, stop in each) for each in spans]
    return lazy_results(name, tasks, parts, [(result, chunks, makers)])


def _alone(chunk: Any) -> tuple[Any]:
    return (chunk,)
