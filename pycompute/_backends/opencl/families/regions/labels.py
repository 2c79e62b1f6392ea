"""`label` and `regions`, in a fixed number of launches however the regions wind."""

from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32, F64, I16, I32, U8, U16, U32
from pycompute._ops.regions.masks import check_pixel_count

WORD_BITS = 32
RECORD_WORDS = 15
INTENSITY_KINDS = {U8: 1, U16: 2, I16: 3, F32: 4, F64: 5}  # as in measure.cl
LABEL, MEASURE = "regions/label.cl", "regions/measure.cl"


def _launch(job: Job, file: str, name: str, args: list[Any], items: int) -> None:
    job.launch(file, name, args, (items,), (job.folding_items,), ITEMS=job.folding_items)


def _number_regions(job: Job) -> tuple[list[Any], int]:
    """Writes their count to the last output. Returns `SEGMENTS`, and how many words those have."""
    mask = as_rows(job.inputs[0])
    check_pixel_count(mask.shape)
    height, width = mask.shape
    words = height * -(-width // WORD_BITS)
    groups = -(-words // job.folding_items)
    bits, nodes, counts = (job.scratch((n,), U32) for n in (words, height * -(-width // 2), groups))
    segments = [bits, nodes, width, height]
    _launch(job, LABEL, "pack", [*segments, mask, mask.dtype.itemsize], words)
    _launch(job, LABEL, "join", [*segments, scalar(job.attributes["connectivity"], I32)], words)
    _launch(job, LABEL, "count_roots", [*segments, counts], words)
    _launch(job, LABEL, "sum_counts", [counts, groups, job.outputs[-1]], 1)
    _launch(job, LABEL, "number_roots", [*segments, counts], words)
    return segments, words


@launcher("label")
def label(job: Job) -> None:
    (segments, _), labels = _number_regions(job), as_rows(job.outputs[0])
    args, size = [*segments, labels], labels.shape[::-1]
    job.launch(LABEL, "paint", args, size, (64, 4), any_group=True, ITEMS=job.folding_items)


@launcher("regions")
def regions(job: Job) -> None:
    job.require_float64()
    segments, words = _number_regions(job)
    # Without an intensity, the mask and the total stand for it and the mean, and are not touched.
    intensity, (area, box, centroid, mean, *_) = as_rows(job.inputs[-1]), job.outputs
    kind = INTENSITY_KINDS[intensity.dtype] if len(job.inputs) > 1 else 0
    records = [job.scratch((area.size * RECORD_WORDS,), U32), area.size, kind]
    _launch(job, MEASURE, "clear_records", records, area.size * RECORD_WORDS)
    if intensity.dtype.kind == "f":
        _launch(job, MEASURE, "find_exponents", [*segments, *records, intensity], words)
    _launch(job, MEASURE, "add_segments", [*segments, *records, intensity], words)
    _launch(job, MEASURE, "write_regions", [*records, area, box, centroid, mean], area.size)
