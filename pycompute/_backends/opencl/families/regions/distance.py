"""The distance transform: heights along the columns, then sites from coarse to fine."""

from typing import Any

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I32, U16, U32

STRIP_ROWS = 32
FAN_BITS = 3  # a larger fan has fewer levels, but each tries more columns
FAN = 1 << FAN_BITS


@launcher("distance_transform")
def distance_transform(job: Job) -> None:
    mask, out = as_rows(job.inputs[0]), as_rows(job.outputs[0])
    height, width = mask.shape
    strips = -(-height // STRIP_ROWS)
    zeros, outer = job.scratch((strips, width), U32), job.scratch((2, strips, width), I32)
    heights, sites = job.scratch(mask.shape, U16), job.scratch((height, -(-width // FAN)), U16)

    def launch(name: str, args: list[Any], size: tuple[int, int], group: tuple[int, int]) -> None:
        job.launch("regions/distance.cl", name, args, size, group, any_group=True, FAN=FAN)

    pixels = [mask, mask.dtype.itemsize]
    launch("mark_zeros", [*pixels, zeros, width, height], (width, strips), (128, 1))
    launch("carry_zeros", [zeros, outer, width, strips], (width, 2), (64, 1))
    launch("find_heights", [zeros, outer, heights, width, height], (width, strips), (128, 1))
    rows = [heights, sites, width, height]
    for bits in reversed(range(FAN_BITS, (width - 1).bit_length(), FAN_BITS)):
        across = -(-width // (1 << bits))
        launch("find_sites", [*rows, bits, bits + FAN_BITS], (across, height), (FAN, 16))
    launch("write_distances", [*rows, out], (width, height), (64, 4))
