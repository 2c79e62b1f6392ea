"""NumPy's reductions along axes that are cut, from summaries of the chunks.

A summary keeps the reduced axes, with length 1.
"""

import functools
import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array
from dask.base import tokenize
from numpy.typing import NDArray

from pycompute._backends.dask.regions import Box, Key, Tasks, edges_of, gather, lazy_results
from pycompute._backends.dask.statistics import Moments, merge_in_a_tree, merged_moments
from pycompute._backends.dask.steps import Step
from pycompute._graph.tensors import F16, F32, F64
from pycompute._ops.expressions.elementwise import astype
from pycompute._ops.expressions.reductions import Reducer, reduction

COMBINING: dict[str, np.ufunc] = {
    **dict.fromkeys(("sum", "mean", "count_nonzero"), np.add),
    "min": np.minimum,
    "max": np.maximum,
    "any": np.logical_or,
    "all": np.logical_and,
}


def reducer_of(step: Step) -> Reducer:
    _, x, *given = step.args
    axis = given[0] if given else step.options.get("axis")
    return Reducer(x, axis, step.options.get("keepdims", False))


class Summarizer:
    """For the reductions whose summary is their own result."""

    def __init__(self, step: Step) -> None:
        along = reducer_of(step)
        self.name, self.dtype = step.args[0], step.outputs[0].dtype
        self.axes, self.keepdims, self.count = along.axes, along.keepdims, along.count
        self.shape, self.ddof = along.x.shape, step.options.get("ddof", 0)

    def reduced(self, name: str, chunk: Any, **options: Any) -> Any:
        return reduction(name, chunk, self.axes, keepdims=True, **options)

    def summarise(self, box: Box, chunk: Any) -> Any:
        return self.reduced(self.name, chunk)

    def merge(self, *summaries: Any) -> Any:
        with np.errstate(all="ignore"):
            return functools.reduce(COMBINING[self.name], summaries)

    def value(self, summary: Any) -> Any:
        return summary

    def finish(self, summary: Any) -> tuple[NDArray[Any]]:
        with np.errstate(all="ignore"):
            result = self.value(summary).astype(self.dtype)
        return (result if self.keepdims else result.squeeze(self.axes),)


class Total(Summarizer):
    def summarise(self, box: Box, chunk: Any) -> Any:
        if self.dtype == F16:  # whose sum is rounded only at the end
            total = self.reduced("sum", astype(chunk, F16), dtype=F32)
        else:
            total = self.reduced("sum", chunk, dtype=self.dtype)
        return total.astype(F64) if self.dtype.kind == "f" else total

    def value(self, summary: Any) -> Any:
        return summary / self.count if self.name == "mean" else summary


class Spread(Summarizer):
    def summarise(self, box: Box, chunk: Any) -> Moments:
        total, variance = (self.reduced(name, chunk, dtype=F64) for name in ("sum", "var"))
        count = chunk.size // total.size
        with np.errstate(over="ignore"):
            return Moments(count, total, variance * count)

    def merge(self, *summaries: Moments) -> Moments:
        return merged_moments(summaries)

    def value(self, summary: Moments) -> Any:
        variance = summary.squares / (self.count - self.ddof)
        return np.sqrt(variance) if self.name == "std" else variance


class Found(NamedTuple):
    extreme: NDArray[Any]
    place: NDArray[np.int64]  # in the whole array


class FirstPlace(Summarizer):
    def summarise(self, box: Box, chunk: Any) -> Found:
        axis = self.axes[0] if len(self.axes) == 1 else None
        own = reduction(self.name, chunk, axis, keepdims=True)
        indices = np.unravel_index(own.ravel(), [chunk.shape[each] for each in self.axes])
        moved = [index + box[each][0] for index, each in zip(indices, self.axes, strict=True)]
        place = np.ravel_multi_index(moved, [self.shape[each] for each in self.axes])
        return Found(
            self.reduced(self.name.removeprefix("arg"), chunk), np.reshape(place, own.shape)
        )

    def merge(self, *summaries: Found) -> Found:
        extremes, places = map(np.stack, zip(*summaries, strict=True))
        best = COMBINING[self.name.removeprefix("arg")].reduce(extremes)
        ties = (extremes == best) | np.isnan(extremes)
        return Found(best, places.min(0, where=ties, initial=self.count))

    def value(self, summary: Found) -> Any:
        return summary.place


SUMMARIZERS: dict[str, type[Summarizer]] = {
    **dict.fromkeys(("sum", "mean"), Total),
    **dict.fromkeys(("var", "std"), Spread),
    **dict.fromkeys(("argmin", "argmax"), FirstPlace),
}


def run_reduction(step: Step, array: Array) -> list[Array]:
    """The result has the array's chunks along the axes that remain."""
    summarizer = SUMMARIZERS.get(step.args[0], Summarizer)(step)
    token = tokenize(vars(summarizer), array.name, array.chunks)
    name, axes = f"{summarizer.name}-{token}", summarizer.axes
    spans = [list(itertools.pairwise(sorted(set(edges_of(each))))) for each in array.chunks]
    indices = itertools.product(*(range(len(each)) for each in spans))
    remaining = [axis for axis in range(array.ndim) if summarizer.keepdims or axis not in axes]
    tasks: Tasks = {}
    regions = gather(array, itertools.product(*spans), token, tasks)
    shares: dict[Key, list[Key]] = defaultdict(list)
    for index, (box, region) in zip(indices, regions.items(), strict=True):
        tasks[name, *index] = functools.partial(summarizer.summarise, box), tasks.pop(region)
        shares[tuple(0 if k in axes else index[k] for k in remaining)].append((name, *index))
    makers: dict[Key, Key] = {}
    for number, (index, keys) in enumerate(shares.items()):
        merged = merge_in_a_tree(summarizer.merge, keys, (f"merge-{token}", number), tasks)
        makers[index] = f"finish-{token}", number
        tasks[makers[index]] = summarizer.finish, merged
    chunks = [(1,) if k in axes else tuple(b - a for a, b in spans[k]) for k in remaining]
    return lazy_results(name, tasks, [array], [(step.outputs[0], chunks, makers)])
