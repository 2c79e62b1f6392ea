"""Numbering the regions of a mask from the outlines of its chunks, as one machine would.

A piece is a region of one chunk, and has a label there. Its rank counts the pieces of all chunks
from 1, in the order of their first pixels. A region takes its place from its least piece, and its
other pieces are dropped from the count.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.integer[Any]]

TOP, BOTTOM, LEFT, RIGHT = range(4)
MAX_REGIONS = 2**31 - 1


class Outline(NamedTuple):
    begun: Integers  # how many pieces begin above each row, and at last how many in all
    sides: tuple[Integers, ...]  # the labels along them


def outline_of(labels: Integers) -> Outline:
    begun = np.maximum.accumulate(np.append(0, labels.max(axis=1)))
    sides = labels[0], labels[-1], labels[:, 0], labels[:, -1]
    return Outline(begun, tuple(side.copy() for side in sides))


class Renumbering(NamedTuple):
    """What a chunk needs to know of all the others."""

    begun: Integers
    earlier: Integers  # how many regions begin before each of its rows does
    dropped: Integers  # labels of pieces
    joined: Integers  # the labels of their regions

    def table(self) -> Integers:
        """The label in the whole mask, for each label in the chunk."""
        counted = np.ones(self.begun[-1] + 1, bool)
        counted[0] = counted[self.dropped] = False
        labels = np.cumsum(counted)
        labels[1:] += np.repeat(self.earlier - labels[self.begun[:-1]], np.diff(self.begun))
        labels[self.dropped] = self.joined
        return labels.astype(np.int32)


class Ranked:
    """A chunk's outline, given how many pieces begin before each of its rows does."""

    def __init__(self, outline: Outline, earlier: Integers) -> None:
        self.outline, self.earlier = outline, earlier

    def ranks(self, labels: Integers) -> Integers:
        rows = np.searchsorted(self.outline.begun, labels) - 1
        return np.where(labels, self.earlier[rows] + labels - self.outline.begun[rows], 0)


def _ranked(grid: Sequence[Sequence[Outline]]) -> Iterator[list[Ranked]]:
    above = 0
    for band in grid:
        counts = np.stack([np.diff(outline.begun) for outline in band], axis=1)
        earlier = above + np.cumsum(counts).reshape(counts.shape) - counts
        yield list(map(Ranked, band, earlier.T))
        above += counts.sum()


def _contacts(lines: Sequence[Sequence[Ranked]], sides: Sequence[int], corners: bool) -> Any:
    """The pairs of ranks that touch across the seams between lines of chunks."""
    pairs = [np.empty((2, 0), np.int64)]
    for neighbours in pairwise(lines):
        a, b = (
            np.concatenate([chunk.ranks(chunk.outline.sides[side]) for chunk in line])
            for line, side in zip(neighbours, sides, strict=True)
        )
        for each in [(a, b), (a[1:], b[:-1]), (a[:-1], b[1:])] if corners else [(a, b)]:
            both = np.stack(each)
            pairs.append(both[:, both.all(axis=0) & np.diff(both, prepend=0).any(axis=0)])
    return np.concatenate(pairs, axis=1)


def _least_connected(pairs: Integers) -> tuple[Integers, Integers]:
    """The ranks that are connected to a lesser one, in order, and the least for each."""
    ranks, places = np.unique(pairs.ravel(), return_inverse=True)
    links, roots = places.reshape(2, -1), np.arange(len(ranks))
    while links.size:  # any two rounds at least halve the sets that still have a link
        np.minimum.at(roots, links.max(axis=0), links.min(axis=0))
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
        links = roots[links]
        links = links[:, links[0] != links[1]]
    is_joined = ranks[roots] != ranks
    return ranks[is_joined], ranks[roots[is_joined]]


def renumber(
    connectivity: int, grid: Sequence[Sequence[Outline]]
) -> tuple[list[Renumbering], NDArray[np.int64]]:
    """For each chunk in raster order; and the number of regions."""
    bands, corners = list(_ranked(grid)), connectivity == 8
    down = _contacts(bands, (BOTTOM, TOP), corners)
    across = _contacts(list(zip(*bands, strict=True)), (RIGHT, LEFT), corners)
    dropped, least = _least_connected(np.concatenate([down, across], axis=1))

    def dropped_up_to(ranks: Integers) -> Integers:
        return np.searchsorted(dropped, ranks, "right")

    def renumbering(chunk: Ranked) -> Renumbering:
        labels = np.unique(np.concatenate(chunk.outline.sides))
        ranks = chunk.ranks(labels)
        places = dropped_up_to(ranks - 1)
        is_dropped = places < dropped_up_to(ranks)
        joined = least[places[is_dropped]]
        earlier = chunk.earlier - dropped_up_to(chunk.earlier)
        return Renumbering(
            chunk.outline.begun, earlier, labels[is_dropped], joined - dropped_up_to(joined)
        )

    count = sum(int(outline.begun[-1]) for band in grid for outline in band) - len(dropped)
    if count > MAX_REGIONS:
        raise ValueError(f"mask has {count} regions; the most is {MAX_REGIONS}")
    return [renumbering(chunk) for band in bands for chunk in band], np.array(count, np.int64)
