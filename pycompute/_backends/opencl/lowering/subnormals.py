"""OpenCL lets a device flush subnormal float32 values to zero. Those of float64 it must keep."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from pycompute._backends.opencl.lowering.array_ref import ArrayRef
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.runtime.device import Device
from pycompute._graph.tensors import C64, F32, DType
from pycompute._pycompute import to_float32

LEAST_NORMAL = 2.0**-126


def _has_subnormal(value: Any) -> bool:
    if isinstance(value, ByValue) and value.dtype == F32:
        return any(0 < abs(to_float32(each)) < LEAST_NORMAL for each in value.numbers)
    if isinstance(value, np.generic | np.ndarray) and value.dtype in (F32, C64):
        parts = np.abs([np.real(value), np.imag(value)])
        return bool(((parts > 0) & (parts < LEAST_NORMAL)).any())
    return isinstance(value, ArrayRef) and value.is_by_value and _has_subnormal(value.base_data)


def refuse_if_flushed(device: Device, candidates: Iterable[Any]) -> None:
    """Looks at those of the candidates whose values the host has."""
    if not device.has_subnormals and any(map(_has_subnormal, candidates)):
        raise ValueError(
            f"these arguments need a float32 number below 1.2e-38, and {device.name} flushes those"
            " to zero"
        )


def warn_if_flushed(device: Device, dtypes: Iterable[DType]) -> None:
    """The values in a device's arrays cannot be checked without waiting for them."""
    if not device.has_subnormals and any(each in (F32, C64) for each in dtypes):
        message = f"{device.name} flushes float32 values below 1.2e-38 to zero"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
