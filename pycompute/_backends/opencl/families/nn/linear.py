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
    """The product adds the residual if there is one, and leaves the bias to the activation."""
    (x, weights, *addends), out, window = job.inputs, job.outputs[0], job.window
    if x.ndim == 1:
        x, out, window = _as_row(x), _as_row(out), (*window[:-1], slice(None), window[-1])
    if job.attributes["has_bias"]:
        addends[0] = _as_row(addends[0])
    addend, adds_bias = addends[-1] if addends else None, len(addends) > 1
    weights = weights if job.attributes.get("transpose") else weights.transposed()
    add_window_of_product(job, x, weights, addend, out, window, job.attributes["alpha"], 1)
    if not (job.attributes["activation"] or adds_bias) or not out[window].size:
        return
    biases = addends[0].broadcast_to(out.shape) if adds_bias else out
    for part, bias in in_few_axes([out[window], biases[window]], out.ndim - 2, 1):
        sizes = [part.shape[2], part.shape[1], part.size]
        job.launch(
            "nn/activate_rows.cl",
            "activate_rows",
            [part, bias, int(adds_bias), *sizes, *activation_numbers(job)],
            (part.size,),
            (256,),
            any_group=True,
            ACTIVATION=job.attributes["activation"],
        )
