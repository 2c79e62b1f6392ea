"""Recurrent cells."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.lowering.axes import with_merged_axes
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32


@launcher("recurrent")
def recurrent(job: Job) -> None:
    (sums, weights, states, lengths, *extra), (outputs, last) = job.inputs, job.outputs
    (steps, sequences, directions, columns), width = sums.shape, weights.shape[2]
    settings = job.attributes
    functions = zip(settings["functions"], settings["alphas"], settings["betas"], strict=True)
    table = job.table_of([number for each in functions for number in (*each, 0)], F32)
    states, last = with_merged_axes([states, last], 2, 4)
    items = job.group_up_to(8 if job.on_cpu else min(2 * columns - 1, 1024))
    job.launch(
        "nn/recurrent.cl",
        "recurrent",
        [
            *(sums, weights, states, lengths, extra[0] if extra else weights[0]),
            table.laid_out((directions, 3), (48, 16)),
            *(outputs, last, job.scratch((directions, sequences, columns), F32), steps, width),
            *(settings[name] for name in ("reverse", "couples_gates", "resets_after")),
            scalar(settings["clip"]),
        ],
        (items, sequences, directions),
        (items, 1, 1),
        GATES=columns // width,
        HAS_EXTRA=bool(extra),
        ACTIVATION=0,
    )
