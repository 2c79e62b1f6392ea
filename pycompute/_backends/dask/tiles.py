"""The graph that runs a group of local steps tile by tile."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array, from_array
from dask.base import tokenize

from pycompute._backends.dask.axes import Axis, Cut, Side
from pycompute._backends.dask.regions import (
    Box,
    Key,
    Tasks,
    edges_of,
    gather,
    lazy_results,
    slices_of,
)
from pycompute._backends.dask.steps import Step
from pycompute._backends.dask.task import TileTask
from pycompute._graph.tensors import Tensor
from pycompute._pycompute import constant

_from_array: Callable[..., Array] = from_array


class Part(NamedTuple):
    """A tile's share of one axis, and what it reads for that."""

    start: int
    stop: int
    first: int
    last: int

    def kept(self, stride: int) -> tuple[int, int]:
        """Its share of a result, counted in what it computes."""
        return -((self.first - self.start) // stride), -((self.first - self.stop) // stride)


def _parts(axis: Axis, chunkings: Sequence[Sequence[int]]) -> list[Part]:
    """Those of the input with the most chunks, but none so short that it is mostly halo."""
    finest = max((sorted(set(edges_of(each))) for each in chunkings), key=len, default=[])
    least, edges = max(axis.halo, axis.granule), [0]
    for edge in finest:
        if edges[-1] + least <= edge <= axis.length - least:
            edges.append(edge)
    return [
        Part(
            start,
            stop,
            max(start - axis.halo, 0) // axis.granule * axis.granule,
            min(-(-(stop + axis.halo) // axis.granule) * axis.granule, axis.length),
        )
        for start, stop in itertools.pairwise([*edges, axis.length])
    ]


class Grid:
    """The tiles, each of which is the index of a part for each axis that is cut."""

    def __init__(self, cuts: dict[Side, Cut], arrays: dict[Tensor, Any]) -> None:
        chunkings: dict[Axis, list[Sequence[int]]] = {}
        for tensor, array in arrays.items():
            for side, chunks in enumerate(array.chunks if isinstance(array, Array) else ()):
                if (tensor, side) in cuts:
                    chunkings.setdefault(cuts[tensor, side].axis, []).append(chunks)
        parts = {axis: _parts(axis, each) for axis, each in chunkings.items()}
        self.parts = {axis: each for axis, each in parts.items() if len(each) > 1}
        self._cuts = {side: cut for side, cut in cuts.items() if cut.axis in self.parts}

    def tiles(self) -> list[dict[Axis, int]]:
        indices = itertools.product(*(range(len(each)) for each in self.parts.values()))
        return [dict(zip(self.parts, index, strict=True)) for index in indices]

    def cuts(self, tensor: Tensor) -> list[Cut | None]:
        return [self._cuts.get((tensor, side)) for side in range(tensor.ndim)]

    def read(self, tensor: Tensor, tile: dict[Axis, int]) -> Box:
        return tuple(
            self.parts[cut.axis][tile[cut.axis]][2:] if cut else (0, length)
            for cut, length in zip(self.cuts(tensor), tensor.shape, strict=True)
        )

    def kept(self, tensor: Tensor, tile: dict[Axis, int]) -> Box:
        return tuple(
            self.parts[cut.axis][tile[cut.axis]].kept(cut.stride) if cut else (0, length)
            for cut, length in zip(self.cuts(tensor), tensor.shape, strict=True)
        )

    def index(self, tensor: Tensor, tile: dict[Axis, int]) -> Key:
        return tuple(tile[cut.axis] if cut else 0 for cut in self.cuts(tensor))

    def chunks(self, tensor: Tensor) -> list[tuple[int, ...]]:
        spans = [
            [part.kept(cut.stride) for part in self.parts[cut.axis]] if cut else [(0, length)]
            for cut, length in zip(self.cuts(tensor), tensor.shape, strict=True)
        ]
        return [tuple(stop - start for start, stop in each) for each in spans]


def as_lazy(array: Any, chunks: Any = -1) -> Array:
    """`chunks` is for an array that is in memory."""
    return array if isinstance(array, Array) else _from_array(np.asarray(array), chunks)


def run_in_tiles(
    label: str,
    steps: Sequence[Step],
    cuts: dict[Side, Cut],
    arrays: dict[Tensor, Any],
    outputs: Sequence[Tensor],
) -> list[Array]:
    """`arrays` are the steps' inputs. Each output has every axis that is cut."""
    grid = Grid(cuts, arrays)
    lazy, fixed = {}, {}
    for tensor, array in arrays.items():
        if isinstance(array, Array) or any(grid.cuts(tensor)):
            lazy[tensor] = as_lazy(array, tuple(grid.chunks(tensor)))
        else:
            fixed[tensor] = constant(array)
    program = TileTask(steps, list(lazy), fixed, outputs)
    token = tokenize(label, program, [(each.name, each.chunks) for each in lazy.values()])
    name, program_key = f"{label}-{token}", f"program-{token}"
    tasks: Tasks = {program_key: program}
    tiles = grid.tiles()
    regions = {
        tensor: gather(array, (grid.read(tensor, tile) for tile in tiles), f"{i}-{token}", tasks)
        for i, (tensor, array) in enumerate(lazy.items())
    }
    makers: dict[Tensor, dict[Key, Key]] = {tensor: {} for tensor in outputs}
    for number, tile in enumerate(tiles):
        kept = [grid.kept(tensor, tile) for tensor in outputs]
        parts = [keys[grid.read(tensor, tile)] for tensor, keys in regions.items()]
        # A region that no other tile reads is put together in this task, and never stored.
        for place, keys in enumerate(regions.values()):
            if len(keys) == len(tiles):
                parts[place] = tasks.pop(parts[place])
        tasks[name, number] = partial(_run_tile, kept), program_key, *parts
        for tensor in outputs:
            makers[tensor][grid.index(tensor, tile)] = name, number
    results = [(tensor, grid.chunks(tensor), makers[tensor]) for tensor in outputs]
    return lazy_results(name, tasks, list(lazy.values()), results)


def _run_tile(kept: Sequence[Box], program: TileTask, *parts: Any) -> tuple[Any, ...]:
    results = program.run(*parts)
    return tuple(result[slices_of(box)] for result, box in zip(results, kept, strict=True))
