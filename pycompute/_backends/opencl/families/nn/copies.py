"""reshape, permute and concatenate."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.lowering.array_ref import ArrayRef, dense_strides
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.job import Job

TILE = 32


@launcher("reshape")
def reshape(job: Job) -> None:
    source, out = job.inputs[0], job.outputs[0]
    if source.strides != dense_strides(source.shape, source.dtype):
        source = job.scratch(source.shape, source.dtype)
        copy_view(job, job.inputs[0], source)
    reshaped = source.laid_out(out.shape, dense_strides(out.shape, out.dtype))
    copy_view(job, reshaped[job.window], out[job.window])


def _transpose(job: Job, source: ArrayRef, target: ArrayRef) -> None:
    """The source is dense along the last axis, and the target along the one before."""
    rows = min(job.max_group // TILE, 8)
    for piece in in_few_axes([source, target], source.ndim - 2, 1):
        planes, height, width = piece[0].shape
        size = width, -(-height // TILE) * rows, planes
        args, word = [*piece, width, height], np.dtype(f"u{source.dtype.itemsize}")
        job.launch("nn/transpose.cl", "transpose", args, size, (TILE, rows, 1), T=word, ROWS=rows)


@launcher("permute")
def permute(job: Job) -> None:
    views = job.inputs[0].permuted(job.attributes["axes"])[job.window], job.outputs[0][job.window]
    dtype = views[1].dtype
    for source, target in in_few_axes(views, views[1].ndim, views[1].ndim):
        last = target.ndim - 1
        dense = [i for i in range(last) if source.strides[i] == dtype.itemsize]
        is_wide = dense and min(source.shape[dense[0]], source.shape[last]) >= TILE // 4
        if is_wide and dtype.itemsize == dtype.alignment <= 8 and job.max_group >= TILE:
            order = [*(i for i in range(last) if i != dense[0]), last, dense[0]]
            _transpose(job, source.permuted(order), target.permuted(order))
        else:
            copy_view(job, source, target)


@launcher("concatenate")
def concatenate(job: Job) -> None:
    axis, origin = job.attributes["axis"], 0
    before, along, after = job.window[:axis], job.window[axis], job.window[axis + 1 :]
    for part in job.inputs:
        start, stop = max(along.start, origin), min(along.stop, origin + part.shape[axis])
        if start < stop:
            source = part[(*before, slice(start - origin, stop - origin), *after)]
            copy_view(job, source, job.outputs[0][(*before, slice(start, stop), *after)])
        origin += part.shape[axis]
