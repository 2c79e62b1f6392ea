"""The OpenCL back end. Operations run on a device when they get `pyopencl.array.Array`s."""

from pycompute.cl import _driver

_driver.check_installed()

from pycompute.cl._kernel import CLKernel
from pycompute.cl._settings import FetchPolicy, RowWiseReductionParameters
from pycompute.cl._target import GPUTarget
from pycompute.cl._tuner import tune

__all__ = ["CLKernel", "FetchPolicy", "GPUTarget", "RowWiseReductionParameters", "tune"]
