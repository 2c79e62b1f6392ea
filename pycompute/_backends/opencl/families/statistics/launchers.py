"""Counts, sums and extremes of whole images."""

import math
from collections.abc import Sequence
from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import I64, U32

PACK_BYTES = 16  # of each channel
USUAL_PARTS = 2048
SEARCHED_PARTS = 512  # fewer, since each reads the extremes of all the others
LEAST_ITEM_PACKS, MOST_PART_PACKS = 4, 2**24  # a part's counts fit 32 bits
RECORD_WORDS = 3  # of a part's moments or extreme
LEVELS = 256


class _Parts:
    """An image as statistics/parts.cl cuts it, and the launches of one file's kernels for it."""

    def __init__(self, job: Job, file: str, src: ArrayRef, parts: int, **defines: Define) -> None:
        height, width = src.shape[:2]
        self._job, self._file, self._items = job, f"statistics/{file}.cl", job.folding_items
        self._defines: dict[str, Any] = {"T": src.dtype, "CHANNELS": channels_of(src), **defines}
        packs = height * -(-width * src.dtype.itemsize // PACK_BYTES)
        steps = max(-(-packs // (parts * self._items)), LEAST_ITEM_PACKS)
        part_packs = min(steps * self._items, MOST_PART_PACKS)
        self.count = -(-packs // part_packs)
        self._image = as_rows(src), width, height, part_packs

    def launch(self, name: str, groups: int, args: Sequence[Any]) -> None:
        items = self._items
        self._job.launch(
            self._file, name, args, (groups * items,), (items,), ITEMS=items, **self._defines
        )

    def launch_each(self, name: str, *args: Any) -> None:
        """A group for each part."""
        self.launch(name, self.count, [*self._image, *args])


@launcher("histogram")
def histogram(job: Job) -> None:
    usual = 1 if job.on_cpu else 16
    fitting = [(n,) for n in (usual, 8, 32, 4, 1) if n * LEVELS * 4 < job.device.local_bytes]
    (copies,) = job.choose("copies", fitting[0], fitting)
    parts = _Parts(job, "histogram", as_rows(job.inputs[0]), USUAL_PARTS, COPIES=copies)
    counts, out = job.scratch((LEVELS, parts.count), U32), job.outputs[0]
    parts.launch_each("count_levels", counts)
    span = scalars([job.attributes["low"], job.attributes["high"]], I64)
    parts.launch("fill_bins", out.size, [counts, parts.count, out, out.size, *span])


@launcher("mean_stddev")
def mean_stddev(job: Job) -> None:
    job.require_float64()
    src = job.inputs[0]
    parts, channels = _Parts(job, "mean_stddev", src, USUAL_PARTS), channels_of(src)
    moments = job.scratch((channels, parts.count * RECORD_WORDS), I64)
    parts.launch_each("survey", moments)
    parts.launch("conclude", channels, [moments, parts.count, *job.outputs])


@launcher("min_max_location")
def min_max_location(job: Job) -> None:
    parts = _Parts(job, "extremes", job.inputs[0], SEARCHED_PARTS)
    extremes = job.scratch((2, parts.count * RECORD_WORDS), I64)
    parts.launch_each("survey", extremes)
    for side in range(2):
        value, points, count = job.outputs[side::2]
        listed = points if points.ndim == 2 else points.broadcast_to((1, 2))
        parts.launch_each("locate", extremes, side, value, listed, listed.shape[0], count)


@launcher("integral")
def integral(job: Job) -> None:
    src, out, items = as_rows(job.inputs[0]), as_rows(job.outputs[0]), job.folding_items
    height, length = src.shape
    band_rows = 2 * math.isqrt(height)  # each band also sums the totals of those above it
    bands = -(-height // band_rows)
    totals = job.scratch((bands - 1, length), out.dtype)
    file, channels = "statistics/integral.cl", channels_of(job.inputs[0])
    defines: dict[str, Any] = {"T": src.dtype, "SUM": out.dtype}
    defines |= {"CHANNELS": channels, "ITEMS": items}
    for name, args, rows in (
        ("sum_bands", [src, totals, length, bands - 1, band_rows], bands - 1),
        ("sum_down", [src, totals, out, length, height, band_rows], bands),
    ):
        job.launch(file, name, args, (length, rows), (256, 1), any_group=True, **defines)
    job.launch(file, "sum_across", [out, length], (height * items,), (items,), **defines)
