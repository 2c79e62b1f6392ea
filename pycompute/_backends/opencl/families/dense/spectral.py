"""`eigh` and `svd`: a small matrix for each work-item, or a larger one for each group."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.solvers_systems import batches
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.runtime.target import GPUTarget

RESERVED_BYTES = 256  # of local memory, for drivers and alignment
MOST_MATRICES_IN_SCRATCH = 512


def _register_bytes(job: Job) -> int:
    """How much of a work-item's registers its matrices may fill."""
    return 800 if job.target is GPUTarget.NVIDIA else 256


def _decompose(job: Job, arrays: list[ArrayRef], *, symmetric: bool) -> None:
    """`arrays` are the kernel's, from `a` to `status`."""
    (count, order, _), dtype = arrays[0].shape, arrays[0].dtype
    name = "decompose" if order else "succeed"
    order = max(order, 1)
    squares = 2 if symmetric else 3
    numbers = squares * order * (order | 1)
    alone = squares * order * order * dtype.itemsize <= _register_bytes(job)
    in_local = (numbers + 4 * order + 6) * dtype.itemsize <= job.device.local_bytes - RESERVED_BYTES
    items = job.group_up_to(64 if alone else min(max(order * order // 2, 32), 256))
    step = count if alone or in_local else min(count, MOST_MATRICES_IN_SCRATCH)
    work = job.scratch((1, 1) if alone or in_local else (step, numbers), dtype)
    for start in range(0, count, step):
        part = min(step, count - start)
        views = [each[start : start + part] for each in arrays]
        job.launch(
            "dense/spectral.cl",
            name,
            [*views, work, part] if name == "decompose" else [views[-1], part],
            (part if alone else part * items,),
            (items,),
            T=dtype,
            ORDER=order,
            ITEMS=items,
            SYMMETRIC=symmetric,
            ALONE=alone,
            IN_LOCAL=in_local,
        )


@launcher("eigh")
def eigh(job: Job) -> None:
    for a, values, vectors, status in batches(job):
        rows = vectors.transposed()
        _decompose(job, [a, rows, values, rows, status], symmetric=True)


@launcher("svd")
def svd(job: Job) -> None:
    for a, u, values, vh, status in batches(job):
        _decompose(job, [a, u.transposed(), values, vh, status], symmetric=False)
