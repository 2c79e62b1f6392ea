"""FAST's maps, and lists of the places of a map."""

from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32, I64, U32

MOST_PARTS = 1024  # each also reads the counts of all the others
LEAST_RUN = 16
BINS = 256
RANK_OF_INFINITY = 0x7F800000


@launcher("fast_strengths", "fast_peaks")
def fast_map(job: Job) -> None:
    src, (height, width) = as_rows(job.inputs[0]), job.outputs[0].shape
    args = [src, job.outputs[0], width, height, scalar(job.attributes["threshold"], I64)]
    job.launch("features/fast.cl", job.primitive, args, (width, height), (64, 4), any_group=True)


@launcher("list_above")
def list_above(job: Job) -> None:
    (scores,), (points, values, total) = job.inputs, job.outputs
    items, capacity = job.folding_items, values.size
    run = max(-(-scores.size // (MOST_PARTS * items)), LEAST_RUN)
    parts = max(-(-scores.size // (run * items)), 1)
    bins, counts = job.scratch((parts, BINS), U32), job.scratch((parts, 3), I64)
    bounds = scalar(job.attributes["least"], I64), RANK_OF_INFINITY if scores.dtype == F32 else 255
    cuts = job.scratch((scores.dtype.itemsize, 2), I64)
    shared = [scores, max(scores.shape[1], 1), scores.size, run, *bounds, capacity, cuts]

    def launch(name: str, groups: int, *args: Any) -> None:
        defines: dict[str, Any] = {"T": scores.dtype, "ITEMS": items}
        job.launch(
            "features/list.cl", name, [*shared, *args], (groups * items,), (items,), **defines
        )

    for byte in range(scores.dtype.itemsize):
        launch("tally", parts, byte, bins)
        launch("narrow", 1, byte, bins, parts)
    launch("count", parts, counts)
    launch("write_list", parts, counts, job.attributes["step"], points, values, total)
