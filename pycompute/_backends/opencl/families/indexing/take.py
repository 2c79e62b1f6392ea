"""NumPy's take."""

import math

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.job import Job

MOST_WORDS_OF_AN_ITEM = 4


@launcher("take")
def take(job: Job) -> None:
    """Entries move as integer words, so that any dtype works on any device."""
    if not job.attributes["is_in_range"]:
        raise TypeError(
            "a configured kernel on a device cannot raise an error for an index that is out of"
            " range; say what such an index means, as in np.take(table, indices, mode='clip')"
        )
    (table, indices), out, axis = job.inputs, job.outputs[0], job.attributes["axis"]
    word, leading = np.dtype(f"u{table.dtype.alignment}"), axis + indices.ndim
    words = math.prod(table.shape[axis + 1 :]) * table.dtype.itemsize // word.itemsize
    shape = out.shape[:leading]
    views = (
        indices.broadcast_to(shape),
        out.laid_out(shape, out.strides[:leading], dtype=word),
        table.laid_out(shape, (*table.strides[:axis], *[0] * indices.ndim), dtype=word),
    )
    is_one_item = words <= MOST_WORDS_OF_AN_ITEM
    for piece in in_few_axes([view[job.window[:leading]] for view in views], leading, 3):
        depth, height, width = piece[0].shape
        job.launch(
            "indexing/take.cl",
            "take",
            [*piece, width, height, depth, words, table.shape[axis], table.strides[axis]],
            (width if is_one_item else width * words, height, depth),
            (256, 1, 1) if height == 1 else (64, 4, 1),
            any_group=True,
            INDEX=indices.dtype,
            WORD=word,
            ONE_ITEM=is_one_item,
        )
