"""Canny's edges, in three launches however they wind."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I32, U32

FILE = "features/canny.cl"
TILE_WIDTH, TILE_HEIGHT = 62, 14  # with their neighbours, 64 by 16
MAX_PIXELS = 2**32 - 1  # each has a 32-bit label


@launcher("canny")
def canny(job: Job) -> None:
    src, out = as_rows(job.inputs[0]), as_rows(job.outputs[0])
    if src.size > MAX_PIXELS:
        raise ValueError(f"src has {src.size} pixels; the most on a device is {MAX_PIXELS}")
    height, width = src.shape
    items = job.folding_items
    defines = {"SIZE": job.attributes["size"], "ITEMS": items}
    defines |= {"TILE_WIDTH": TILE_WIDTH, "TILE_HEIGHT": TILE_HEIGHT}
    shared = [out, job.scratch((src.size + 1,), U32), width, height]
    options = scalars((job.attributes[name] for name in ("squared", "low", "high")), I32)
    tiles = -(-width // TILE_WIDTH) * -(-height // TILE_HEIGHT)
    job.launch(FILE, "find_ridges", [src, *shared, *options], (tiles * items,), (items,), **defines)
    for name in ("join_weak", "settle_weak"):
        job.launch(FILE, name, shared, (tiles * items,), (items,), **defines)
