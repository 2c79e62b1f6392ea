"""Optical flow."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.images import as_rows
from pycompute._backends.opencl.lowering.by_value import scalars
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import I16

MARGIN, ARRAYS = 3, 4  # as in the kernel
SUM_BYTES = 32  # of local memory, for each work-item
MOST_SPILLED_BYTES = 64 << 20


@launcher("flow_level")
def flow_level(job: Job) -> None:
    rows, attributes = job.window[0], job.attributes
    (previous, current), lists = map(as_rows, job.inputs[:2]), job.inputs[2:]
    points, guesses = (each[rows, 0] if each.ndim == 3 else each[rows] for each in lists[:2])
    ends, *verdict = (each[rows] for each in job.outputs)
    found, error = verdict or [ends[:, 0]] * 2  # which only level 0 writes
    count, (height, width) = ends.shape[0], attributes["window"]

    usual = 1 if job.on_cpu else 64
    legal = [(n,) for n in (usual, 32, 128, 16, 1) if n <= job.max_group]
    (items,) = job.choose("items", legal[0], legal)
    # A window that is too large for local memory gets global memory, and fewer groups share it.
    length = ARRAYS * (height + MARGIN) * (width + MARGIN)
    spills = length * I16.itemsize + items * SUM_BYTES > job.device.local_bytes
    groups = min(count, MOST_SPILLED_BYTES // (length * I16.itemsize)) if spills else count
    spilled = job.scratch((groups * length * spills,), I16)

    is_list = len(lists) > 2
    total = lists[2].broadcast_to((1,)) if is_list else spilled
    limits = scalars([attributes["least_texture"], attributes["settled"]])
    args = [previous, current, *previous.shape, *attributes["size"], points, guesses, ends, found]
    args += [error, spilled, total, rows.start, count]
    args += [attributes["level"], attributes["iterations"], *limits]
    defines = {
        "HEIGHT": height,
        "WIDTH": width,
        "ITEMS": items,
        "SPILLS": spills,
        "IS_LIST": is_list,
    }
    job.launch("features/flow.cl", "track", args, (groups * items,), (items,), **defines)
