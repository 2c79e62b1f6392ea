"""OpenCL lets a device flush subnormal float32 values to zero. Those of float64 it must keep."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from pycompute._backends.opencl.runtime.device import Device
from pycompute._graph.tensors import C64, F32, DType


def refuse_if_flushed(device: Device, candidates: Iterable[Any]) -> None:
    """Looks at the NumPy scalars and arrays among the candidates."""
    if device.has_subnormals:
        return
    for each in candidates:
        if isinstance(each, np.generic | np.ndarray) and each.dtype in (F32, C64):
            parts = np.abs([np.real(each), np.imag(each)])
            if ((parts > 0) & (parts < np.finfo(F32).smallest_normal)).any():
                raise ValueError(
                    "these arguments need a float32 number below 1.2e-38, and"
                    f" {device.name} flushes those to zero"
                )


def warn_if_flushed(device: Device, dtypes: Iterable[DType]) -> None:
    """The values in a device's arrays cannot be checked without waiting for them."""
    if not device.has_subnormals and any(each in (F32, C64) for each in dtypes):
        message = f"{device.name} flushes float32 values below 1.2e-38 to zero"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
