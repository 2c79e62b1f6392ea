"""Histograms of oriented gradients, and the scores of a linear detector."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32

FILE = "features/hog.cl"
ROOTS = np.sqrt(np.arange(256, dtype=F32))  # a device's own may be 3 ulp off


def _cell_weights(cell: int, block: int) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
    """For each cell and pixel along a block: a Gaussian over the block, times a tent."""
    pixels = np.arange(cell * block)
    bell = np.exp(-((4 * pixels / len(pixels) - 2) ** 2) / 2)
    tents = 1 - abs((pixels + 0.5) / cell - 0.5 - np.arange(block)[:, None])
    return np.array(bell * tents.clip(0), np.float32)


@launcher("hog_descriptor")
def hog_descriptor(job: Job) -> None:
    src, out = as_rows(job.inputs[0]), job.outputs[0][job.window]
    cell, block, bins = (job.attributes[name] for name in ("cell", "block", "bins"))
    rows, columns, values = out.shape
    top, left = (part.start * cell for part in job.window[:2])
    height, cells = (rows + block - 1) * cell, columns + block - 1
    votes = job.scratch((height, cell, 2 * cells), F32)
    half_turn = np.float32(bins / 2 if job.attributes["is_signed"] else bins)
    region = left, top, cells * cell, height
    args = [src, *src.shape, job.table(ROOTS), votes, *region, cell, bins, half_turn]
    job.launch(FILE, "vote", args, (cells * cell, height), (128, 2), any_group=True)
    args = [votes, job.table(_cell_weights(cell, block)), out, columns, rows, cell, block, bins]
    job.launch(FILE, "sum_cells", args, (columns * block**2, rows), (128, 1), any_group=True)
    args = [out, columns, rows, values, job.attributes["norm"]]
    job.launch(FILE, "normalise", args, (columns, rows), (32, 2), any_group=True)


@launcher("hog_scores")
def hog_scores(job: Job) -> None:
    (descriptor, weights, bias), out = job.inputs, job.outputs[0][job.window]
    reach = zip(job.window, weights.shape, strict=False)
    blocks = descriptor[tuple(slice(part.start, part.stop + n - 1) for part, n in reach)]
    rows, columns, values = blocks.shape
    planes = job.scratch((rows, values, columns), F32)
    args = [blocks, planes, *blocks.shape]
    job.launch(FILE, "to_planes", args, (columns, rows), (32, 2), any_group=True)
    args = [planes, weights, *weights.shape, bias.or_number(), out, *out.shape]
    job.launch(FILE, "score", args, out.shape[::-1], (32, 4), any_group=True)
