"""Pooling regions of images into grids of bins."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job


@launcher("align_regions", "pool_regions")
def pool_regions(job: Job) -> None:
    images, out, settings = job.inputs[0], job.outputs[0], job.attributes
    job.launch(
        "nn/regions.cl",
        "pool_regions",
        [
            *(*job.inputs, out, *images.shape, *out.shape[:3]),
            *(settings["samples"], settings["takes_maximum"]),
            *scalars([settings[name] for name in ("scale", "shift", "least_length")], out.dtype),
        ],
        (out.shape[3], out.size // out.shape[3]),
        (64, 4),
        any_group=True,
        T=out.dtype,
        ALIGNS=job.primitive == "align_regions",
    )
