"""Replacing values through a table."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.job import Job

ELEMENTS_OF_AN_ITEM = 4


@launcher("lookup")
def lookup(job: Job) -> None:
    """Entries move as integer words, so that any dtype works on any device."""
    (x, table), out = job.inputs, job.outputs[0][job.window]
    word = np.dtype(f"u{table.dtype.alignment}")
    words = table.size // table.shape[0] * table.dtype.itemsize // word.itemsize
    entries = table.laid_out(table.shape[:1], table.strides[:1], dtype=word)
    results = out.laid_out(out.shape[: x.ndim], out.strides[: x.ndim], dtype=word)
    for piece in in_few_axes([x[job.window[: x.ndim]], results], x.ndim, 2):
        height, width = piece[0].shape
        job.launch(
            "elementwise/lookup.cl",
            "lookup",
            [*piece, entries, width, height, words],
            (-(-width // ELEMENTS_OF_AN_ITEM), height),
            (256, 1) if height == 1 else (64, 4),
            any_group=True,
            INDEX=x.dtype,
            WORD=word,
            ONE_WORD=words == 1,
            EACH=ELEMENTS_OF_AN_ITEM,
        )
