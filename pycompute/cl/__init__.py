"""The OpenCL back end. Operations run on a device when they get `pyopencl.array.Array`s."""

# Nothing here may ask for a platform: that loads its driver, which does not survive a fork.
try:
    import pyopencl as _pyopencl  # noqa: F401
except ImportError as error:
    raise ImportError(
        "pycompute.cl needs pyopencl, the extra 'opencl': pip install pyopencl"
    ) from error

from pycompute.cl._kernel import CLKernel
from pycompute.cl._settings import FetchPolicy, RowWiseReductionParameters
from pycompute.cl._target import GPUTarget
from pycompute.cl._tuner import tune

__all__ = ["CLKernel", "FetchPolicy", "GPUTarget", "RowWiseReductionParameters", "tune"]
