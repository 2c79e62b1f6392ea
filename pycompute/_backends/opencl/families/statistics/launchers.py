"""Counts, sums and extremes of whole images."""

import math
from collections.abc import Sequence
from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.families.statistics.tallies import clear_totals, count_slots
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._graph.tensors import BOOL, F64, I16, I64, U32

PACK_BYTES = 16  # of each channel
USUAL_PARTS = 2048
SEARCHED_PARTS = 512  # fewer, since each reads the extremes of all the others
LEAST_ITEM_PACKS, MOST_PART_PACKS = 4, 2**24  # a part's counts fit 32 bits
TALLIED_PARTS = 512  # fewer, since each adds its tallies to the same totals
MOST_COLUMN_VALUES = 2**31  # give or take a part, so that its totals fit 32 bits
EXTREME_WORDS, MOMENT_WORDS = 3, 5
MOST_PACKED_CHANNELS = 4  # a work-item keeps something for each in its registers
CHANNEL_ITEMS = 2**16  # that share an image with more
MOST_COUNTS_OF_AN_ITEM = 16  # that it sums for a bin, before a group is quicker
LEVELS, WORD_LEVELS = 256, 65536


def _element(src: ArrayRef) -> dict[str, Any]:
    """The defines of statistics/values.cl."""
    return {"T": src.dtype, "TRUTH": src.dtype == BOOL}


class _Parts:
    """An image as statistics/parts.cl cuts it, and the launches of one file's kernels for it."""

    def __init__(self, job: Job, file: str, src: ArrayRef, parts: int, **defines: Define) -> None:
        height, width = src.shape[:2]
        self._job, self.file, self._items = job, f"statistics/{file}.cl", job.folding_items
        self.defines: dict[str, Any] = {**_element(src), "CHANNELS": channels_of(src), **defines}
        self.defines["ITEMS"] = self._items
        packs = height * -(-width * src.dtype.itemsize // PACK_BYTES)
        steps = max(-(-packs // (parts * self._items)), LEAST_ITEM_PACKS)
        part_packs = min(steps * self._items, MOST_PART_PACKS)
        self.count = -(-packs // part_packs)
        self._image = as_rows(src), width, height, part_packs

    def launch(self, name: str, groups: int, args: Sequence[Any]) -> None:
        items = self._items
        self._job.launch(self.file, name, args, (groups * items,), (items,), **self.defines)

    def launch_each(self, name: str, *args: Any) -> None:
        """A group for each part."""
        self.launch(name, self.count, [*self._image, *args])


def _fill_bins(job: Job, parts: _Parts, counts: ArrayRef, ends: Sequence[Any]) -> None:
    out = job.outputs[0]
    args = [counts, counts.shape[1], out, out.size, *scalars(ends, I64)]
    if counts.shape[0] == LEVELS or counts.size > out.size * MOST_COUNTS_OF_AN_ITEM:
        parts.launch("fill_bins", out.size, args)
    else:
        grid = (out.size,), (256,)
        job.launch(parts.file, "fill_narrow_bins", args, *grid, any_group=True, **parts.defines)


def _count_bytes(job: Job) -> None:
    usual = 1 if job.on_cpu else 16
    fitting = [(n,) for n in (usual, 8, 32, 4, 1) if n * LEVELS * 4 < job.device.local_bytes]
    (copies,) = job.choose("copies", fitting[0], fitting)
    parts = _Parts(job, "histogram", as_rows(job.inputs[0]), USUAL_PARTS, COPIES=copies)
    counts = job.scratch((LEVELS, parts.count), U32)
    parts.launch_each("count_levels", counts)
    _fill_bins(job, parts, counts, [job.attributes["low"], job.attributes["high"]])


def _count_words(job: Job) -> None:
    src, out, slots = as_rows(job.inputs[0]), job.outputs[0], count_slots(job, WORD_LEVELS)
    parts = _Parts(job, "histogram", src, TALLIED_PARTS, SLOTS=slots)
    columns = 1 + src.size // MOST_COLUMN_VALUES
    counts, is_float = job.scratch((WORD_LEVELS, columns), U32), src.dtype.kind == "f"
    ends = [job.attributes["low"], job.attributes["high"]]
    clear_totals(job, parts.file, counts, **parts.defines)
    bounds = scalars(ends, F64 if is_float else I64)
    parts.launch_each("tally_levels", counts, columns, out.size, *bounds)
    levels = (0, out.size) if is_float else [end + 32768 * (src.dtype == I16) for end in ends]
    _fill_bins(job, parts, counts, levels)


@launcher("histogram")
def histogram(job: Job) -> None:
    (_count_bytes if job.inputs[0].dtype.itemsize == 1 else _count_words)(job)


@launcher("mean_stddev")
def mean_stddev(job: Job) -> None:
    job.require_float64()
    src, channels = job.inputs[0], channels_of(job.inputs[0])
    is_packed = channels <= MOST_PACKED_CHANNELS
    parts = _Parts(job, "mean_stddev", src if is_packed else as_rows(src), USUAL_PARTS)
    height, width = src.shape[:2]
    columns = min(-(-math.isqrt(CHANNEL_ITEMS) // channels), width)
    rows = min(-(-CHANNEL_ITEMS // (columns * channels)), height)
    count = parts.count if is_packed else rows * columns
    moments = job.scratch((channels, count * MOMENT_WORDS), I64)
    if is_packed:
        parts.launch_each("survey", moments)
    else:
        args = [as_rows(src), width, height, channels, columns, rows, moments]
        grid = (columns * channels, rows), (256, 1)
        job.launch(parts.file, "survey_channel", args, *grid, any_group=True, **parts.defines)
    parts.launch("conclude", channels, [moments, count, *job.outputs])


@launcher("min_max_location")
def min_max_location(job: Job) -> None:
    src, channels = as_rows(job.inputs[0]), channels_of(job.inputs[0])
    parts = _Parts(job, "extremes", src, SEARCHED_PARTS)
    extremes = job.scratch((2, parts.count * EXTREME_WORDS), I64)
    parts.launch_each("survey", extremes)
    for side in range(2):
        value, points, count = job.outputs[side::2]
        listed = points if points.ndim == 2 else points.broadcast_to((1, 2))
        parts.launch_each("locate", extremes, side, value, listed, listed.shape[0], count, channels)


@launcher("integral")
def integral(job: Job) -> None:
    src, out, items = as_rows(job.inputs[0]), as_rows(job.outputs[0]), job.folding_items
    height, length = src.shape
    band_rows = 2 * math.isqrt(height)  # each band also sums the totals of those above it
    bands = -(-height // band_rows)
    totals = job.scratch((bands - 1, length), out.dtype)
    file, channels = "statistics/integral.cl", channels_of(job.inputs[0])
    defines: dict[str, Any] = {**_element(src), "SUM": out.dtype, "ITEMS": items}
    is_packed = channels <= MOST_PACKED_CHANNELS
    defines["CHANNELS"] = channels if is_packed else 1
    for name, args, rows in (
        ("sum_bands", [src, totals, length, bands - 1, band_rows], bands - 1),
        ("sum_down", [src, totals, out, length, height, band_rows], bands),
    ):
        job.launch(file, name, args, (length, rows), (256, 1), any_group=True, **defines)
    if is_packed:
        job.launch(file, "sum_across", [out, length], (height * items,), (items,), **defines)
    else:
        grid = (height * channels * items,), (items,)
        job.launch(file, "sum_across_channel", [out, length, channels], *grid, **defines)
