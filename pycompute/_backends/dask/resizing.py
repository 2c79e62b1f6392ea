"""Resizing, in which each chunk of the result gathers the source pixels that its filter spans."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array
from dask.base import tokenize

from pycompute._backends.dask.regions import Key, Tasks, edges_of, gather, lazy_results
from pycompute._backends.dask.steps import Step
from pycompute._ops.geometry.common import Interpolation
from pycompute._ops.geometry.resizing import Side, resize_part


class Part(NamedTuple):
    """A chunk of the result along one axis."""

    length: int
    read: tuple[int, int]  # of the source
    side: Side | None = None


def _parts(chunks: Sequence[int], m: int, kind: Interpolation, antialias: bool) -> list[Part]:
    """The result is cut where the source is."""
    n, parts = sum(map(int, chunks)), []
    span = Side(n, m).span(kind, antialias)
    for start, stop in itertools.pairwise(sorted({edge * m // n for edge in edges_of(chunks)})):
        first, last = ((i * span.step + span.offset) // span.per for i in (start, stop - 1))
        read = max(first, 0), min(last + span.size, n)
        parts.append(Part(stop - start, read, Side(n, m, read[0], start)))
    return parts


def _resize_tile(tile: Sequence[Part], interpolation: str, antialias: bool, src: Any) -> Any:
    parts = [part for part in tile if part.side]
    sides = [tuple(part.side) for part in tile if part.side]
    return (resize_part(src, [part.length for part in parts], sides, interpolation, antialias),)


def run_resize(step: Step, array: Array) -> list[Any]:
    (result,) = step.outputs
    if not result.size:
        return [np.empty(result.shape, result.dtype)]
    kind = Interpolation(step.options.get("interpolation", "bilinear"))
    antialias = bool(step.options.get("antialias", True))
    top = int(result.ndim == 4)  # the axis of the rows
    axes = [[Part(length, (0, length))] for length in result.shape]
    if top:
        spans = itertools.pairwise(sorted(set(edges_of(array.chunks[0]))))
        axes[0] = [Part(stop - start, (start, stop)) for start, stop in spans]
    for axis in (top, top + 1):
        axes[axis] = _parts(array.chunks[axis], result.shape[axis], kind, antialias)
    token = tokenize(array.name, array.chunks, result.shape, kind.value, antialias)
    name, indices = f"resize-{token}", itertools.product(*[range(len(each)) for each in axes])
    tiles = dict(zip(indices, itertools.product(*axes), strict=True))
    boxes = {index: tuple(part.read for part in tile) for index, tile in tiles.items()}
    tasks: Tasks = {}
    regions = gather(array, boxes.values(), token, tasks)
    makers: dict[Key, Key] = {index: (name, *index) for index in tiles}
    for index, tile in tiles.items():
        tasks[makers[index]] = (
            partial(_resize_tile, tile, kind.value, antialias),
            regions[boxes[index]],
        )
    chunks = [tuple(part.length for part in each) for each in axes]
    return lazy_results(name, tasks, [array], [(result, chunks, makers)])
