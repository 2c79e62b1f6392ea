"""Numbers as kernels take them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import F32, DType


def cast(values: ArrayLike, dtype: DType = F32) -> Any:
    """An array, or a scalar for one number. What is too large for a float becomes an infinity."""
    with np.errstate(over="ignore"):
        return np.array(values, dtype)[()]


def activation_numbers(job: Job) -> Any:
    """The a and b of nn/activate.cl."""
    return cast(job.attributes.get("activation_ab", (0, 0)))


def power_of_two_from(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()
