"""`label` and `regions` across chunks. Each is labelled alone, and `seams` joins the pieces."""

import itertools
import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from dask.array.core import Array, stack
from dask.base import tokenize
from numpy.typing import NDArray

from pycompute._backends.dask.regions import Key, Tasks, gather, lazy_results, spans_of
from pycompute._backends.dask.seams import Outline, Renumbering, outline_of, renumber
from pycompute._backends.dask.steps import Step
from pycompute._graph.tensors import Shape
from pycompute._ops.regions.components import label, regions

_stack: Callable[..., Array] = stack


class Chunks:
    """The tasks that cut images of one size alike, in raster order."""

    def __init__(self, step: Step, images: Sequence[Array]) -> None:
        self.connectivity = int(step.options.get("connectivity", 8))
        sources = [(each.name, each.chunks) for each in images]
        self.token = tokenize(step.name, step.options.get("connectivity"), sources)
        self.spans = [max((spans_of(each.chunks[k]) for each in images), key=len) for k in (0, 1)]
        self.boxes = list(itertools.product(*self.spans))
        self.tasks: Tasks = {}

    def surveys(self, survey: Any, images: Sequence[Array]) -> tuple[Key, list[Key]]:
        """`survey` gives a chunk's outline and one more thing.

        Returns the key of `renumber`'s result, and that of each chunk's other thing.
        """
        parts = []
        for number, image in enumerate(images):
            boxes = [(*box, *[(0, 1)] * (image.ndim - 2)) for box in self.boxes]
            parts.append(gather(image, boxes, f"{number}-{self.token}", self.tasks).values())
        outlines, others = [], []
        for number, (box, *keys) in enumerate(zip(self.boxes, *parts, strict=True)):
            origin = box[1][0], box[0][0]
            function = partial(survey, self.connectivity, origin)
            both = self.add("survey", number, function, *map(self.tasks.pop, keys))
            outlines.append(self.add("outline", number, getitem, both, 0))
            others.append(self.add("kept", number, getitem, both, 1))
        across = len(self.spans[1])
        grid = [outlines[start : start + across] for start in range(0, len(outlines), across)]
        return self.add("seams", 0, partial(renumber, self.connectivity), grid), others

    def add(self, name: str, number: int, *task: Any) -> Key:
        key = f"{name}-{self.token}", number
        self.tasks[key] = task
        return key


class Packed(NamedTuple):
    """A chunk of the mask while it waits for the others, in at most a bit for each pixel."""

    shape: Shape
    bits: bytes


def _pack(connectivity: int, origin: Shape, mask: NDArray[Any]) -> tuple[Outline, Packed]:
    labels = label(mask.reshape(mask.shape[:2]), connectivity=connectivity).labels
    return outline_of(labels), Packed(mask.shape, zlib.compress(np.packbits(mask).tobytes(), 1))


def _paint(connectivity: int, packed: Packed, renumbering: Renumbering) -> tuple[NDArray[Any]]:
    bits = np.frombuffer(zlib.decompress(packed.bits), np.uint8)
    mask = np.unpackbits(bits, count=math.prod(packed.shape)).reshape(packed.shape)
    return (renumbering.table()[label(mask, connectivity=connectivity).labels],)


def _renumbering_of(number: int, numbered: Any) -> Any:
    return numbered[0][number]


def run_label(step: Step, mask: Array) -> list[Any]:
    if not mask.size:
        return [np.zeros(each.shape, each.dtype) for each in step.outputs]
    if mask.ndim == 4:
        items = [run_label(step, item) for item in mask]
        return list(map(_stack, zip(*items, strict=True)))
    chunks = Chunks(step, [mask])
    numbered, packed = chunks.surveys(_pack, [mask])
    sizes = [tuple(stop - start for start, stop in each) for each in chunks.spans]
    sizes += [(1,)] * (mask.ndim - 2)
    painted = {}
    for number, index in enumerate(np.ndindex(*map(len, sizes))):
        own = chunks.add("renumbering", number, partial(_renumbering_of, number), numbered)
        paint = partial(_paint, chunks.connectivity)
        painted[index] = chunks.add("label", number, paint, packed[number], own)
    labels, count = step.outputs
    results = [(labels, sizes, painted), (count, [], {(): numbered})]
    return lazy_results(f"label-{chunks.token}", chunks.tasks, [mask], results)


class Pieces(NamedTuple):
    area: NDArray[np.int64]
    starts: NDArray[np.int64]  # of the boxes
    stops: NDArray[np.int64]
    coordinates: NDArray[np.int64]  # summed over the pixels, as is the intensity
    intensity: NDArray[np.float64] | None


def _measure(
    connectivity: int, origin: Shape, mask: NDArray[Any], intensity: NDArray[Any] | None = None
) -> tuple[Outline, Pieces]:
    """Sums of integers are rounded back to what they were, so no quotient depends on the chunks."""
    labels = label(mask.reshape(mask.shape[:2]), connectivity=connectivity).labels
    found = regions(mask, intensity, connectivity=connectivity)
    area, starts, sums = found.area, found.box[:, :2] + origin, None
    coordinates = np.rint(found.centroid * area[:, None]).astype(np.int64) + area[:, None] * origin
    if intensity is not None:
        sums = found.mean * area if intensity.dtype.kind == "f" else np.rint(found.mean * area)
    return outline_of(labels), Pieces(area, starts, starts + found.box[:, 2:], coordinates, sums)


def _merge(rows: int | None, numbered: Any, chunks: Sequence[Pieces]) -> tuple[Any, ...]:
    renumberings, total = numbered
    length = int(total) if rows is None else rows
    area, intensity = np.zeros(length, np.int64), np.zeros(length)
    stops, coordinates = np.zeros((2, length, 2), np.int64)
    starts = np.full_like(stops, np.iinfo(np.int64).max)
    merges = (np.add, np.minimum, np.maximum, np.add, np.add)
    with np.errstate(invalid="ignore", over="ignore"):
        for renumbering, pieces in zip(renumberings, chunks, strict=True):
            places = renumbering.table()[1:] - 1
            listed = places < length
            merged = area, starts, stops, coordinates, intensity
            for merge, whole, part in zip(merges, merged, pieces, strict=True):
                if part is not None:
                    merge.at(whole, places[listed], part[listed])
    starts[total:] = 0
    box, pixels = np.hstack([starts, stops - starts]).astype(np.int32), np.maximum(area, 1)
    means = [] if chunks[0].intensity is None else [intensity / pixels]
    return area, box, coordinates / pixels[:, None], *means, total


def run_regions(step: Step, arrays: Sequence[Array], *, unlimited: bool = False) -> list[Any]:
    """Without a limit, the lists have an unknown length."""
    mask = step.args[0] if step.args else step.options["mask"]
    images = arrays if step.inputs[0] is mask else arrays[::-1]
    rows = None if unlimited else step.outputs[0].shape[0]
    if not mask.size:
        shapes = [(rows or 0, *each.shape[1:]) if each.ndim else () for each in step.outputs]
        return list(map(np.zeros, shapes, (each.dtype for each in step.outputs)))
    chunks = Chunks(step, images)
    numbered, pieces = chunks.surveys(_measure, images)
    name = f"regions-{tokenize(chunks.token, rows)}"
    chunks.tasks[name, 0] = partial(_merge, rows), numbered, pieces
    results = []
    for tensor in step.outputs:
        sizes: list[Any] = [(length,) for length in tensor.shape]
        if unlimited and sizes:
            sizes[0] = (math.nan,)
        results.append((tensor, sizes, {(0,) * tensor.ndim: (name, 0)}))
    return lazy_results(name, chunks.tasks, images, results)
