"""Statistics of an image, from summaries of its chunks that are merged in a fixed tree."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array
from dask.base import tokenize
from numpy.typing import NDArray

from pycompute._backends.dask.regions import Key, Tasks, edges_of, gather, lazy_results
from pycompute._backends.dask.steps import Step
from pycompute._graph.operation import Operation
from pycompute._graph.tensors import Shape
from pycompute._ops.statistics.extremes import min_max_location
from pycompute._ops.statistics.sums import histogram, mean_stddev
from pycompute._ops.tone.counts import (
    equalizing_table,
    level_from_counts,
    otsu_level,
    table_from_counts,
)

FAN_IN = 16

Results = tuple[NDArray[Any], ...]


class Statistic:
    """Gets the call's options, and the shapes of its results."""

    def __init__(self, options: dict[str, Any], shapes: Sequence[Shape]) -> None:
        self.options, self.shapes = options, shapes

    def summarise(self, origin: Shape, pixels: NDArray[Any]) -> Any:
        raise NotImplementedError

    def merge(self, *summaries: Any) -> Any:
        raise NotImplementedError

    def finish(self, summary: Any) -> Results:
        raise NotImplementedError


class Histogram(Statistic):
    def summarise(self, origin: Shape, pixels: NDArray[Any]) -> Any:
        return histogram(pixels, **self.options)

    def merge(self, *summaries: Any) -> Any:
        return sum(summaries)

    def finish(self, summary: Any) -> Results:
        return (summary,)


class FromCounts(Histogram):
    """What follows from the count of each level."""

    conclude: Operation[...]

    def summarise(self, origin: Shape, pixels: NDArray[Any]) -> Any:
        return histogram(pixels, bins=256**pixels.itemsize)

    def finish(self, summary: Any) -> Results:
        return (np.asarray(self.conclude(summary)),)


class OtsuLevel(FromCounts):
    conclude = Operation(level_from_counts)


class EqualizingTable(FromCounts):
    conclude = Operation(table_from_counts)


class Moments(NamedTuple):
    pixels: int
    total: Any
    squares: Any  # of the differences from the mean


def merged_moments(summaries: Sequence[Moments]) -> Moments:
    with np.errstate(invalid="ignore", over="ignore"):
        count, total, squares = map(sum, zip(*summaries, strict=True))
        for each in summaries:
            squares = squares + each.pixels * (each.total / each.pixels - total / count) ** 2
    return Moments(count, total, squares)


class MeanStddev(Statistic):
    def summarise(self, origin: Shape, pixels: NDArray[Any]) -> Moments:
        mean, stddev = mean_stddev(pixels)
        count = pixels.shape[0] * pixels.shape[1]
        # An exact total gives the very mean of the whole, which a threshold may depend on.
        total = np.rint(mean * count) if pixels.dtype.kind != "f" else mean * count
        return Moments(count, total, stddev**2 * count)

    def merge(self, *summaries: Moments) -> Moments:
        return merged_moments(summaries)

    def finish(self, summary: Moments) -> Results:
        count, total, squares = summary
        return np.asarray(total / count), np.asarray(np.sqrt(squares / count))


class Extreme(NamedTuple):
    value: NDArray[Any]
    points: NDArray[np.int64]  # the first few, and at least one
    total: int


class MinMaxLocation(Statistic):
    @property
    def _listed(self) -> int:
        shape = self.shapes[2]
        return max(shape[0], 1) if len(shape) == 2 else 1

    def summarise(self, origin: Shape, pixels: NDArray[Any]) -> list[Extreme]:
        found = min_max_location(pixels, max_locations=min(self._listed, pixels.size))
        return [
            Extreme(value, points + origin[::-1], int(total))
            for value, points, total in (found[0::2], found[1::2])
        ]

    def merge(self, *summaries: list[Extreme]) -> list[Extreme]:
        least, greatest = zip(*summaries, strict=True)
        return [self._best(least, np.min), self._best(greatest, np.max)]

    def _best(self, extremes: Sequence[Extreme], pick: Callable[..., Any]) -> Extreme:
        best = pick([each.value for each in extremes])
        ties = [each for each in extremes if each.value == best or np.isnan(each.value)]
        first = min(ties, key=lambda each: tuple(each.points[0, ::-1]))  # it decides a zero's sign
        points = np.concatenate([each.points for each in ties])
        order = np.lexsort(points.T)[: self._listed]
        return Extreme(first.value, points[order], sum(each.total for each in ties))

    def finish(self, summary: list[Extreme]) -> Results:
        lists = [np.zeros(shape, np.int64) for shape in self.shapes[2:4]]
        for points, each in zip(lists, summary, strict=True):
            rows = points.reshape(-1, 2)
            rows[: len(each.points)] = each.points[: len(rows)]
        counts = [np.array(each.total, np.int64) for each in summary]
        return *(each.value for each in summary), *lists, *counts


STATISTICS: dict[object, type[Statistic]] = {
    histogram: Histogram,
    mean_stddev: MeanStddev,
    min_max_location: MinMaxLocation,
    otsu_level: OtsuLevel,
    equalizing_table: EqualizingTable,
}


def merge_in_a_tree(merge: Callable[..., Any], keys: Sequence[Key], stem: Key, tasks: Tasks) -> Key:
    """Add tasks whose keys start with `stem`, and return the key of the last."""
    while len(keys) > 1:
        groups = [keys[start : start + FAN_IN] for start in range(0, len(keys), FAN_IN)]
        keys = [(*stem, len(groups), index) for index in range(len(groups))]
        tasks |= {key: (merge, *group) for key, group in zip(keys, groups, strict=True)}
    return keys[0]


def run_statistic(step: Step, image: Array) -> list[Array]:
    options = {name: value for name, value in step.options.items() if name not in ("src", "x")}
    statistic = STATISTICS[step.function](options, [tensor.shape for tensor in step.outputs])
    token = tokenize(step.name, options, image.name, image.chunks)
    tasks: Tasks = {}
    edges = [sorted(set(edges_of(chunks))) for chunks in image.chunks[:2]]
    spans = [list(itertools.pairwise(each)) or [(0, 0)] for each in edges]
    boxes = itertools.product(*spans, *([(0, length)] for length in image.shape[2:]))
    keys = []
    for (rows, columns, *_), region in gather(image, boxes, token, tasks).items():
        keys.append((f"{step.name}-{token}", rows[0], columns[0]))
        summarise = partial(statistic.summarise, (rows[0], columns[0]))
        tasks[keys[-1]] = summarise, region
    last = f"finish-{token}", 0
    tasks[last] = (
        statistic.finish,
        merge_in_a_tree(statistic.merge, keys, (f"merge-{token}",), tasks),
    )
    results = [
        (tensor, [(length,) for length in tensor.shape], {(0,) * tensor.ndim: last})
        for tensor in step.outputs
    ]
    return lazy_results(f"{step.name}-{token}", tasks, [image], results)
