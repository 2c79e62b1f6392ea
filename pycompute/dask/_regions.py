"""Tasks that put any box of a Dask array together from its chunks."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from dask.array.core import Array
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from pycompute._core.tensor import DType, Shape, Tensor
from pycompute._pycompute import refuse_masked

Box: TypeAlias = tuple[tuple[int, int], ...]
Key: TypeAlias = tuple[Any, ...]
Tasks: TypeAlias = dict[Any, Any]

_new_array: Callable[..., Array] = Array
_new_graph: Callable[..., HighLevelGraph] = HighLevelGraph.from_collections


def edges_of(chunks: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(map(int, chunks))]


def slices_of(box: Box) -> tuple[Any, ...]:
    """An index that gives an array, even of no axes."""
    return *itertools.starmap(slice, box), ...


class Regions:
    """Adds its tasks to `tasks`, under keys that start with `name`."""

    def __init__(self, array: Array, name: str, tasks: Tasks) -> None:
        self._array, self._name, self._tasks = array, name, tasks
        self._edges = [edges_of(chunks) for chunks in array.chunks]

    def key_of(self, box: Box) -> Key:
        key = f"region-{self._name}", *itertools.chain(*box)
        if key not in self._tasks:
            parts = list(itertools.product(*map(_overlaps, self._edges, box)))
            places = [tuple(part for _, part in each) for each in parts]
            pieces = [self._piece(each) for each in parts]
            join = partial(_join, box, self._array.dtype.newbyteorder("="), places)
            self._tasks[key] = join, *pieces
        return key

    def _piece(self, parts: Sequence[tuple[int, tuple[int, int]]]) -> Key:
        """A halo is cut off where its chunk lies, so that the rest neither travels nor stays."""
        block = self._array.name, *(index for index, _ in parts)
        own = tuple((each[i], each[i + 1]) for each, (i, _) in zip(self._edges, parts, strict=True))
        box = tuple(part for _, part in parts)
        if box == own:
            return block
        key = f"piece-{self._name}", *itertools.chain(*box)
        self._tasks[key] = partial(_cut, _within(box, own)), block
        return key


def _overlaps(edges: list[int], span: tuple[int, int]) -> list[tuple[int, tuple[int, int]]]:
    """The chunks that meet a span, each with its share."""
    start, stop = span
    near = range(bisect_right(edges, start) - 1, bisect_left(edges, stop))
    shares = ((i, (max(start, edges[i]), min(stop, edges[i + 1]))) for i in near)
    return [(index, share) for index, share in shares if share[0] < share[1]]


def _within(box: Box, outer: Box) -> Box:
    return tuple((a - first, b - first) for (a, b), (first, _) in zip(box, outer, strict=True))


def _cut(box: Box, block: Any) -> Any:
    return block[slices_of(box)].copy()


def _join(box: Box, dtype: DType, places: Sequence[Box], *pieces: Any) -> NDArray[Any]:
    for piece in pieces:
        refuse_masked(piece)
    if len(pieces) == 1:
        return np.asarray(pieces[0], dtype)
    region = np.empty([stop - start for start, stop in box], dtype)
    for place, piece in zip(places, pieces, strict=True):
        region[slices_of(_within(place, box))] = piece
    return region


def lazy_results(
    name: str,
    tasks: Tasks,
    inputs: Sequence[Array],
    results: Sequence[tuple[Tensor, Sequence[Shape], dict[Key, Key]]],
) -> list[Array]:
    """Arrays whose chunks come from tasks that return one item for each of them.

    A result is its tensor, its chunks, and the task's key for the index of each chunk.
    """
    shared = _new_graph(name, tasks, dependencies=inputs)
    arrays = []
    for position, (tensor, chunks, makers) in enumerate(results):
        own = f"result{position}-{name}"
        layer: Tasks = {
            (own, *index): (partial(_item, position), key) for index, key in makers.items()
        }
        graph = HighLevelGraph({**shared.layers, own: layer}, {**shared.dependencies, own: {name}})
        meta = np.empty((0,) * tensor.ndim, tensor.dtype)
        arrays.append(_new_array(graph, own, tuple(chunks), meta=meta))
    return arrays


def _item(position: int, results: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return results[position]
