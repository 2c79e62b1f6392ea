"""The fully connected layer."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.gemm import add_window_of_product
from pycompute._backends.opencl.families.numbers import activation_numbers
from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.job import Job


def _as_row(vector: ArrayRef) -> ArrayRef:
    return vector.with_last_axis().transposed()


@launcher("fully_connected")
def fully_connected(job: Job) -> None:
    (x, weights, *biases), out, window = job.inputs, job.outputs[0], job.window
    if x.ndim == 1:
        x, out, window = _as_row(x), _as_row(out), (*window[:-1], slice(None), window[-1])
    bias = _as_row(biases[0]) if biases else None
    add_window_of_product(
        job, x, weights.transposed(), bias, out, window, job.attributes["alpha"], 1
    )
    if not job.attributes["activation"] or not out[window].size:
        return
    for (part,) in in_few_axes([out[window]], out.ndim - 2, 1):
        job.launch(
            "nn/activate_rows.cl",
            "activate_rows",
            [part, part.shape[2], part.shape[1], part.size, *activation_numbers(job)],
            (part.size,),
            (256,),
            any_group=True,
            ACTIVATION=job.attributes["activation"],
        )
