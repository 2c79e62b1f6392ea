"""Small calculations that the families share."""

from pycompute._backends.opencl.lowering.by_value import ByValue, scalars
from pycompute._backends.opencl.lowering.job import Job


def activation_numbers(job: Job) -> list[ByValue]:
    """The a and b of nn/activate.cl."""
    return scalars(job.attributes.get("activation_ab", (0, 0)))


def power_of_two_from(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()
