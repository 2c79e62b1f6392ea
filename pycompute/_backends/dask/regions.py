"""Tasks that put any box of a Dask array together from its chunks."""

import itertools
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from dask.array.core import Array
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from pycompute._graph.tensors import DType, Shape, Tensor, keeps_values
from pycompute._pycompute import as_host_array

Box: TypeAlias = tuple[tuple[int, int], ...]
Key: TypeAlias = tuple[Any, ...]
Tasks: TypeAlias = dict[Any, Any]

_new_array: Callable[..., Array] = Array
_new_graph: Callable[..., HighLevelGraph] = HighLevelGraph.from_collections


def edges_of(chunks: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(map(int, chunks))]


def spans_of(chunks: Sequence[int]) -> list[tuple[int, int]]:
    """Without the empty chunks, unless there is nothing else."""
    return [*itertools.pairwise(sorted(set(edges_of(chunks))))] or [(0, 0)]


def slices_of(box: Box) -> tuple[Any, ...]:
    """An index that gives an array, even of no axes."""
    return *itertools.starmap(slice, box), ...


class Piece(NamedTuple):
    """The share that one chunk has in a region."""

    chunk: Shape  # its index
    source: Box  # in the chunk
    target: Box  # in the region


def gather(array: Array, boxes: Iterable[Box], name: str, tasks: Tasks) -> dict[Box, Key]:
    """Add a task for each box to `tasks`, and return their keys, which contain `name`."""
    edges = [edges_of(chunks) for chunks in array.chunks]
    regions = {box: _pieces(edges, box) for box in dict.fromkeys(boxes)}
    shares: dict[Shape, dict[Box, None]] = defaultdict(dict)
    for piece in itertools.chain(*regions.values()):
        shares[piece.chunk][piece.source] = None

    # Shares are cut off where their chunk lies, so that the rest neither travels nor stays.
    holders: dict[tuple[Shape, Box], Key] = {}
    for chunk, own in shares.items():
        whole = tuple((0, each[index]) for each, index in zip(array.chunks, chunk, strict=True))
        holders[chunk, whole] = array.name, *chunk
        parts = [box for box in own if box != whole]
        are_halos = 0 < 2 * sum(map(_size, parts)) <= _size(whole)  # not worth a task each
        for number, bundle in enumerate([parts] if are_halos else [[box] for box in parts]):
            key = f"pieces-{name}", *chunk, number
            tasks[key] = partial(_cut, bundle, _lengths(whole)), holders[chunk, whole]
            holders |= {(chunk, box): key for box in bundle}

    keys = {box: (f"region-{name}", number) for number, box in enumerate(regions)}
    for box, pieces in regions.items():
        join = partial(_join, _lengths(box), array.dtype.newbyteorder("="), pieces)
        tasks[keys[box]] = join, *(holders[piece.chunk, piece.source] for piece in pieces)
    return keys


def _lengths(box: Box) -> Shape:
    return tuple(stop - start for start, stop in box)


def _size(box: Box) -> int:
    return math.prod(_lengths(box))


def _pieces(edges: Sequence[list[int]], box: Box) -> list[Piece]:
    meetings = itertools.product(*map(_overlaps, edges, box))
    return [Piece(*zip(*each, strict=True)) if each else Piece((), (), ()) for each in meetings]


def _overlaps(edges: list[int], span: tuple[int, int]) -> Iterator[tuple[Any, ...]]:
    """The fields of a piece along one axis, for each chunk that meets the span."""
    start, stop = span
    for index in range(bisect_right(edges, start) - 1, bisect_left(edges, stop)):
        origin = edges[index]
        first, last = max(start, origin), min(stop, edges[index + 1])
        if first < last:
            yield index, (first - origin, last - origin), (first - start, last - start)


def _cut(boxes: Sequence[Box], shape: Shape, chunk: Any) -> dict[Box, Any]:
    array = _with_shape(chunk, shape)
    return {box: array[slices_of(box)].copy() for box in boxes}


def _join(shape: Shape, dtype: DType, pieces: Sequence[Piece], *holders: Any) -> NDArray[Any]:
    """A holder is a whole chunk, or what was cut from one."""
    pairs = zip(pieces, holders, strict=True)
    chunks = [each[piece.source] if isinstance(each, dict) else each for piece, each in pairs]
    arrays = [
        _with_dtype(_with_shape(chunk, _lengths(piece.source)), dtype)
        for piece, chunk in zip(pieces, chunks, strict=True)
    ]
    if len(arrays) == 1:
        return arrays[0]
    region = np.empty(shape, dtype)
    for piece, array in zip(pieces, arrays, strict=True):
        region[slices_of(piece.target)] = array
    return region


def _with_shape(chunk: Any, shape: Shape) -> NDArray[Any]:
    """Dask does not check that a chunk is what its array says it is."""
    array = as_host_array(chunk)
    if array.shape != shape:
        raise ValueError(
            f"a chunk of shape {array.shape} stands where its Dask array declares {shape}; give"
            " map_blocks the right chunks="
        )
    return array


def _with_dtype(array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    if array.dtype.newbyteorder("=") == dtype or keeps_values(array, dtype):
        return np.asarray(array, dtype)
    raise TypeError(
        f"a chunk holds {array.dtype} values that do not fit {dtype}, which its Dask array"
        " declares; give map_blocks the right dtype=, or convert the chunk in its function"
    )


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
        # No name may end in another: Dask names a fused task after its steps and its last key.
        own = f"result{position}-{tokenize(name)}"
        layer: Tasks = {
            (own, *index): (partial(_item, position), key) for index, key in makers.items()
        }
        graph = HighLevelGraph({**shared.layers, own: layer}, {**shared.dependencies, own: {name}})
        meta = np.empty((0,) * tensor.ndim, tensor.dtype)
        arrays.append(_new_array(graph, own, tuple(chunks), meta=meta))
    return arrays


def _item(position: int, results: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return results[position]
