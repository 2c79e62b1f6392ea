"""The OpenCL back end. Operations run on a device when they get `pyopencl.array.Array`s."""

# Nothing here may ask for a platform: that loads its driver, which does not survive a fork.
try:
    import pyopencl as _pyopencl  # noqa: F401
except ImportError as error:
    raise ImportError(
        "pycompute.cl needs pyopencl, the extra 'opencl': pip install pyopencl"
    ) from error

from pycompute._backends.opencl.kernel import CLKernel
from pycompute._backends.opencl.lowering.settings import FetchPolicy, RowWiseReductionParameters
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._backends.opencl.tuning.tuner import tune

__all__ = ["CLKernel", "FetchPolicy", "GPUTarget", "RowWiseReductionParameters", "tune"]
