"""The bilateral filter."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows, channels_of
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I32, U8

MOST_HELD = 16  # channels, whose sums a work-item keeps in registers


@launcher("bilateral")
def bilateral(job: Job) -> None:
    assert job.dtype is not None
    (source,), (rows, columns) = job.inputs, job.window[:2]
    channels = channels_of(source)
    held = min(channels, MOST_HELD)
    names = ("limit", "gain", "trim", "falloff") if job.dtype == U8 else ("scale", "falloff")
    numbers = scalars([job.attributes[n] for n in names], I32 if job.dtype == U8 else job.dtype)
    box = rows.start, rows.stop, columns.start, columns.stop
    radius = np.int32(job.attributes["radius"])
    job.launch(
        "filters/bilateral.cl",
        "bilateral",
        [as_rows(source), as_rows(job.outputs[0]), *source.shape[:2], *box, radius, *numbers],
        (columns.stop - columns.start, rows.stop - rows.start, -(-channels // held)),
        (32, 8, 1),
        any_group=True,
        PIXEL=source.dtype,
        WORKING=job.dtype,
        CHANNELS=channels,
        HELD=held,
    )
