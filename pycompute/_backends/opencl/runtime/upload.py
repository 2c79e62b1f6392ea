"""Values of the host that kernels read."""

import functools
from typing import Any

import numpy as np
import pyopencl as cl

from pycompute._backends.opencl.runtime.device import Device


class Upload:
    """A read-only buffer that is filled when the first launch needs it."""

    def __init__(self, device: Device, values: np.ndarray[Any, Any]) -> None:
        self.nbytes = values.nbytes
        self._fill: Any = functools.partial(device.upload, values)
        self._buffer: cl.Buffer | None = None

    def buffer(self) -> cl.Buffer:
        if self._buffer is None:
            self._buffer, self._fill = self._fill(), None
        return self._buffer
