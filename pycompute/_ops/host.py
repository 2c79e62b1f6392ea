"""The arguments of plain functions, which need values on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pycompute._graph.tensors import to_array
from pycompute._pycompute import is_device_array, refuse_masked


def as_host_array(name: str, value: object) -> NDArray[Any]:
    if type(value) is np.ndarray:
        return value
    if is_device_array(value):
        raise TypeError(f"{name} must be on the host; move it with .get()")
    refuse_masked(value)
    return to_array(name, value)


def as_host_points(name: str, value: object) -> NDArray[Any]:
    points = as_host_array(name, value)
    if points.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be an array of real numbers; got dtype {points.dtype}")
    if points.shape[1:] not in ((2,), (1, 2)):
        raise ValueError(f"{name} must have shape (n, 2) or (n, 1, 2); got {points.shape}")
    return points
